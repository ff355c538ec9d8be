"""Multiplying shared chance nodes out, for exports and for people. Solvers never do."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdpspec import progress
from mdpspec.diagnostics import SpecError
from mdpspec.kernels import expect_work, kernel
from mdpspec.model.arrays import Floats, Indices, entries_of, starts_of
from mdpspec.model.model import Model

SIZE_SAMPLE = 64
SMALLEST_CHANCE = 5e-324


class Outcome(NamedTuple):
    state: int
    probability: float
    reward: float


class _Rows(NamedTuple):
    starts: Indices
    targets: Indices
    probabilities: Floats
    rewards: Floats


def outcomes_of(model: Model, choice: int) -> list[Outcome]:
    """Where a choice leads, each outcome with the whole reward of the step.

    Where a step draws several times, the ways to one state are one outcome, with their mean reward.
    """
    rows = _rows_of(model, model.choice_nodes[choice : choice + 1])
    later = rows.rewards if len(rows.rewards) else np.zeros(len(rows.targets))
    rewards = model.choice_rewards[choice] + later
    return list(map(Outcome, rows.targets.tolist(), rows.probabilities.tolist(), rewards.tolist()))


def flatten(model: Model, limit: str = "outcomes") -> Model:
    """The same process with a chance node for each choice, as `outcomes_of` describes them.

    Refuses, with the size, a result that has more outcomes than the named limit allows.
    """
    if model.is_flat:
        _refuse_above(model, limit, len(model.outcome_targets))
        return model
    if len(model.layer_starts) > 2:
        sample = model.choice_nodes[:: max(1, model.choice_count // SIZE_SAMPLE)]
        mean_width = np.diff(_rows_of(model, sample).starts).mean()
        _refuse_above(model, limit, int(mean_width * model.choice_count), "about ")
    roots, root_of_choice = np.unique(model.choice_nodes, return_inverse=True)
    shared = _rows_of(model, roots)
    _refuse_above(model, limit, int(np.diff(shared.starts)[root_of_choice].sum(dtype=np.int64)))
    rows = _picked(shared, root_of_choice)
    return replace(
        model,
        choice_nodes=np.arange(model.choice_count, dtype=np.int32),
        outcome_starts=rows.starts,
        outcome_targets=rows.targets,
        outcome_probabilities=rows.probabilities,
        outcome_rewards=rows.rewards,
        layer_starts=np.array([0, model.choice_count], np.int32),
    )


def _refuse_above(model: Model, limit: str, size: int, roughly: str = "") -> None:
    if size > getattr(model.limits, limit):
        cause = f"Written out in full, the model has {roughly}{size:,} edges."
        raise SpecError([model.limits.refusal(limit, cause)], model.source)


def _picked(rows: _Rows, picks: NDArray[np.integer]) -> _Rows:
    entries = entries_of(rows.starts, picks)
    return _Rows(
        starts_of(rows.starts[picks + 1] - rows.starts[picks]),
        rows.targets[entries],
        rows.probabilities[entries],
        rows.rewards[entries] if len(rows.rewards) else rows.rewards,
    )


def _rows_of(model: Model, roots: Indices) -> _Rows:
    """The states that each of these nodes ends in."""
    nodes = _Rows(
        model.outcome_starts,
        model.outcome_targets,
        model.outcome_probabilities,
        model.outcome_rewards,
    )
    if len(model.layer_starts) <= 2 or not len(roots):
        return _picked(nodes, roots)
    size = model.state_count + model.node_count
    mass, paid, met = np.zeros(size), np.zeros(size), np.empty(size, np.int32)
    expect_work(len(roots) * len(nodes.targets))
    lengths, parts = [], []
    for done, root in enumerate(roots.tolist()):
        if done % 1000 == 999:
            progress.report(f"Flattening: {done / len(roots):.0%}")
        reached = met[: _pour(root, *nodes, model.layer_starts, mass, paid, met)]
        states = np.sort(reached[reached < model.state_count])
        lengths.append(len(states))
        parts.append((states, mass[states], paid[states]))
        mass[reached] = paid[reached] = 0.0
    targets, probabilities, earned = map(np.concatenate, zip(*parts, strict=True))
    rewards = earned / probabilities if len(nodes.rewards) else nodes.rewards
    return _Rows(starts_of(np.array(lengths)), targets, probabilities, rewards)


@kernel
def _pour(
    root: int,
    starts: Indices,
    targets: Indices,
    probabilities: Floats,
    rewards: Floats,
    layer_starts: Indices,
    mass: Floats,
    paid: Floats,
    met: Indices,
) -> int:
    """Let probability run down from `root`, and count what it meets, which `met` lists.

    `mass` gets the chance of passing each target, and `paid` that times the mean reward so far.
    """
    state_count = len(mass) - (len(starts) - 1)
    met[0], count = state_count + root, 1
    mass[met[0]] = 1.0
    for layer in range(len(layer_starts) - 1):
        for rank in range(count):
            here = met[rank]
            node = here - state_count
            if not layer_starts[layer] <= node < layer_starts[layer + 1]:
                continue
            for outcome in range(starts[node], starts[node + 1]):
                target, chance = targets[outcome], probabilities[outcome]
                if mass[target] == 0.0:
                    met[count] = target
                    count += 1
                reward = rewards[outcome] if len(rewards) else 0.0
                mass[target] += max(chance * mass[here], SMALLEST_CHANCE)
                paid[target] += chance * (paid[here] + reward * mass[here])
    return count
