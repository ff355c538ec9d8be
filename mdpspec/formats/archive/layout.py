"""What an archive holds: a `format` tag, a JSON `header`, and the arrays of the model."""

from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from mdpspec.model.names import Scalar, Variable

FAMILY = "mdpspec-model/"
FORMAT = f"{FAMILY}1"
LARGEST_EXACT = 2**53

ARRAYS: dict[str, type[np.generic]] = {
    "choice_starts": np.int32,
    "choice_actions": np.int32,
    "choice_rewards": np.float64,
    "choice_nodes": np.int32,
    "outcome_starts": np.int32,
    "outcome_targets": np.int32,
    "outcome_probabilities": np.float64,
    "outcome_rewards": np.float64,
    "layer_starts": np.int32,
    "start_probabilities": np.float64,
    "terminal_values": np.float64,
    "final_values": np.float64,
}

Whole = Annotated[int, Field(ge=-LARGEST_EXACT - 1, le=LARGEST_EXACT + 1)]


class Part(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)


class Range(Part):
    start: Whole
    stop: Whole


class StoredVariable(Part):
    name: Annotated[str, Field(pattern=r"^[^%]+$")]
    domain: Range | tuple[Scalar, ...]
    length: Annotated[int, Field(ge=0)] | None

    @classmethod
    def of(cls, variable: Variable) -> Self:
        domain = variable.domain
        stored = (
            Range(start=domain.start, stop=domain.stop) if isinstance(domain, range) else domain
        )
        return cls(name=variable.name, domain=stored, length=variable.length)

    def restored(self) -> Variable:
        stored = self.domain
        domain = range(stored.start, stored.stop) if isinstance(stored, Range) else stored
        return Variable(self.name, domain, self.length)


class RuleStates(Part):
    """Slot `k` of these variables is the array `slot_k`."""

    variables: list[StoredVariable]
    has_end: bool


class Header(Part):
    discount: Annotated[float, Field(ge=0, le=1)]
    horizon: Annotated[int, Field(ge=1)] | None
    average: bool
    minimize: bool
    states: list[str] | RuleStates | None  # None where they are numbered
    actions: list[tuple[str, tuple[Scalar, ...]]]
    policies: list[str]  # the choices of policy `k` are the array `policy_k`
    notes: tuple[str, ...]
