"""The explorers of chapter 10."""

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_book.ch10_regularization.small_cases import PENALTIES, lock, lock_policy
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live


@live
def simplex_projection() -> View:
    """Project -Q/λ on the triangle of distributions over three actions."""
    angles = np.radians([90, 210, 330])
    corners = np.c_[np.cos(angles), np.sin(angles)]  # they sum to 0, so constants drop out

    def draw(left: Axes, right: Axes, lam: float, middle: float) -> str:
        q, lams = np.array([0, middle, 1]), np.geomspace(0.08, 6, 150)
        policy, path = ae.project_simplex(-q / lam), ae.project_simplex(-q / lams[:, None])
        aim, hit = -q / lam @ corners, policy @ corners
        shapes = [
            ("_simplex", corners[[0, 1, 2, 0]], "truth"),
            ("the policy at every λ", path @ corners, "rival"),
            ("from −Q/λ to the policy", np.array([aim, hit]), "cured"),
        ]
        for label, points, role in shapes:
            figures.curves(points[:, 0], {label: points[:, 1]}, roles=[role], ax=left)
        for a, (x, y) in enumerate(corners):
            left.text(
                x + 0.12, y + (-0.25 if a else 0), f"action {a}", ha="center" if a else "left"
            )
        left.text(aim[0], aim[1] + 0.15, "−Q/λ", ha="center", clip_on=True)
        left.set_axis_off()
        left.set_aspect("equal")
        figures.curves(
            [],
            {},
            xlim=(-2.8, 1.8),
            ylim=(-0.9, 2.7),
            title="The policy is the nearest point",
            ax=left,
        )
        figures.curves(
            lams,
            {f"action {a}": path[:, a] for a in range(3)},
            roles=["choc", "kale", None],
            log="x",
            ylim=(-0.03, 1.03),
            marks={"this λ": lam},
            title="Costlier actions join as λ grows",
            xlabel="penalty λ",
            ylabel="probability",
            ax=right,
        )
        shares = ", ".join(f"{p:.2f}" for p in policy)
        return (
            f"Q = (0, {middle:g}, 1) gives the policy ({shares}), "
            f"which costs {policy @ q:.3f} without the penalty"
        )

    controls = {
        "lam": Choice("penalty λ", 0.5, PENALTIES),
        "middle": Slider("cost of action 1", 0.3, 0.0, 1.0, 0.05),
    }
    return View(draw, controls, panels=2)


@live
def descent_on_the_lock() -> View:
    """Run mirror descent on the lock from its worst corner, beside the bound on its rate."""
    family, k = lock(), np.arange(61)
    rules = {"1/(i + 2)": None, "0.2": 0.2, "1": 1.0, "1.9": 1.9, "2.5": 2.5}

    def draw(left: Axes, right: Axes, lam: float, rule: str) -> str:
        scale, best = rules[rule], ae.plan(family, lam=lam)
        run = ae.mirror_descent(
            family,
            lam=lam,
            start=lock_policy(0, 0),
            iterations=len(k) - 1,
            step_sizes=None if scale is None else scale / lam,
        )
        path, goal = run.probabilities[:, :2, 0], best.policy.probabilities[:2, 0]
        figures.curves(path[:, 0], {"_path": path[:, 1]}, roles=["cured"], ax=left)
        figures.curves(path[:, 0], {"iterates": path[:, 1]}, roles=["cured"], kind="dots", ax=left)
        figures.curves(
            goal[:1],
            {"optimum": goal[1:]},
            roles=["truth"],
            kind="dots",
            xlim=(-0.04, 1.04),
            ylim=(-0.04, 1.04),
            title="The path from the corner (0, 0)",
            xlabel="chance p₁ of action 0 at the start",
            ylabel="chance p₂ at half open",
            ax=left,
        )
        gap, bounds = run.objectives - best.objective, ae.StabilityBounds.of(family, lam=lam)
        series = {
            "measured, down to 1e-8": np.maximum(gap, 1e-8),
            "bound for ηλ = 1/(i + 2)": np.vectorize(bounds.descent_gap)(k),
        }
        figures.curves(
            k,
            series,
            roles=["cured", "bound"],
            log="y",
            ylim=(3e-9, 1e2),
            title="The excess over the optimal loss",
            xlabel="iteration i",
            ylabel="excess loss",
            ax=right,
        )
        rises = np.count_nonzero(np.diff(gap) > 1e-12)
        return f"after {k[-1]} steps the excess is {max(gap[-1], 0):.6f}; {rises} steps went uphill"

    controls = {
        "lam": Choice("penalty λ", 2, PENALTIES),
        "rule": Choice("step size ηλ", "1/(i + 2)", list(rules)),
    }
    return View(draw, controls, panels=2)
