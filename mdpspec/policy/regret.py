"""What each choice gives away against the one that a solution takes."""

import numpy as np

from mdpspec.model.arrays import Floats
from mdpspec.model.expectation import expected
from mdpspec.policy.solution import Solution


def gaps(better: Floats, worse: Floats) -> Floats:
    """`better - worse`, where equal infinities are 0 apart."""
    apart = np.zeros(len(worse))
    np.subtract(better, worse, out=apart, where=better != worse)
    return apart


def relative_values(solution: Solution) -> Floats:
    """Under the average criterion: each choice's reward now plus the bias after it, as reported."""
    model = solution.model
    assert solution.state_biases is not None
    return model.criterion.sign * model.expected_rewards + expected(model, solution.state_biases)


def regrets(solution: Solution) -> Floats:
    """What is lost in all by making each choice once and then following the solution.

    That is infinite for a choice that lowers the long-run average, and 0 for a tie.
    """
    model, values = solution.model, solution.choice_values
    sign, states = model.criterion.sign, model.choice_states
    taken = solution.choices[states]
    lost = sign * gaps(np.where(taken < 0, solution.state_values[states], values[taken]), values)
    if solution.state_biases is not None:
        relative = relative_values(solution)
        usual = (solution.state_values + solution.state_biases)[states]
        for_now = sign * (np.where(taken < 0, usual, relative[taken]) - relative)
        lost = np.where(abs(lost) > solution.tolerance, np.copysign(np.inf, lost), for_now)
    return np.where(solution.tied, 0.0, lost)
