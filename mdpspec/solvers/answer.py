"""What passes between `solve` and the methods. All values here are rewards, never costs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from mdpspec.model.arrays import Flags, Floats, Indices, Unsigned
from mdpspec.model.model import Model


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """A policy and its values, unproved. The arrays mean what they do in `Solution`."""

    choices: Indices
    state_values: Floats
    choice_values: Floats
    schedule: Unsigned | None = None
    state_biases: Floats | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Answer(Estimate):
    """An estimate that has been through the check. A bound that was not proved is None."""

    tied: Flags
    error_bound: float | None
    loss_bound: float | None
    tolerance: float  # as asked, or as near as double precision allows
    work: Mapping[str, int | str] = field(default_factory=dict)  # for the report of the stage
    notes: tuple[str, ...] = ()
    choice_frequencies: Floats | None = None


class Optimizer(Protocol):
    """The exact methods of one criterion."""

    def __call__(
        self, model: Model, method: str, tolerance: float, guess: Estimate | None = None
    ) -> Answer:
        """Solve by `exact`, `value-iteration` or `policy-iteration`, and check the result.

        `guess` is where to start; it may be poor. A method that is not sound for the model
        raises `UsageError`, naming one that is.
        """
