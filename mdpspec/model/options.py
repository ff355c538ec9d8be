"""What a caller may change about a model as it loads."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.model.criterion import CriterionChoice


@dataclass(frozen=True)
class LoadOptions:
    """In `params` a string is the text of an expression, as after `--set NAME=`.

    Numbers, truth values, lists and dicts stand for themselves. `reward` names a reward model
    in formats that hold several.
    """

    params: Mapping[str, object] = field(default_factory=dict)
    criterion: CriterionChoice = field(default_factory=CriterionChoice)
    limits: Limits = DEFAULT_LIMITS
    reward: str | None = None
