"""What default advice loses against a long search, on models that played no part in its design."""

import cases
import gymnasium
import numpy as np

import amplify_edu as ae


def slow_pomdp(seed):
    """A state that wanders on a line, pushed by three actions, behind a noisy sensor."""
    rng, n = np.random.default_rng(seed), 30
    state, speed, blur = np.arange(n), rng.uniform(0.1, 0.9), rng.uniform(1, 8)
    moves = np.zeros((n, 3, n))
    for action, push in np.ndindex(3, 3):
        chance = speed * (0.8 if push == action else 0.1) + (1 - speed) * (push == 1)
        moves[state, action, np.clip(state + push - 1, 0, n - 1)] += chance
    sensor = np.exp(-0.5 * ((state[:, None] - np.linspace(0, n - 1, 8)) / blur) ** 2)
    rewards = np.exp(-(((state - rng.uniform(5, 25)) / 8) ** 2))[:, None] + 0.2 * rng.random(3)
    return ae.POMDP(moves, [sensor / sensor.sum(axis=1, keepdims=True)] * 3, rewards, 0.98)


def models():
    return {
        **{f"a slow POMDP, seed {seed}": slow_pomdp(seed) for seed in range(4, 8)},
        "a tiger that moves": ae.tiger(accuracy=0.95, drift=0.05),
        "the hidden user": ae.choc_kale_pomdp(ae.ChocKale(), 0.99),
        "a random MDP": ae.random_mdp(30, 3, 0.95, successors=3),
        "a random POMDP": cases.pomdp("a random POMDP"),
        "the large lake": ae.load_model(gymnasium.make("FrozenLake8x8-v1").unwrapped, gamma=0.98),
        "the taxi": ae.load_model(gymnasium.make("Taxi-v4").unwrapped, gamma=0.98),
    }


def search(model, holds):
    """Give 32 runs to each of a grid of learners, and 256 more to the best eight."""
    grid = [
        ae.Learner(hold=k, epsilon=epsilon, behavior_hold=repeat, n_step=n_step)
        for k in holds
        for epsilon in (1, 0.5, 0.3, 0.1, 0.03, 0.01)
        for repeat in (1, 3 * k, 10 * k)
        for n_step in ((1, 10) if k == 1 else (1,))
    ]
    grid.sort(key=lambda learner: -ae.train(model, learner, runs=32, seed=1).mean)
    return max(grid[:8], key=lambda learner: ae.train(model, learner, runs=256, seed=2).mean)


def losses():
    """Yield the model, the two learners, what each earns on fresh runs, and the share lost."""
    for name, model in models().items():
        report = ae.diagnose(model)
        learners = report.recommended.learner, search(model, [x.hold for x in report.options])
        advised, best = (ae.train(model, x, runs=1000, seed=3).mean for x in learners)
        yield name, *learners, advised, best, (best - advised) / abs(best)
