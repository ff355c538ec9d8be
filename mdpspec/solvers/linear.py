"""Solve the equations of a policy."""

import numpy as np

from mdpspec.model.arrays import Floats, owners_of
from mdpspec.solvers.chain import Chain
from mdpspec.threads import interruptibly

MOST_DENSE_UNKNOWNS = 400


def solve_chain(chain: Chain, rewards: Floats, start: Floats, accuracy: float) -> Floats:
    """Values whose residual is about `accuracy` at most, or as small as rounding allows."""
    starts, columns, weights = chain.square_rows()
    count = len(starts) - 1
    constants = np.zeros(count)
    constants[: len(rewards)] = rewards * chain.scales
    if count <= MOST_DENSE_UNKNOWNS:
        matrix = np.eye(count)
        np.subtract.at(matrix, (owners_of(starts), columns), weights)
        return np.linalg.solve(matrix, constants)[: len(rewards)]
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    system = sparse.eye_array(count) - sparse.csr_array((weights, columns, starts), (count, count))
    return interruptibly(lambda: spsolve(system.tocsc(), constants))[: len(rewards)]
