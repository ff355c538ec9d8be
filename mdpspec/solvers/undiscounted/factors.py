"""Exact and rough inverses of I - moves, for a chain that surely stops.

A pivot is the sum of what leaves a row, never 1 less what stays, as in Grassmann, Taksar and
Heyman (1985). Nothing is subtracted, so an exit keeps its relative accuracy however rare it is.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from mdpspec.kernels import inline_kernel, kernel
from mdpspec.model.arrays import Flags, Floats, Indices, Unsigned, entries_of, owners_of, starts_of
from mdpspec.solvers.undiscounted.bicgstab import Operator
from mdpspec.solvers.undiscounted.moves import Moves
from mdpspec.threads import interruptibly

SMALLEST_PIVOT = 1e-300
LEAST_LEAK = 2.0**-45  # keeps factors that subtract from becoming singular
MOST_OPERATIONS = 1e11
FEWEST_LINKS_OF_A_HUB = 50
# Dropped fill counts as staying put, but for this share: taking up all of it is unstable.
SHARE_LOST = 0.05


def dense_inverse(moves: Moves) -> Operator:
    matrix = np.zeros((moves.size, moves.size))
    np.add.at(matrix, (owners_of(moves.starts), moves.columns), moves.weights)
    return partial(np.einsum, "ij,j", _visits(matrix, 1.0 * (np.diff(moves.starts) == 0)))


def _visits(moves: Floats, leaks: Floats) -> Floats:
    """Block elimination. Each row of `moves` and its leak total 1."""
    if len(leaks) == 1:
        return np.array([[1 / max(leaks[0], SMALLEST_PIVOT)]])
    half = len(leaks) // 2
    outward, back = moves[:half, half:], moves[half:, :half]
    first = _visits(moves[:half, :half], leaks[:half] + outward.sum(axis=1))
    across, returning = _times(first, outward), _times(back, first)
    lost = leaks[half:] + (returning * leaks[:half]).sum(axis=1)
    second = _visits(moves[half:, half:] + _times(back, across), lost)
    visits = np.empty_like(moves)
    visits[half:, half:] = second
    visits[half:, :half] = _times(second, returning)
    visits[:half, half:] = _times(across, second)
    visits[:half, :half] = first + _times(across, visits[half:, :half])
    return visits


def _times(left: Floats, right: Floats) -> Floats:
    """Unlike a BLAS, this wakes no threads, and adds in the same order on any number of cores."""
    product: Floats = np.einsum("ij,jk", left, right)
    return product


@inline_kernel
def _push(heap: Indices, size: int, column: int) -> None:
    while size and heap[(size - 1) // 2] > column:
        heap[size] = heap[(size - 1) // 2]
        size = (size - 1) // 2
    heap[size] = column


@inline_kernel
def _pop(heap: Indices, size: int) -> int:
    """Take the least column from a heap, which leaves `size` of them."""
    least, last, place = heap[0], heap[size], 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= last:
            break
        heap[place], place = heap[child], child
    heap[place] = last
    return int(least)


@kernel
def _factor(
    starts: Indices,
    columns: Indices,
    weights: Floats,
    least: float,
    least_leak: float,
    ends: Unsigned,
    kept_columns: Unsigned,
    kept_weights: Floats,
    scales: Floats,
) -> bool:
    """Eliminate row by row, and drop fill below `least`. False if the room runs out.

    The lower part of row r ends at `ends[2 * r + 1]`, and its upper part at `ends[2 * r + 2]`.
    """
    count, used = len(scales), 0
    row_weights, leaks = np.zeros(count), np.zeros(count)
    marks = np.full(count, -1, np.int64)  # 2 * row for fill, and 1 more for an entry of its own
    earlier, later = np.empty(count, np.int32), np.empty(count, np.int32)
    for row in range(count):
        if used + count > len(kept_columns):
            return False
        waiting = upper = 0
        leak, dropped = 1.0 if starts[row] == starts[row + 1] else least_leak, 0.0
        first, last, share, is_own = np.int64(starts[row]), np.int64(starts[row + 1]), 1.0, True
        while True:
            for entry in range(first, last):
                column = np.int64(columns[entry]) if is_own else np.int64(kept_columns[entry])
                if marks[column] < 2 * row:
                    marks[column], row_weights[column] = 2 * row + is_own, 0.0
                    if column < row:
                        _push(earlier, waiting, int(column))
                        waiting += 1
                    elif column > row:
                        later[upper] = column
                        upper += 1
                row_weights[column] += weights[entry] if is_own else share * kept_weights[entry]
            if not waiting:
                break
            waiting -= 1
            column = np.int64(_pop(earlier, waiting))
            first, last, share, is_own = np.int64(0), np.int64(0), row_weights[column], False
            if share >= least:
                first, last = np.int64(ends[2 * column + 1]), np.int64(ends[2 * column + 2])
                leak += share * leaks[column]
            elif marks[column] % 2:
                leak += share
            else:
                dropped += share
                continue
            kept_columns[used], kept_weights[used] = column, share
            used += 1
        ends[2 * row + 1], total, pivot = used, leak, 0.0
        for place in range(upper):
            total += row_weights[later[place]]
        for place in range(upper):
            column, weight = later[place], row_weights[later[place]]
            if weight >= least * total or marks[column] % 2:
                kept_columns[used], kept_weights[used] = column, weight
                used += 1
                pivot += weight
            else:
                dropped += weight
        leak += SHARE_LOST * dropped
        pivot = max(pivot + leak, SMALLEST_PIVOT)
        for entry in range(np.int64(ends[2 * row + 1]), used):
            kept_weights[entry] /= pivot
        ends[2 * row + 2], scales[row], leaks[row] = used, 1 / pivot, leak / pivot
    return True


@kernel
def _substitute(
    ends: Unsigned, columns: Unsigned, weights: Floats, scales: Floats, given: Floats
) -> Floats:
    values = np.empty(len(given))
    for row in range(len(given)):
        total = given[row]
        for entry in range(ends[2 * row], ends[2 * row + 1]):
            total += weights[entry] * values[columns[entry]]
        values[row] = total * scales[row]
    for row in range(len(given) - 1, -1, -1):
        total = values[row]
        for entry in range(ends[2 * row + 1], ends[2 * row + 2]):
            total += weights[entry] * values[columns[entry]]
        values[row] = total
    return values


def banded_work(moves: Moves) -> float:
    """At most how many operations complete factors take, in the present order of the rows."""
    reaches = moves.columns - owners_of(moves.starts)
    return moves.size * (1.0 + int(reaches.max(initial=0))) * (1.0 - int(reaches.min(initial=0)))


def rough_inverse(moves: Moves, least: float, least_leak: float) -> Operator:
    """Incomplete factors. They are exact where elimination makes no fill as small as `least`.

    Hubs go last. Else each row that leads back to one, as a restart does, would fill in with all
    that the hub leads to.
    """
    degrees = np.bincount(moves.columns, minlength=moves.size)[: len(moves.stays)]
    hubs = np.flatnonzero(~_is_ordinary(degrees))
    hubs = hubs[moves.starts[hubs + 1] > moves.starts[hubs]]
    if not len(hubs):
        return _inverse_in_order(moves, least, least_leak)
    order = np.append(np.delete(np.arange(moves.size), hubs), hubs)
    places, entries = np.argsort(order, kind="stable"), entries_of(moves.starts, order)
    reordered = replace(
        moves,
        starts=starts_of(np.diff(moves.starts)[order]),
        columns=places[moves.columns[entries]].astype(np.int32),
        weights=moves.weights[entries],
    )
    return partial(_permuted, _inverse_in_order(reordered, least, least_leak), order, places)


def _is_ordinary(degrees: np.ndarray) -> Flags:
    return degrees < max(FEWEST_LINKS_OF_A_HUB, 10 * float(degrees.mean()))


def _permuted(inverse: Operator, order: np.ndarray, places: np.ndarray, given: Floats) -> Floats:
    return inverse(given.take(order)).take(places)


def _inverse_in_order(moves: Moves, least: float, least_leak: float) -> Operator:
    ends, scales = np.zeros(2 * moves.size + 1, np.uint32), np.empty(moves.size)
    room = len(moves.columns) + 24 * moves.size  # memory that is never written costs nothing
    while True:
        factors = ends, np.empty(room, np.uint32), np.empty(room), scales
        if _factor(moves.starts, moves.columns, moves.weights, least, least_leak, *factors):
            return partial(_substitute, *factors)
        room *= 3


def sparse_inverse(moves: Moves) -> Operator | None:
    """SuperLU's complete factors, or None where they would take too long."""
    from scipy.sparse import csr_array, eye_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee
    from scipy.sparse.linalg import splu

    weights = csr_array((moves.weights, moves.columns, moves.starts), (moves.size,) * 2, copy=True)
    diagonal = (1 + LEAST_LEAK) * eye_array(moves.size, format="csr")
    links = diagonal + weights + weights.T
    kept = np.flatnonzero(_is_ordinary(np.diff(links.indptr)))
    links = links[kept][:, kept]
    places = np.argsort(reverse_cuthill_mckee(links, symmetric_mode=True))
    widths = places - np.minimum.reduceat(places[links.indices], links.indptr[:-1])
    if np.square(widths + float(moves.size - len(kept))).sum() > MOST_OPERATIONS:
        return None
    try:
        return interruptibly(lambda: splu((diagonal - weights).tocsc(), diag_pivot_thresh=0)).solve
    except (RuntimeError, MemoryError):
        return None
