"""What a policy is to make as large, or as small, as it can."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal

from mdpspec.diagnostics import UsageError, counted

Kind = Literal["discounted", "total", "horizon", "average"]


@dataclass(frozen=True)
class Criterion:
    """`minimize` only changes the sign of what is reported; models always hold rewards."""

    discount: float = 1.0
    horizon: int | None = None
    average: bool = False
    minimize: bool = False

    @property
    def kind(self) -> Kind:
        if self.average:
            return "average"
        if self.horizon is not None:
            return "horizon"
        return "discounted" if self.discount < 1 else "total"

    @property
    def sign(self) -> float:
        """Multiplies a reward into the terms that are reported, and back."""
        return -1.0 if self.minimize else 1.0

    def __str__(self) -> str:
        verb, noun = ("minimize", "cost") if self.minimize else ("maximize", "reward")
        if self.average:
            return f"{verb} average {noun}"
        steps = "" if self.horizon is None else f" over {counted(self.horizon, 'step')}"
        if self.discount == 1:
            return f"{verb} total {noun}{steps}"
        return f"{verb} {noun}{steps} at discount {self.discount!r}".removesuffix(".0")


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


@dataclass(frozen=True)
class CriterionChoice:
    """Any of `discount`, `horizon` and `average`, as a file states them or a caller asks."""

    discount: float | None = None
    horizon: int | None = None
    average: bool = False

    def __post_init__(self) -> None:
        discount, horizon = self.discount, self.horizon
        if discount is not None and not (_is_number(discount) and 0 <= discount <= 1):
            raise UsageError(f"The discount must be a number from 0 to 1, not {discount!r}.")
        if horizon is not None and not (
            _is_number(horizon) and 1 <= horizon < math.inf and horizon == int(horizon)
        ):
            raise UsageError(f"The horizon must be a whole number from 1 up, not {horizon!r}.")
        if self.average and (discount is not None or horizon is not None):
            raise UsageError("The average criterion takes no discount and no horizon.")

    def over(self, stated: "CriterionChoice", minimize: bool = False) -> Criterion | None:
        """The criterion in force when this replaces what a file stated; None if both are silent."""
        if self.average or (stated.average and self == CriterionChoice()):
            return Criterion(average=True, minimize=minimize)
        discount = stated.discount if self.discount is None else self.discount
        horizon = stated.horizon if self.horizon is None else self.horizon
        if discount is None and horizon is None:
            return None
        return Criterion(
            discount=1.0 if discount is None else float(discount),
            horizon=None if horizon is None else int(horizon),
            minimize=minimize,
        )
