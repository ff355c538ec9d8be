"""Loops that pay nothing, at discount 1.

An action that goes round such a loop is worth whatever the loop was worth, so one lucky draw
would lift the loop's value for good. Its states are therefore valued together: by the best way
out of any of them, or by the 0 of staying. This asks which moves are possible, never how likely.
"""

from typing import NamedTuple

import numpy as np

from mdpspec.model.arrays import Flags, Floats, Indices
from mdpspec.model.expectation import expected
from mdpspec.model.model import Model


class FreeLoops(NamedTuple):
    choices: Indices  # those that surely pay nothing and stay in their loop
    members: Indices
    leaders: Indices  # for each member, the first state of its loop


NO_LOOPS = FreeLoops(*np.zeros((3, 0), np.int32))


def pays_nothing(model: Model) -> Flags:
    """The choices none of whose outcomes has a reward."""
    is_free = np.equal(model.choice_rewards, 0)
    if len(model.outcome_rewards) and is_free.any():
        is_free &= expected(model, np.zeros(model.state_count), np.abs(model.outcome_rewards)) == 0
    return is_free


def free_loops(model: Model) -> FreeLoops:
    if model.criterion.kind != "total":
        return NO_LOOPS
    from mdpspec.solvers.graphs.ends import end_components

    loops = end_components(model, pays_nothing(model))
    choices = np.flatnonzero(loops.inside).astype(np.int32)
    return FreeLoops(choices, loops.members, loops.firsts[loops.labels[loops.members]])


def level_loops(model: Model, loops: FreeLoops, table: Floats) -> None:
    """Make the choices within each loop tie with its best way out."""
    if len(loops.choices):
        leaders = np.arange(model.state_count)
        leaders[loops.members] = loops.leaders
        owners, values = leaders[model.choice_states], np.zeros(model.state_count)
        table[loops.choices] = 0.0
        np.maximum.at(values, owners, table)
        table[loops.choices] = values[owners[loops.choices]]
