"""Solve a policy's equations by elimination, and foresee what that would cost."""

import math
from typing import TYPE_CHECKING

import numpy as np

from mdpspec.model.arrays import Flags, Floats, owners_of
from mdpspec.solvers.chain import Chain
from mdpspec.threads import interruptibly

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_DENSE_UNKNOWNS = 600
MOST_ENTRIES_ELIMINATED = 15_000_000  # beyond this, even the estimate takes gigabytes

# Costs are counted in the entries that a sweep visits in the same time.
COST_OF_A_SPARSE_ROW = 500
OPERATIONS_AN_ENTRY = 10
FEWEST_LINKS_OF_A_HUB = 50


def eliminate(chain: Chain, constants: Floats) -> Floats | None:
    """The values of the states, or None if rounding makes the equations singular."""
    count = chain.unknown_count
    padded = np.concatenate([constants, np.zeros(count - len(constants))])
    try:
        values = (_dense if count <= MOST_DENSE_UNKNOWNS else _sparse)(chain, padded)
    except (np.linalg.LinAlgError, RuntimeError, MemoryError):
        return None
    return values[: len(constants)] if np.isfinite(values).all() else None


def _dense(chain: Chain, constants: Floats) -> Floats:
    starts, columns, weights = chain.square_rows()
    matrix = np.eye(len(constants))
    np.subtract.at(matrix, (owners_of(starts), columns), weights)
    return np.asarray(np.linalg.solve(matrix, constants), np.float64)


def _sparse(chain: Chain, constants: Floats) -> Floats:
    from scipy.sparse.linalg import splu

    matrix = _matrix(chain)
    # Minimum degree leaves half the fill of COLAMD, but takes quadratic time over a hub.
    has_hub = _hubs(abs(matrix) + abs(matrix.T)).any()

    def solve() -> Floats:  # the diagonal dominates, so pivoting would only add fill
        factors = splu(
            matrix.tocsc(),
            permc_spec="COLAMD" if has_hub else "MMD_AT_PLUS_A",
            diag_pivot_thresh=0.0,
            options={"SymmetricMode": not has_hub},
        )
        return factors.solve(constants)

    return interruptibly(solve)


def _hubs(links: "csr_array") -> Flags:
    degrees = np.diff(links.indptr)
    return np.greater_equal(degrees, max(FEWEST_LINKS_OF_A_HUB, 10 * degrees.mean()))


def _matrix(chain: Chain) -> "csr_array":
    from scipy.sparse import csr_array, eye_array

    starts, columns, weights = chain.square_rows()
    count = chain.unknown_count
    return eye_array(count, format="csr") - csr_array((weights, columns, starts), (count, count))


def elimination_cost(chain: Chain) -> float:
    """From the envelope of the matrix in a banded order, with hubs left for last."""
    count = chain.unknown_count
    if count <= MOST_DENSE_UNKNOWNS:
        return count**3 / OPERATIONS_AN_ENTRY
    if chain.sweep_cost > MOST_ENTRIES_ELIMINATED:
        return math.inf
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    matrix = _matrix(chain)
    links = abs(matrix) + abs(matrix.T)
    kept = np.flatnonzero(~_hubs(links))
    links = links[kept][:, kept]
    places = np.argsort(reverse_cuthill_mckee(links, symmetric_mode=True))
    widths = places - np.minimum.reduceat(places[links.indices], links.indptr[:-1])
    operations = np.square(widths + float(count - len(kept))).sum()
    return float(COST_OF_A_SPARSE_ROW * count + operations / OPERATIONS_AN_ENTRY)
