"""The actions of a section as something to plot: an amount if they have one, or else a kind."""

from dataclasses import dataclass

import numpy as np

from mdpspec.model.arrays import Floats
from mdpspec.model.model import Model
from mdpspec.pictures.captions import label


@dataclass(frozen=True, eq=False)
class ActionScale:
    """`levels` is NaN for no action. Without an `amount`, level k stands for `names[k]`."""

    levels: Floats
    names: list[str]
    amount: str | None  # such as `order(·)`, where actions differ in just one number

    @staticmethod
    def of(model: Model, choices: np.ndarray) -> "ActionScale":
        taken = model.choice_actions[choices[choices >= 0]]
        used = np.flatnonzero(np.bincount(taken))
        actions = [model.actions[each] for each in used.tolist()]
        is_amount = len({action.name for action in actions}) == 1 and all(
            len(action.arguments) == 1 and type(action.arguments[0]) in (int, float)
            for action in actions
        )
        own = np.zeros(len(model.actions))
        own[used] = [action.arguments[0] for action in actions] if is_amount else range(len(used))
        levels = np.full(choices.shape, np.nan)
        levels[choices >= 0] = own[taken]
        amount = f"{label(actions[0].name)}(·)" if is_amount else None
        return ActionScale(levels, [label(str(action), 28) for action in actions], amount)
