"""Merge each end component into its first state, which may leave it by any exit, or stay."""

from dataclasses import dataclass, replace

import numpy as np

from mdpspec.model.arrays import Floats, Indices, starts_of
from mdpspec.model.model import Model
from mdpspec.solvers.graphs.ends import Components
from mdpspec.solvers.rounding import ROUNDOFF
from mdpspec.solvers.undiscounted.process import Process


@dataclass(frozen=True, eq=False)
class Loops:
    """End components in which a move earns the potential that it loses, so no tour earns more."""

    ends: Components
    potentials: Floats  # of each state; 0 outside the components
    drifts: Floats  # how far a difference of potentials may be off, in each component


@dataclass(frozen=True, eq=False)
class Merged:
    """The states keep their numbers. With any component there is one more, where staying leads."""

    process: Process
    sources: Indices  # the choice that each was before; -1 for a new one
    stays: Indices  # each component's choice to stay


def merged(process: Process, loops: Loops, prizes: Floats, prize_errors: Floats) -> Merged:
    """Staying in a component earns its prize, plus the potential of the state where one starts."""
    model, ends = process.model, loops.ends
    if not ends.count:
        return Merged(process, np.arange(model.choice_count, dtype=np.int32), ends.firsts)
    heads = np.arange(model.state_count, dtype=np.int32)
    heads[ends.members] = ends.firsts[ends.labels[ends.members]]
    heights = loops.potentials - loops.potentials[heads]
    slips = ends.spread(loops.drifts) * (heads != np.arange(len(heads)))
    slips += 2 * ROUNDOFF * np.abs(heights)

    exits = np.flatnonzero(~ends.inside)
    leavers = model.choice_states[exits]
    followers = np.flatnonzero(heads != np.arange(len(heads)))
    exit_rewards = process.rewards[exits] - heights[leavers]
    exit_errors = slips[leavers] + 2 * ROUNDOFF * np.abs(exit_rewards) * (heights[leavers] != 0)
    stay_rewards = prizes + loops.potentials[ends.firsts]
    stay_errors = prize_errors + 2 * ROUNDOFF * np.abs(stay_rewards)
    new_nodes = model.node_count + np.append(ends.labels[followers], [ends.count] * ends.count)

    owners = np.concatenate([heads[leavers], followers, ends.firsts])
    order = np.argsort(owners, kind="stable")
    sources = np.append(exits, np.full(len(new_nodes), -1))[order].astype(np.int32)
    smaller = replace(
        _with_sure_nodes(model, np.append(ends.firsts, np.int32(model.state_count))),
        choice_starts=starts_of(np.bincount(owners, minlength=model.state_count + 1)),
        choice_actions=np.zeros(len(order), np.int32),
        choice_rewards=np.concatenate([exit_rewards, heights[followers], stay_rewards])[order],
        choice_nodes=np.append(model.choice_nodes[exits], new_nodes)[order].astype(np.int32),
        terminal_values=np.append(model.terminal_values, 0.0),
    )
    errors = np.concatenate([process.errors[exits] + exit_errors, slips[followers], stay_errors])
    return Merged(
        Process(smaller, errors[order], process.original(sources), process.grade),
        sources,
        smaller.choice_starts[ends.firsts + 1] - 1,
    )


def _with_sure_nodes(model: Model, targets: Indices) -> Model:
    """Room for one more state, and a new last node that leads to each of `targets`."""
    added = np.arange(1, len(targets) + 1, dtype=np.int32)
    moved = model.outcome_targets + (model.outcome_targets >= model.state_count)
    return replace(
        model,
        outcome_starts=np.append(model.outcome_starts, len(moved) + added),
        outcome_targets=np.append(moved, targets),
        outcome_probabilities=np.append(model.outcome_probabilities, np.ones(len(targets))),
        layer_starts=np.append(model.layer_starts[:-1], model.node_count + added[-1]),
    )
