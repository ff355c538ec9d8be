"""What the readers share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from mdpspec.diagnostics import Diagnostic, Source, SpecError, UsageError
from mdpspec.limits import Limits
from mdpspec.model.arrays import Flags, Floats
from mdpspec.model.criterion import Criterion, CriterionChoice
from mdpspec.model.model import Model
from mdpspec.model.names import END
from mdpspec.model.options import LoadOptions
from mdpspec.model.validation import terminal_notes

Numbers = NDArray[np.integer]
NOTHING_STATED = CriterionChoice()
POMDP_NOTE = (
    "This is a POMDP. It is solved as its fully observable MDP, in which the agent sees the "
    "state: the policy is not one for the POMDP, whose value can be worse."
)


class Builder(Protocol):
    """A source that is read and parsed, and builds its model under any options."""

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names that `options.params` may set."""

    def __call__(self, options: LoadOptions) -> Model: ...


class Edges(NamedTuple):
    """An entry for each outcome, with the whole reward of its step."""

    sources: Numbers
    actions: Numbers
    targets: Numbers
    probabilities: Floats
    rewards: Floats

    def at(self, rows: Numbers | Flags | slice) -> "Edges":
        columns: list[Any] = [column[rows] for column in self]
        return Edges(*columns)


@dataclass(frozen=True)
class Fixed:
    """Builds a model of which a caller can change nothing but the criterion."""

    model: Model
    kind: str
    stated: CriterionChoice = NOTHING_STATED
    parameters = ()

    def __call__(self, options: LoadOptions) -> Model:
        refuse_params(options, self.kind)
        refuse_reward(options, self.kind)
        model = self.model
        minimize = model.criterion.minimize
        criterion = criterion_for(options.criterion, model.source, self.stated, minimize)
        return replace(model, criterion=criterion)


def refuse_params(options: LoadOptions, kind: str) -> None:
    for name in options.params:
        raise UsageError(f"Cannot set `{name}`: {kind} has no parameters.")


def refuse_reward(options: LoadOptions, kind: str) -> None:
    if options.reward is not None:
        raise UsageError(f"`--reward` picks one of several reward models, but {kind} has just one.")


def criterion_for(
    asked: CriterionChoice,
    source: Source,
    stated: CriterionChoice = NOTHING_STATED,
    minimize: bool = False,
) -> Criterion:
    criterion = asked.over(stated, minimize)
    if criterion is None:
        raise failure(
            source,
            "no-criterion",
            "This model states no discount, horizon or average criterion.",
            "Give one, such as `--discount 0.95`, `--horizon 10` or `--average` "
            "(in Python, `discount=0.95`).",
        )
    return criterion


def failure(source: Source, code: str, message: str, hint: str | None = None) -> SpecError:
    return SpecError([Diagnostic(code, message, hint=hint)], source)


def refuse_above(limits: Limits, name: str, size: float, cause: str, source: Source) -> None:
    if size > getattr(limits, name):
        raise SpecError([limits.refusal(name, cause)], source)


def unused_name(wanted: str, taken: Collection[str]) -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    return name


def counting(lengths: Numbers) -> NDArray[np.int64]:
    """0, 1, ... up to each length in turn."""
    firsts = np.repeat(np.cumsum(lengths) - lengths, lengths)
    return np.arange(len(firsts), dtype=np.int64) - firsts


def acting(state_count: int, sources: Numbers) -> Flags:
    return np.bincount(sources, minlength=state_count) > 0


def idle_notes(names: Sequence[str], sources: Numbers) -> tuple[str, ...]:
    """Tell which states are terminal because they never act."""
    is_idle = ~acting(len(names), sources)
    return terminal_notes(list(compress(names, is_idle.tolist()))) if is_idle.any() else ()


def ending(names: list[str], edges: Edges, ends: Flags) -> tuple[list[str], Edges, tuple[str, ...]]:
    """Honour flags that end an episode: a flagged edge must lead to a terminal state."""
    redirected = ends & acting(len(names), edges.sources)[edges.targets]
    if not redirected.any():
        return names, edges, ()
    end = unused_name(END, names)
    note = f"A step that ends the episode in a state that acts leads to the added state `{end}`."
    targets = np.where(redirected, len(names), edges.targets)
    return [*names, end], edges._replace(targets=targets), (note,)


def policy_error(source: Source) -> SpecError:
    return failure(
        source,
        "not-a-model",
        "This is a policy file, not a model.",
        "Give the model that it came from. To check it: `mdpspec evaluate MODEL --policy FILE`.",
    )
