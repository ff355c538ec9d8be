"""What a source hands over to become a `Model`, before any of it is checked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mdpspec.diagnostics import Diagnostic, Source, Span
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.model.arrays import Flags, Floats
from mdpspec.model.criterion import Criterion
from mdpspec.model.names import Action, States

# A place in a text, or words for one in another kind of source, such as `row 3 of transitions`.
Place = Span | str | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Frame:
    """All of a model but its transitions. Arrays have an entry for each state."""

    criterion: Criterion
    states: States
    actions: Sequence[Action]
    terminal: Flags | None = None  # by default, the states that offer nothing
    terminal_values: Floats | None = None
    final_values: Floats | None = None
    start_probabilities: Floats | None = None  # by default, any state that is not terminal

    source: Source = field(default_factory=lambda: Source("<model>"))
    limits: Limits = DEFAULT_LIMITS
    notes: tuple[str, ...] = ()
    diagnostics: Sequence[Diagnostic] = ()  # found so far; reported together with the rest
    state_place: Callable[[int], Place] = lambda _: None
    start_place: Place = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Transitions:
    """Choices, sorted by state and then by action, with their outcomes in compressed rows."""

    choice_states: NDArray[np.integer]
    choice_actions: NDArray[np.integer]
    choice_rewards: Floats
    outcome_starts: NDArray[np.integer]
    targets: NDArray[np.integer]
    probabilities: Floats
    rewards: Floats = field(default_factory=lambda: np.zeros(0))  # empty if no outcome pays

    outcome_place: Callable[[int], Place] = lambda _: None
    choice_place: Callable[[int], Place] | None = None  # by default, that of its first outcome

    @cached_property
    def totals(self) -> Floats:
        """The sum of each choice's probabilities."""
        filled = np.diff(self.outcome_starts) > 0
        totals = np.zeros(len(filled))
        with np.errstate(all="ignore"):
            totals[filled] = np.add.reduceat(self.probabilities, self.outcome_starts[:-1][filled])
        return totals

    def place_of_choice(self, choice: int) -> Place:
        if self.choice_place:
            return self.choice_place(choice)
        first, stop = self.outcome_starts[choice : choice + 2]
        return self.outcome_place(int(first)) if first < stop else None

    def choice_of(self, outcome: int) -> int:
        return int(np.searchsorted(self.outcome_starts, outcome, side="right")) - 1
