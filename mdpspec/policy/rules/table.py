"""Rules for states in which no pattern was found: they list the values of one variable."""

from itertools import groupby

import numpy as np

from mdpspec.model.arrays import Indices
from mdpspec.policy.rules.catalogue import Catalogue
from mdpspec.policy.rules.lines import Line, Test


def tabulated(
    catalogue: Catalogue, rows: Indices, good: Indices, most: int
) -> tuple[list[Line], Indices] | None:
    """Lines for these rows, and the choice in each; None if that takes more than `most` lines.

    `good` lists the choices that would do. There is a line for each action and each setting of all
    variables but the widest.
    """
    choices = good[np.unique(catalogue.choice_rows[good], return_index=True)[1]]
    slots = [feature for feature in catalogue.features if not feature.is_derived]
    listed = max(reversed(slots), key=lambda slot: len(slot.values))
    fixed = [slot for slot in slots if slot is not listed]
    actions = catalogue.model.choice_actions[choices]
    keys = np.array([listed.ranks[rows], actions, *(slot.ranks[rows] for slot in reversed(fixed))])
    keys = keys[:, np.lexsort(keys)]
    cuts = np.flatnonzero((keys[1:, 1:] != keys[1:, :-1]).any(axis=0)) + 1
    if len(cuts) >= most:
        return None
    lines = []
    for setting, parts in groupby(
        np.split(keys, cuts, axis=1), lambda part: part[:1:-1, 0].tolist()
    ):
        box = [Test(slot, range(rank, rank + 1)) for slot, rank in zip(fixed, setting, strict=True)]
        *rarer, commonest = sorted(parts, key=lambda part: part.shape[1])
        for part in rarer:
            among = Test(listed, tuple(part[0].tolist()))
            lines.append(Line(catalogue.constant(int(part[1, 0])), (*box, among)))
        lines.append(Line(catalogue.constant(int(commonest[1, 0])), tuple(box)))
    return [*lines[:-1], Line(lines[-1].template)], choices
