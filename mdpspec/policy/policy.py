"""`Policy`: the action for each state, by its name or by its variables."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Generic, TypeVar

from mdpspec.diagnostics import UsageError
from mdpspec.model.arrays import Indices, Unsigned
from mdpspec.model.model import Model
from mdpspec.model.names import States, Value

Item = TypeVar("Item")
MOST_IN_REPR = 8


class ByState(Mapping[str, Item], Generic[Item]):
    """Something for each state: `table["stock=3"]` or `table(stock=3)`."""

    def __init__(self, states: States, item_of: Callable[[int], Item]) -> None:
        self.states = states
        self.item_of = item_of

    def __getitem__(self, name: object) -> Item:
        return self.item_of(self.states.find(name))

    def __call__(self, /, **variables: Value) -> Item:
        return self.item_of(self.states.find_by(variables))

    def __contains__(self, name: object) -> bool:
        return name in self.states

    def __iter__(self) -> Iterator[str]:
        return iter(self.states)

    def __len__(self) -> int:
        return len(self.states)

    def __repr__(self) -> str:
        shown = [f"{name!r}: {item!r}" for name, item in islice(self.items(), MOST_IN_REPR)]
        return "{" + ", ".join(shown + ["..."] * (len(self) > MOST_IN_REPR)) + "}"


class Policy(ByState[str | None]):
    """The action in each state; None in a terminal one. Under a horizon, that of the first step."""

    def __init__(
        self,
        states: States,
        action_at: Callable[[int, int], str | None],
        horizon: int | None = None,
    ) -> None:
        super().__init__(states, partial(action_at, 0))
        self.action_at = action_at  # of a step, counted from 0, and a state's number
        self.horizon = horizon

    @staticmethod
    def of(model: Model, choices: Indices, schedule: Unsigned | None = None) -> "Policy":
        horizon = None if schedule is None else len(schedule)
        return Policy(model.states, partial(_action_at, model, choices, schedule), horizon)

    def with_steps_left(self, steps: int) -> "Policy":
        """What to do when this many steps of the horizon remain."""
        if self.horizon is None:
            return self
        if not 1 <= steps <= self.horizon:
            raise UsageError(f"The steps left must be from 1 to {self.horizon}, not {steps}.")
        taken = self.horizon - steps
        return Policy(self.states, lambda step, state: self.action_at(taken + step, state), steps)


def _action_at(
    model: Model, choices: Indices, schedule: Unsigned | None, step: int, state: int
) -> str | None:
    if choices[state] < 0:
        return None
    if schedule is None:
        return model.action_name(choices[state])
    return model.action_name(int(model.choice_starts[state]) + int(schedule[step, state]))
