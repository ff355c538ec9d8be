"""How often a policy uses each action, from the start."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.sparse.linalg import spsolve

from mdpspec.model.arrays import Flags, Floats, Indices
from mdpspec.model.model import Model
from mdpspec.solvers.restrict import restricted
from mdpspec.threads import interruptibly


def choice_frequencies(model: Model, choices: Indices) -> Floats:
    """The expected discounted number of uses, which may be infinite at discount 1.

    Under the average criterion, the long-run share of steps instead.
    """
    chain = restricted(model, choices)
    moves = sparse.vstack([_choice_rows(chain), node_rows(chain)], format="csr")
    starts = np.pad(model.start_probabilities, (0, chain.node_count))
    _, classes = connected_components(moves, connection="strong")
    recurrent = _recurrent(moves, classes) & (model.criterion.discount == 1)
    passes = _passes(moves, starts, ~recurrent)
    if model.criterion.average:
        arrivals = np.bincount(classes, (starts + passes @ moves) * recurrent)
        passes = arrivals[classes] * _shares(moves, classes, recurrent, model.state_count)
    else:
        passes[recurrent & _reached(moves, starts > 0)] = np.inf
    frequencies = np.zeros(model.choice_count)
    frequencies[choices[choices >= 0]] = passes[: model.state_count][choices >= 0]
    return frequencies.clip(0.0)


def node_rows(model: Model) -> sparse.csr_array:
    """The chance that each node leads to each state, and then to each node."""
    entries = model.outcome_probabilities, model.outcome_targets, model.outcome_starts
    shape = model.node_count, model.state_count + model.node_count
    rows = sparse.csr_array(entries, shape, copy=True)
    rows.sum_duplicates()  # `connected_components` never returns on a matrix that has any
    return rows


def _choice_rows(chain: Model) -> sparse.csr_array:
    weights = np.full(chain.choice_count, chain.criterion.discount)
    entries = weights, chain.state_count + chain.choice_nodes, chain.choice_starts
    return sparse.csr_array(entries, (chain.state_count, chain.state_count + chain.node_count))


def _recurrent(moves: sparse.csr_array, classes: Indices) -> Flags:
    """In a class that is never left. A terminal state, which leads nowhere, is in none."""
    sources, targets = (classes[ends] for ends in moves.nonzero())
    return np.isin(classes, np.setdiff1d(sources, sources[sources != targets]))


def _passes(moves: sparse.csr_array, arrivals: Floats, within: Flags) -> Floats:
    """How often what arrives passes each vertex, until it leaves those `within`."""
    passes = np.zeros(len(within))
    if within.any():
        system = sparse.eye_array(int(within.sum())) - moves[within][:, within].T
        passes[within] = interruptibly(lambda: spsolve(system.tocsc(), arrivals[within]))
    return passes


def _shares(moves: sparse.csr_array, classes: Indices, recurrent: Flags, states: int) -> Floats:
    """Each state's share of its class's steps: its passes between two visits to one of them."""
    anchors = np.zeros(len(classes), np.bool_)
    anchors[np.unique(classes, return_index=True)[1]] = True
    anchors &= recurrent
    passes = anchors + _passes(moves, anchors @ moves, recurrent & ~anchors)
    passes[states:] = 0.0
    totals = np.bincount(classes, passes)[classes]
    return np.divide(passes, totals, out=np.zeros(len(passes)), where=recurrent)


def _reached(moves: sparse.csr_array, starts: Flags) -> Flags:
    count = len(starts)
    rows = sparse.vstack([moves, sparse.csr_array(starts[None])], format="csr")
    rooted = sparse.hstack([rows, sparse.csr_array((count + 1, 1))], format="csr")
    order = breadth_first_order(rooted, count, return_predecessors=False)
    return np.isin(np.arange(count), order)
