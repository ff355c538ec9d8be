"""Where episodes spend their time, which decides what to show of a large model."""

import numpy as np

from mdpspec.model.arrays import Floats, Indices, entries_of
from mdpspec.model.model import Model
from mdpspec.pictures.captions import model_of
from mdpspec.pictures.choices import choices_at, drawn_weights
from mdpspec.policy.solution import Solution

MOST_STEPS = 300
MOST_FOLLOWED = 5_000
MOST_WORK = 2_000_000
# Of states visited equally often the earliest rank first, so that those shown hang together.
FADE = 1 - 1e-9
TRACE = 1e-3  # the weight of actions that the policy does not take


def visits(subject: Model | Solution) -> Floats:
    """The expected visits to each state early in an episode; a model's actions are all alike.

    This only ranks states, so it follows the likeliest of them, within a budget of work.
    Sampling episodes would be noisy, and would compile kernels for the sake of a picture.
    """
    model = model_of(subject)
    total = np.zeros(model.state_count)
    states = np.flatnonzero(model.start_probabilities).astype(np.int32)
    mass = model.start_probabilities[states]
    work = 0
    for step in range(min(model.criterion.horizon or MOST_STEPS, MOST_STEPS)):
        total[states] += mass * FADE**step
        kept = np.argsort(-mass, kind="stable")[:MOST_FOLLOWED]
        kept = kept[~model.is_terminal[states[kept]]]
        if not len(kept) or work > MOST_WORK:
            break
        choices, mass = _taken(subject, states[kept], mass[kept], step)
        states, mass, spent = _arrivals(model, choices, mass)
        work += spent
    return total


def most_visited(subject: Model | Solution, count: int) -> list[int]:
    """Up to `count` states, the busiest first, led by the start if there is only one."""
    weights = visits(subject)
    weights[model_of(subject).start_probabilities == 1] = np.inf
    reached = np.flatnonzero(weights)
    ranked: list[int] = reached[np.argsort(-weights[reached], kind="stable")[:count]].tolist()
    return ranked


def nearest(subject: Model | Solution, centre: int, depth: int, count: int) -> list[int]:
    """Up to `count` states that some actions reach in so many steps.

    The nearest come first, and among those the likeliest under the policy.
    """
    model, found = model_of(subject), [centre]
    ring, mass = np.array([centre], np.int32), np.ones(1)
    for _ in range(depth):
        acts = ~model.is_terminal[ring]
        if len(found) >= count or not acts.any():
            break
        taken, shares = _taken(subject, ring[acts], mass[acts], 0)
        offered, traces = _taken(model, ring[acts], mass[acts] * TRACE, 0)
        ring, mass, _work = _arrivals(model, np.append(taken, offered), np.append(shares, traces))
        order = np.argsort(-mass, kind="stable")
        order = order[~np.isin(ring[order], found)][: count - len(found)]
        ring, mass = ring[order], mass[order] / mass.max()
        found += ring.tolist()
    return found


def _taken(
    subject: Model | Solution, states: Indices, mass: Floats, step: int
) -> tuple[Indices, Floats]:
    model, weights = model_of(subject), drawn_weights(subject)
    if isinstance(subject, Solution) and weights is None:
        return choices_at(subject, states, step), mass
    choices = entries_of(model.choice_starts, states)
    offered = model.choice_starts[states + 1] - model.choice_starts[states]
    shares = 1 / np.repeat(offered, offered) if weights is None else weights[choices]
    return choices[shares > 0], (np.repeat(mass, offered) * shares)[shares > 0]


def _arrivals(model: Model, choices: Indices, mass: Floats) -> tuple[Indices, Floats, int]:
    """Pour the mass through the chance nodes: the states reached, their mass, and the work."""
    places, work = model.choice_nodes[choices] + model.state_count, 0
    while True:
        places, merged = np.unique(places, return_inverse=True)
        mass = np.bincount(merged, mass).astype(np.float64)
        arrived = int(np.searchsorted(places, model.state_count))
        if arrived == len(places):
            return places, mass, work
        nodes = places[arrived:] - model.state_count
        outcomes = entries_of(model.outcome_starts, nodes)
        widths = model.outcome_starts[nodes + 1] - model.outcome_starts[nodes]
        poured = np.repeat(mass[arrived:], widths) * model.outcome_probabilities[outcomes]
        places = np.concatenate([places[:arrived], model.outcome_targets[outcomes]])
        mass = np.concatenate([mass[:arrived], poured])
        work += len(places)


def marked_starts(model: Model) -> np.ndarray:
    """The start states; none if any state may be one, when marks would say nothing."""
    chances = model.start_probabilities[~model.is_terminal]
    if len(chances) > 1 and chances.min() == chances.max() > 0:
        return np.zeros(0, np.int64)
    return np.flatnonzero(model.start_probabilities)
