"""Which states can reach a goal, which surely can, and by which choices."""

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Flags, Floats, Indices
from mdpspec.model.expectation import expected
from mdpspec.model.model import Model
from mdpspec.solvers.approach import UNREACHED, steps_to
from mdpspec.solvers.graphs.graph import flags_at

DECIMALS_OF_A_DISTANCE = 6


@kernel
def _first_best(starts: Indices, scores: Floats) -> Indices:
    choices = np.full(len(starts) - 1, -1, np.int32)
    for state in range(len(choices)):
        best = -np.inf
        for choice in range(starts[state], starts[state + 1]):
            if scores[choice] > best:
                choices[state], best = choice, scores[choice]
    return choices


def first_best(model: Model, scores: Floats) -> Indices:
    """Each state's first choice of the highest score; -1 if none is above minus infinity."""
    return _first_best(model.choice_starts, scores)


def first_of(model: Model, allowed: Flags) -> Indices:
    return first_best(model, np.where(allowed, 0.0, -np.inf))


def may_reach(model: Model, goals: Flags, allowed: Flags) -> Flags:
    if not goals.any():
        return goals
    return np.not_equal(steps_to(model, goals, allowed)[: model.state_count], UNREACHED)


def toward(model: Model, goals: Flags, allowed: Flags) -> Indices:
    """An allowed choice that may come nearer to a goal; -1 in a goal and where there is none.

    Of several, it takes the first that is nearest on average: one that merely may come nearer
    can need exponentially many steps.
    """
    if not goals.any():
        return np.full(model.state_count, -1, np.int32)
    steps = steps_to(model, goals, allowed)
    own, candidates = steps[: model.state_count], np.flatnonzero(allowed)
    after = steps[model.state_count :][model.choice_nodes[candidates]]
    nearer = candidates[(after != UNREACHED) & (after < own[model.choice_states[candidates]])]
    distances = expected(model, np.where(own == UNREACHED, own.max() + 1.0, own))
    scores = np.full(model.choice_count, -np.inf)
    scores[nearer] = -distances[nearer].round(DECIMALS_OF_A_DISTANCE)
    return first_best(model, scores)


def arriving(
    model: Model, choices: Indices, goals: Flags, otherwise: Indices | None = None
) -> Indices:
    """`choices` where they may reach a goal; elsewhere `otherwise`, or a choice that does."""
    arrives = may_reach(model, goals, flags_at(choices, model.choice_count))
    if (arrives | model.is_terminal).all():
        return choices
    if otherwise is None:
        otherwise = toward(model, arrives, np.ones(model.choice_count, np.bool_))
    return np.where(arrives, choices, otherwise)
