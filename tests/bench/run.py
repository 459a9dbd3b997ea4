"""Measure the library beside its peers: ``uv run --group bench tests/bench/run.py [SECTION ...]``.

Each side runs in a process of its own, on one core. Cold is its first call, with an empty numba
cache; warm is its best later call.
A peer with several methods is credited with its fastest. The run fails if two
sides disagree. Use a quiet machine.
"""

import argparse
import gc
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from types import SimpleNamespace

import numpy as np


def measure_here(case, side, options, one_core):
    import resource

    if one_core and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    import cases

    cold, found = None, []
    for name, call in getattr(cases, case)(side, **options).items():
        times = []
        while len(times) < 3 or sum(times[1:]) < 1:
            began = time.perf_counter()
            answer = call()
            times.append(time.perf_counter() - began)
            if len(times) == 1:
                gc.collect()  # the compiler leaves cycles, which hold the first call's arrays
            if times[-1] > (3 if len(times) > 1 else 60):
                break
        cold = cold or times[0]
        found.append((min(times), name, np.asarray(answer).tolist()))
    warm, method, answer = min(found)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    return {"cold": cold, "warm": warm, "method": method, "answer": answer, "peak": peak}


def measure(case, side, *, cold=True, one_core=True, **options):
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | ({"NUMBA_CACHE_DIR": cache} if cold else {})
        if one_core:  # BLAS starts its threads before the child can keep to one core
            env["OPENBLAS_NUM_THREADS"] = "1"
        command = [sys.executable, __file__, "--child", json.dumps([case, side, options, one_core])]
        done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise SystemExit(done.stderr)
    return SimpleNamespace(**json.loads(done.stdout))


def short(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def compare(work, beside, ours, peer, agree):
    if not agree:
        raise SystemExit(f"{work}: the answers differ\n{ours.answer}\n{peer.answer}")
    ratio = peer.warm / ours.warm
    row(
        work,
        f"{beside}, {peer.method}" if peer.method else beside,
        f"**{ratio:,.{int(ratio < 100)}f}×**",
        f"{short(ours.warm)} / {short(peer.warm)}",
        f"{short(ours.cold)} / {short(peer.cold)}",
        f"{ours.peak:.0f} / {peer.peak:.0f}",
    )
    return ratio


def same_mean(ours, peer):
    error = math.sqrt(
        (np.var(ours.answer, ddof=1) + np.var(peer.answer, ddof=1)) / len(ours.answer)
    )
    return abs(np.mean(ours.answer) - np.mean(peer.answer)) <= 4 * error


def peers():
    header(
        "Work", "Beside", "Ratio", "Warm, ours / peer", "Cold, ours / peer", "Peak MB, ours / peer"
    )
    ratios = []
    for kind, sizes in [
        ("Choc-Kale", [2001, 20_001, 200_001]),
        ("random sparse", [1000, 100_000]),
        ("dense", [100, 1500]),
    ]:
        for n in sizes:
            ours, peer = (measure("solving", side, kind=kind, n=n) for side in ("ours", "peer"))
            agree = np.allclose(ours.answer, peer.answer, rtol=0, atol=2e-6)
            ratios.append(compare(f"`solve`, {kind}, {n:,} states", "QuantEcon", ours, peer, agree))
    ours, peer = (measure("learning", side) for side in ("ours", "njit"))
    compare("`q_learning`, 40 runs", "a loop under `@njit`", ours, peer, same_mean(ours, peer))
    for kind, runs, steps in [
        ("the model of chapter 7", 40, 30_000),
        ("a random POMDP", 40, 30_000),
        ("a random POMDP", 3, 30_000),
    ]:
        options = {"kind": kind, "runs": runs, "steps": steps}
        ours, peer = (measure("training", side, **options) for side in ("ours", "njit"))
        work = f"`train`, {kind}, {runs} runs"
        compare(work, "a loop under `@njit`", ours, peer, same_mean(ours, peer))
    ours, peer = (measure("training", side) for side in ("rule", "ours"))
    compare("`train` with a reader's rule", "the built-in", ours, peer, ours.answer == peer.answer)
    ours = measure("planning", "ours")
    for side, name, expected in [
        ("losses", "NumPy on the tree, every task's loss", ours.answer),
        ("optimum", "NumPy on the tree, the optimum alone", np.mean(ours.answer)),
    ]:
        peer = measure("planning", side)
        agree = np.allclose(expected, peer.answer, rtol=0, atol=1e-9)
        compare("Build and `plan`, 25 bandits, 10 steps", name, ours, peer, agree)
    for steps in (60, 300):
        ours, peer = (measure("beta_planning", side, steps=steps) for side in ("ours", "peer"))
        agree = abs(ours.answer - peer.answer) < 1e-9
        compare(f"`plan`, a Beta bandit, {steps} pulls", "NumPy", ours, peer, agree)
    print(f"\nGeometric mean on Choc-Kale: {math.prod(ratios[:3]) ** (1 / 3):.1f}×")


def control():
    header(
        "Work", "Beside", "Ratio", "Warm, ours / peer", "Cold, ours / peer", "Peak MB, ours / peer"
    )
    for side, name, steps in [
        ("njit", "a loop under `@njit`", 100_000),
        ("numpy", "NumPy on Gymnasium", 20_000),
    ]:
        ours, peer = (measure("driving", each, steps=steps) for each in ("ours", side))
        compare(f"Tiles on the car, {steps:,} steps", name, ours, peer, same_mean(ours, peer))
    header("Sarsa(λ) on the car", "Weights", "A step")
    for decay, bins in [(0.5, 8), (0.9, 8), (0.99, 8), (0.9, 64)]:
        found = measure("driving", "ours", cold=False, runs=2, trace_decay=decay, bins=bins)
        row(f"λ = {decay}", f"{24 * (bins + 1) ** 2:,}", f"{found.warm / 200_000 * 1e9:.0f} ns")


def advice():
    header("`diagnose` on", "With", "Time", "In calls of `train` with one run")
    for kind in ("the model of chapter 7", "a random POMDP"):
        one = measure("training", "ours", cold=False, kind=kind, runs=1)
        for side in ("one learner", "default"):
            report = measure("advising", side, cold=False, kind=kind)
            row(kind, side, short(report.warm), f"{report.warm / one.warm:.0f}")
    for side in ("one learner", "worst cases"):
        report = measure("advising", side, cold=False, kind="grid")
        row("a 100 × 100 grid", side, short(report.warm), "")
    for kind in ("the compiled car", "`MountainCar-v0`"):
        report = measure("advising", "default", cold=False, one_core=False, kind=kind)
        row(f"{kind}, on two cores", "default", short(report.warm), "")


def losses():
    import held_out

    header("Model", "Advised", "Found by the search", "Returns", "Lost")
    for name, advised, found, earned, best, lost in held_out.losses():
        row(name, f"`{advised}`", f"`{found}`", f"{earned:.4g} / {best:.4g}", f"{lost:.1%}")


def slider():
    import screens

    ours, peer = screens.slider_to_picture()
    print(f"\nSlider to picture: {short(ours)}, `interact` {short(peer)}: {peer / ours:.1f}×")


def explorers():
    import screens

    header("Explorer", "Answer", "Plain drawing", "Ratio", "Computes")
    for name, answer, drawing, waits in screens.explorers():
        when = "on release" if waits else "while dragged"
        row(f"`{name}`", short(answer), short(drawing), f"{answer / drawing:.1f}", when)


def first():
    import screens

    header("First picture of", "Empty cache", "Warm cache", "Kernels compiled")
    for chapter in ("00-start-here", "01-choc-kale", "04-aggregation", "08-bayesian-rl"):
        cold, warm, kernels = screens.first_picture(chapter)
        row(chapter, short(cold), short(warm), kernels)


def scaling():
    header("Ten times the", "From", "Time grows", "Peak MB")
    for what, case, key, usual, options in [
        ("states", "solving", "n", 2001, {"kind": "Choc-Kale"}),
        ("states", "solving", "n", 20_001, {"kind": "Choc-Kale"}),
        ("runs", "learning", "runs", 40, {}),
        ("steps", "training", "steps", 30_000, {}),
        ("tasks", "planning", "tasks", 25, {"steps": 20}),
    ]:
        small, large = (
            measure(case, "ours", cold=False, **options, **{key: n}) for n in (usual, 10 * usual)
        )
        row(
            what,
            f"{usual:,}",
            f"{large.warm / small.warm:.1f}×",
            f"{small.peak:.0f} → {large.peak:.0f}",
        )


def dask():
    from distributed import Client

    import amplify_edu as ae

    doors = ae.sticky_doors(steps=8)
    studies = {
        "q_learning": lambda **on: (
            ae.q_learning(ae.ChocKale(), observation_noise=0.3, runs=400, **on).q
        ),
        "train": lambda **on: ae.train(ae.tiger(), runs=40, **on).q,
        "regret_sweep": lambda **on: ae.regret_sweep(doors, [5, 20], lams=[0, 1], **on).regret,
        "stability_sweep": lambda **on: (
            ae.stability_sweep(doors, [5, 20], lams=[1], **on).pointwise
        ),
    }
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as client:
        for name, study in studies.items():
            if not np.array_equal(study(executor=client.get_executor()), study()):
                raise SystemExit(f"{name} differs on Dask")
    print(f"\nOn a local Dask cluster, identical to the last bit: {', '.join(studies)}")


SECTIONS = {
    f.__name__: f for f in (peers, control, advice, losses, slider, explorers, first, scaling, dask)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    if args.child:
        print(json.dumps(measure_here(*json.loads(args.child))))
    elif len(args.sections) == 1:
        SECTIONS[args.sections[0]]()
    else:  # each starts afresh, since a child inherits the peak memory of its parent
        for section in args.sections or SECTIONS:
            if subprocess.run([sys.executable, __file__, section]).returncode:
                sys.exit(1)
