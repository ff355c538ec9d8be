"""What a policy collects until it stops: one linear system, for many kinds of reward."""

import numpy as np

from mdpspec.model.arrays import Floats, Indices, owners_of
from mdpspec.model.model import Model
from mdpspec.solvers.chain import Chain
from mdpspec.solvers.linear import solve_chain

MOST_DENSE_UNKNOWNS = 500
SMALLEST_LEAK = 1e-300


class Equations:
    """Every state must reach one whose choice is -1, which is worth just its reward."""

    def __init__(self, model: Model, choices: Indices) -> None:
        self._chain = Chain.of(model, choices)
        self.is_direct = self._chain.unknown_count <= MOST_DENSE_UNKNOWNS
        if self.is_direct:
            starts, columns, weights = self._chain.square_rows()
            moves = np.zeros((len(starts) - 1,) * 2)
            np.add.at(moves, (owners_of(starts), columns), weights)
            visits = _visits(moves, (np.diff(starts) == 0).astype(np.float64))
            self._visits = visits[: len(choices), : len(choices)]

    def totals(self, rewards: Floats, start: Floats | None = None, reduction: float = 0) -> Floats:
        """Iteration, if any, cuts the residual of `start` by this factor, or as far as it can."""
        if self.is_direct:
            return np.einsum("ij,j", self._visits, rewards * self._chain.scales)
        start = np.zeros(len(rewards)) if start is None else start
        return solve_chain(self._chain, rewards, start, 0.0, reduction)


def _visits(moves: Floats, leaks: Floats) -> Floats:
    """The inverse of I - moves, where each row of `moves` and its leak total 1.

    Block elimination that never subtracts, after Grassmann, Taksar and Heyman (1985). Every entry
    keeps its relative accuracy, however rare the way out.
    """
    if len(leaks) == 1:
        return np.array([[1 / max(leaks[0], SMALLEST_LEAK)]])
    half = len(leaks) // 2
    outward, back = moves[:half, half:], moves[half:, :half]
    first = _visits(moves[:half, :half], leaks[:half] + outward.sum(axis=1))
    across, returning = first @ outward, back @ first
    second = _visits(moves[half:, half:] + back @ across, leaks[half:] + returning @ leaks[:half])
    visits = np.empty_like(moves)
    visits[half:, half:] = second
    visits[half:, :half] = second @ returning
    visits[:half, half:] = across @ second
    visits[:half, :half] = first + across @ visits[half:, :half]
    return visits
