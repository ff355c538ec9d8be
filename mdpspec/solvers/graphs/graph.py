"""A model as one directed graph: the states, then the chance nodes."""

from typing import NamedTuple

import numpy as np

from mdpspec.model.arrays import Flags, Indices
from mdpspec.model.expectation import expected
from mdpspec.model.model import Model


class Graph(NamedTuple):
    """Compressed rows. The first edges are the model's choices, and the rest its outcomes."""

    starts: Indices
    targets: Indices


def graph_of(model: Model) -> Graph:
    return Graph(
        np.concatenate([model.choice_starts[:-1], model.outcome_starts + model.choice_count]),
        np.concatenate([model.choice_nodes + model.state_count, model.outcome_targets]),
    )


def flags_at(places: Indices, count: int) -> Flags:
    """Flags that are set at these places. A place of -1 sets none."""
    flags = np.zeros(count + 1, np.bool_)
    flags[places] = True
    return flags[:count]


def owning(model: Model, choices: Flags) -> Flags:
    """The states that offer one of these choices."""
    return flags_at(model.choice_states[choices], model.state_count)


def may_enter(model: Model, states: Flags) -> Flags:
    """The choices that have any chance of leading to one of these states."""
    if not states.any():
        return np.zeros(model.choice_count, np.bool_)
    # No product of tiny chances can round an infinity away.
    return expected(model, np.where(states, np.inf, 0.0)) > 0
