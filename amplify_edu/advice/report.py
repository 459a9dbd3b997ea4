"""The result of :func:`diagnose`, as numbers, as words, as JSON and in a notebook."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import field
from typing import Any

import numpy as np
from jinja2 import Template

from .._core import Floats, Record, frozen
from .._core.compiling import name_of
from .._core.table import Table
from ..amplification.gaps import Smoothness
from ..learning.learner import Learner
from ..learning.results import TrainingResult, interval
from .pilots import TIE

#: The heading of each column of the table, and the field of a DiagnosedOption that fills it.
COLUMNS = {
    "error": "q_error",
    "loss": "loss",
    "loss bound": "loss_bound",
    "amplification": "amplification",
    "worst case": "worst_case",
    "break-even error": "break_even",
}
PAGE = Template(
    """<p><strong>{{ report.advice }}</strong></p>
<p>{{ facts | join("<br>" | safe) }}</p>
{{ table | safe }}
<ul>{% for note in report.notes %}<li>{{ note }}</li>{% endfor %}</ul>""",
    autoescape=True,
)


@frozen
class DiagnosedOption(Record):
    """One way to act. Returns are from the start distribution, without the switching penalty."""

    hold: int
    #: The switching cost; 0 for none.
    cost: float
    #: The error behind the worst case: the one given, or a guess.
    q_error: float
    #: What it loses against the optimum when the Q-values are exact.
    loss: float = math.nan
    #: The most that Theorem 4.3 (a hold) or Theorem 6.1 (a cost) lets it lose.
    loss_bound: float = math.nan
    #: The median factor by which a gap grows. Under a cost, the previous action is the best one.
    amplification: float = math.nan
    #: The lowest return that Q-values off by ``q_error`` can cause.
    worst_case: float = math.nan
    #: Below this error, its worst case beats that of acting at every step; 0 if it never does.
    break_even: float = math.nan
    #: Why the numbers above are missing, if the option was too large to compute.
    refused: str = ""
    #: What its pilots earned on average, half the width of the 95% interval, and their number.
    mean: float = math.nan
    margin: float = math.nan
    runs: int = 0
    #: The learner of those pilots, ready for :func:`train`.
    learner: Learner | None = None

    @property
    def name(self) -> str:
        """Such as ``hold 5``, ``cost 0.5`` or ``every step``."""
        if self.cost:
            return f"cost {self.cost:.4g}"
        return f"hold {self.hold}" if self.hold > 1 else "every step"

    @property
    def _exploration(self) -> str:
        shown = {
            name: getattr(self.learner, name) for name in ("epsilon", "behavior_hold", "n_step")
        }
        return ", ".join(f"{k}={name_of(x)}" for k, x in shown.items() if x != 1 or k == "epsilon")

    @property
    def _order(self) -> str:
        if self.cost:
            return f"Penalize each switch by {self.cost:.4g}"
        return f"Hold each action for {self.hold} steps" if self.hold > 1 else "Act at every step"


@frozen
class Diagnosis(Record):
    """Whether to hold actions. Print it for the report, or end a notebook's cell with it."""

    n_actions: int
    gamma: float
    #: Acting at every step, then the holds, then the costs.
    options: tuple[DiagnosedOption, ...]
    #: The first of the options that earned most, or with ``q_error`` have the best worst case.
    #: None if no pilot learned anything.
    recommended: DiagnosedOption | None
    #: The same without the costs.
    best_hold: DiagnosedOption
    #: The best return of one fixed action, or of a coin. A fixed sequence may earn more.
    blind: float
    notes: tuple[str, ...]
    #: The names of the options that the pilots could not tell from the recommended one.
    undecided: tuple[str, ...] = ()
    #: Fresh runs of the recommended learner. Its pilots won partly by luck, and these did not.
    result: TrainingResult | None = None
    #: The best return from the start. This and all that follow need a table, and describe an
    #: agent that sees the state.
    optimum: float = math.nan
    n_states: int | None = None
    #: The action gap of each state that can be reached and in which the action matters.
    gaps: Floats = field(default_factory=lambda: np.empty(0))
    smoothness: Smoothness | None = None
    #: The SNR and the regime of chapter 3, over the states of ``gaps``.
    snr: float = math.nan
    regime: str = ""
    #: With an error of ``q_error(1) * S_k**g``, some hold lifts the worst case exactly when ``g``
    #: is below this.
    growth: float = math.nan

    @property
    def advice(self) -> str:
        """The recommendation, in words."""
        if (best := self.recommended) is None:
            return (
                f"No advice: every pilot earned {self.options[0].mean:.4g}, which is no more than "
                "any fixed action or a coin earns. Perhaps none ever met a reward that tells the "
                "actions apart. Try more steps, or another way to explore."
            )
        fresh = self.result
        return " ".join(self._from_pilots(best, fresh) if fresh else self._from_worst_cases(best))

    def _from_pilots(self, best: DiagnosedOption, fresh: TrainingResult) -> Iterator[str]:
        plain, others = self.options[0], []
        if best is not plain:
            others.append(f"{interval(plain.mean, plain.margin)} for acting at every step")
        others.append(f"{self.blind:.4g} for the best fixed action or coin")
        if not math.isnan(self.optimum):
            others.append(f"{self.optimum:.4g} for the optimum that sees the state")
        yield (
            f"{best._order}: in {fresh.settings['steps']:,} steps, fresh runs of {best.learner} "
            f"earned {interval(fresh.mean, fresh.margin)}, against {_listed(others)}."
        )
        if self.undecided:
            yield f"The pilots cannot tell it apart from {_listed(self.undecided)}."
        tied = [o for o in self.options if math.isclose(o.mean, best.mean, rel_tol=TIE)]
        if len(tied) > 1:
            yield f"{_listed([o.name for o in tied]).capitalize()} earn just the same."
        slack = fresh.margin + TIE * abs(fresh.mean)
        if self.blind > fresh.mean + slack:
            yield "Beware: a fixed action or a coin, which never looks, beats them all."
        elif self.blind >= fresh.mean - slack:
            yield "A fixed action or a coin, which never looks, does as well."

    def _from_worst_cases(self, best: DiagnosedOption) -> Iterator[str]:
        plain, held = self.options[0], self.best_hold
        if best is not plain:
            yield (
                f"{best._order}: the worst case rises from {plain.worst_case:.4g} to "
                f"{best.worst_case:.4g}."
            )
        if held is plain:
            tried = any(option.hold > 1 and not option.refused for option in self.options)
            yield "Holding does not help here." if tried else "No hold was computed."
        elif held is not best:
            yield f"The best hold is {held.hold}, with {held.worst_case:.4g}."
        if best is plain:
            yield f"Act at every step: the worst case is {plain.worst_case:.4g}."
        slack = 1e-6 * abs(self.optimum)  # for the solver's error
        if held.worst_case <= self.blind + slack and held.worst_case < self.optimum - slack:
            yield (
                f"Beware: with or without a hold, the worst case is no better than the "
                f"{self.blind:.4g} of a policy that never looks at the state."
            )
        if self.growth == math.inf:
            yield (
                "However fast the error grows, some hold stays ahead: even its worst policy beats "
                "the worst case of acting at every step."
            )
        elif self.growth > -math.inf:
            yield (
                f"If the error grows like S_k^g, about k^g, some hold beats acting at every step "
                f"for g below {self.growth:.2f}, and none beyond."
            )

    def _facts(self) -> list[str]:
        tried = [f"{x.name} ({x._exploration})" for x in self.options if x.learner]
        settings = [f"The pilots in the table are those of {_listed(tried)}."] if tried else []
        if self.smoothness is None:
            return [f"Actions: {self.n_actions}. Discount: {self.gamma:g}.", *settings]
        low, middle, high = np.quantile(self.gaps, [0, 0.5, 1]) if self.gaps.size else (0, 0, 0)
        regime = self.regime
        # An error can swap two tied actions however small it is, which makes the regime mixed.
        if regime == "mixed" and self.snr == math.inf:
            regime += ", though only tied actions can be confused"
        return [
            f"States: {self.n_states}. Actions: {self.n_actions}. Discount: {self.gamma:g}. The "
            f"optimum is {self.optimum:.4g}; with a fixed action or a coin, {self.blind:.4g}.",
            f"Action gaps: from {low:.3g} to {high:.3g}, median {middle:.3g}. Smoothness: L_any "
            f"{self.smoothness.any_action:.3g}, gap drift {self.smoothness.gap_drift:.3g}.",
            f"At an error of {self.options[0].q_error:.3g} the SNR is {self.snr:.3g}, and the "
            f"regime is {regime}.",
            *settings,
        ]

    def _table(self) -> Table:
        columns = {"option": [option.name for option in self.options]}
        if self.options[0].runs:
            columns["earned"] = [interval(option.mean, option.margin) for option in self.options]
            columns["runs"] = [str(option.runs) for option in self.options]
        for heading, name in COLUMNS.items() if self.n_states else ():
            numbers = (getattr(option, name) for option in self.options)
            columns[heading] = ["-" if math.isnan(x) else f"{x:.4g}" for x in numbers]
        columns[""] = [self._mark(option) for option in self.options]
        return Table([list(columns), *map(list, zip(*columns.values(), strict=True))])

    def _mark(self, option: DiagnosedOption) -> str:
        if option is self.recommended:
            return "recommended"
        if option.name in self.undecided:
            return "close"
        return "too large" if option.refused else ""

    def __str__(self) -> str:
        facts, advice, notes = (
            "\n".join(textwrap.fill(text, 96, subsequent_indent="  ") for text in part)
            for part in (self._facts(), [self.advice], [f"- {note}" for note in self.notes])
        )
        return f"{advice}\n\n{facts}\n\n{self._table()}\n\n{notes}".rstrip()

    def __repr__(self) -> str:
        return f"Diagnosis({self.advice!r})"

    def to_dict(self) -> dict[str, Any]:
        """Return strict JSON data. An infinite number is ``"inf"``, and a missing one ``None``."""
        return dict(_strict({"advice": self.advice, **vars(self)}))

    def _ipython_display_(self) -> None:
        # Only a notebook gets here, and only it needs matplotlib.
        from IPython.display import display

        from ..figures.diagnosis import overview

        page = PAGE.render(report=self, facts=self._facts(), table=self._table()._repr_html_())
        display({"text/html": page, "text/plain": str(self)}, raw=True)
        display(overview(self))


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _strict(value: Any) -> Any:
    if isinstance(value, Learner):
        return repr(value)
    if isinstance(value, TrainingResult):
        value = {"mean": value.mean, "margin": value.margin, **value.settings}
    if isinstance(value, Record):
        value = vars(value)
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, tuple | np.ndarray):
        return [_strict(item) for item in value]
    if isinstance(value, float):
        return None if math.isnan(value) else str(value) if math.isinf(value) else float(value)
    return value
