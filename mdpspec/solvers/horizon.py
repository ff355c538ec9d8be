"""Backward induction over a finite horizon, with a bound on its rounding. See docs/proofs.md."""

from dataclasses import replace
from functools import partial

import numpy as np

from mdpspec import progress
from mdpspec.diagnostics import SpecError, counted
from mdpspec.kernels import borrowing_kernel, expect_work
from mdpspec.model.arrays import Flags, Floats, Indices, Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.answer import Answer, Estimate
from mdpspec.solvers.lookahead import Lookahead, look_ahead
from mdpspec.solvers.nodes import Nodes, outcome_indices
from mdpspec.solvers.rounding import ROUNDOFF, UNDERFLOW, require_in_range, widened
from mdpspec.solvers.slices import in_slices, unsigned
from mdpspec.solvers.ties import TIE_WIDTH

MOST_OUTCOMES_OF_A_SHORT_STEP = 20_000
OUTCOMES_A_BATCH = 10_000_000
COST_OF_A_STEP = 100  # apart from its outcomes
ONE = np.uint64(1)  # keeps sums of indices unsigned

# What every step needs; `_step_back` names them.
Terms = tuple[Unsigned, Unsigned, Floats, Floats, float, float, float, bool]
Outcomes = tuple[Unsigned, Unsigned, Floats]  # starts, targets and probabilities


@borrowing_kernel
def _step_back(
    terms: Terms,
    outcomes: Outcomes,
    later: Floats,
    node_sizes: Floats,
    offsets: Indices,
    values: Floats,
    first: int,
    last: int,
) -> tuple[float, float]:
    """Fill in `values`, and `offsets` if choosing. Returns the most by which a value may be above
    the exact one of its choice, and the most by which it may be below that of the best.

    `later` holds the mean of each node. Without `node_sizes` it holds the states' values instead:
    the model is flat, and averaging here spares a pass over memory.
    """
    outcome_starts, targets, probabilities = outcomes
    starts, nodes, rewards, reward_sizes, discount, rounding, widest, choosing = terms
    above = below = 0.0
    for state in range(np.uint32(first), np.uint32(last)):
        begin, end = np.uint64(starts[state]), np.uint64(starts[state + ONE])
        if begin == end:
            continue
        taken = begin if choosing else begin + np.uint64(offsets[state])
        best, best_size, ceiling = -np.inf, 0.0, -np.inf
        for choice in range(taken, end if choosing else taken + ONE):
            if len(node_sizes):
                mean, size = later[nodes[choice]], abs(node_sizes[nodes[choice]])
            else:
                mean = size = 0.0
                outcome = np.uint64(outcome_starts[choice])
                while outcome < outcome_starts[choice + ONE]:  # a `for` is unrolled, at a loss
                    term = probabilities[outcome] * later[targets[outcome]]
                    mean, size, outcome = mean + term, size + abs(term), outcome + ONE
            value = rewards[choice] + discount * mean
            size = abs(reward_sizes[choice]) + discount * size
            ceiling = max(ceiling, value + rounding * size)
            if value > best:
                larger = max(size, best_size)
                width = min(TIE_WIDTH * larger, max(widest, rounding * larger))
                if value - best > width + UNDERFLOW:
                    taken, best, best_size = np.uint64(choice), value, size
        values[state], offsets[state] = best, taken - begin
        above, below = max(above, rounding * best_size), max(below, ceiling - best)
    return above, below


@borrowing_kernel
def _steps_back(
    terms: Terms,
    outcomes: Outcomes,
    values: Floats,
    sizes: Floats,
    offsets: Indices,
    errors: Floats,
) -> None:
    """A step for each row of `offsets`, the last first: a small model's are too short to call."""
    count, (outcome_starts, targets, probabilities) = offsets.shape[1], outcomes
    for step in range(len(offsets) - 1, -1, -1):
        for state in range(count):
            sizes[state] = abs(values[state])
        for node in range(len(outcome_starts) - 2, -1, -1):
            mean = size = 0.0
            for outcome in range(outcome_starts[node], outcome_starts[node + 1]):
                mean += probabilities[outcome] * values[targets[outcome]]
                size += probabilities[outcome] * sizes[targets[outcome]]
            values[count + node], sizes[count + node] = mean, size
        means, mean_sizes = values[count:], sizes[count:]
        found = _step_back(terms, outcomes, means, mean_sizes, offsets[step], values, 0, count)
        errors[step, 0], errors[step, 1] = found


class _Induction:
    """The values with some steps left, and how far they may be from the exact ones."""

    def __init__(self, model: Model, steps: int, tolerance: float, choosing: bool) -> None:
        count, discount = model.state_count, float(model.criterion.discount)
        self.model, self.choosing = model, choosing
        self.errors = np.zeros(2)  # above what the schedule earns, and below the best
        self.widest = tolerance / 4 * max(1 / steps, 1 - discount)
        self._nodes = Nodes(model)
        self._work = (
            model.outcome_starts[model.choice_starts] if model.is_flat else model.choice_starts
        )
        self._values, self._sizes = np.empty((2, count + model.node_count))
        self.values = self._values[:count]
        self.values[:] = model.final_values
        rewards = look_ahead(model, np.zeros(count))
        self._outcomes: Outcomes = (*outcome_indices(model)[1:], model.outcome_probabilities)
        self._terms: Terms = (
            unsigned(model.choice_starts),
            unsigned(model.choice_nodes),
            rewards.choice_values,
            rewards.sizes if len(model.outcome_rewards) else rewards.choice_values,
            discount,
            rewards.rounding + 2 * ROUNDOFF,
            self.widest,
            choosing,
        )

    def take(self, rows: Unsigned) -> None:
        """Step back through these rows of the schedule, and fill them in if choosing."""
        model, offsets, errors = self.model, rows.astype(np.int32), np.empty((len(rows), 2))
        if model.stored_outcomes <= MOST_OUTCOMES_OF_A_SHORT_STEP:
            _steps_back(self._terms, self._outcomes, self._values, self._sizes, offsets, errors)
        else:
            for step in reversed(range(len(rows))):
                errors[step] = self._step(offsets[step])
        if self.choosing:
            rows[:] = offsets
        weights = model.criterion.discount ** np.arange(len(rows) + 1.0)
        self.errors = (weights[:, None] * (np.vstack([errors, self.errors]))).sum(0)
        self.errors += len(rows) * UNDERFLOW
        require_in_range(self.values)

    def _step(self, offsets: Indices) -> Floats:
        model = self.model
        later = (self.values.copy(), np.zeros(0)) if model.is_flat else self._node_means()
        step_back = partial(_step_back, self._terms, self._outcomes, *later, offsets, self.values)
        errors: Floats = np.max(in_slices(step_back, self._work, 0, model.state_count), axis=0)
        return errors

    def _node_means(self) -> tuple[Floats, Floats]:
        count, sizes = len(self.values), self._values
        self._nodes.average(self._values)
        if self.values.min() < 0 < self.values.max():  # only then can a mean cancel
            sizes = self._sizes
            np.abs(self.values, out=sizes[:count])
            self._nodes.average(sizes)
        return self._values[count:], sizes[count:]


def optimize(model: Model, method: str, tolerance: float, guess: Estimate | None = None) -> Answer:
    """Value iteration from the last step is backward induction, and so is improving a policy from
    the last step back. It takes as long from any start, so it has no use for `guess`.
    """
    return _induct(model, _empty_schedule(model), tolerance, choosing=True)


def follow(model: Model, schedule: Unsigned, tolerance: float) -> Answer:
    """The values that a given schedule earns. `error_bound` is against those."""
    return replace(_induct(model, schedule, tolerance, choosing=False), loss_bound=None)


def _empty_schedule(model: Model) -> Unsigned:
    steps, count = model.criterion.horizon or 1, model.state_count
    kind = np.min_scalar_type(max(int(np.diff(model.choice_starts).max()) - 1, 0))
    size = steps * count * kind.itemsize
    if size > model.limits.schedule:
        cause = (
            f"An action for each of {counted(count, 'state')} at each of "
            f"{counted(steps, 'step')} takes {size:,} bytes."
        )
        raise SpecError([model.limits.refusal("schedule", cause)], model.source)
    return np.zeros((steps, count), kind)


def _induct(model: Model, schedule: Unsigned, tolerance: float, choosing: bool) -> Answer:
    steps = len(schedule)
    expect_work(steps * model.stored_outcomes)
    batch = OUTCOMES_A_BATCH // (model.stored_outcomes + model.state_count + COST_OF_A_STEP) + 1
    induction = _Induction(model, steps, tolerance, choosing)
    for last in range(steps, 1, -batch):
        if last < steps:
            progress.report(f"Backward induction: step {steps - last:,} of {steps:,}")
        induction.take(schedule[max(last - batch, 1) : last])
    lookahead = look_ahead(model, induction.values)
    induction.take(schedule[:1])
    return _conclude(induction, lookahead, schedule, tolerance)


def _conclude(
    induction: _Induction, lookahead: Lookahead, schedule: Unsigned, tolerance: float
) -> Answer:
    model, values = induction.model, induction.values.copy()
    firsts, offsets = model.choice_starts[:-1], schedule[0].astype(np.int32)
    choices = np.where(model.is_terminal, -1, firsts + offsets)
    lookahead.choice_values[choices[choices >= 0]] = values[choices >= 0]
    slack = 1 + 8 * ROUNDOFF * len(schedule)  # for the rounding of the bounds themselves
    error = float(induction.errors.max()) * slack
    loss = float(induction.errors.sum()) * slack
    bound = loss if induction.choosing else error
    return Answer(
        choices=choices,
        state_values=values,
        choice_values=lookahead.choice_values,
        schedule=schedule,
        tied=_tied(model, lookahead, choices, induction.widest),
        error_bound=error,
        loss_bound=loss,
        tolerance=tolerance if bound <= tolerance else widened(bound),
        work={"iterations": len(schedule)},
    )


def _tied(model: Model, lookahead: Lookahead, choices: Indices, widest: float) -> Flags:
    """The choices that equal the one taken, by the measure of `_step_back`."""
    taken = choices[model.choice_states]
    sizes = np.maximum(lookahead.sizes, lookahead.sizes[taken])
    widths = np.minimum(TIE_WIDTH * sizes, np.maximum(widest, lookahead.rounding * sizes))
    gaps = np.abs(lookahead.choice_values - lookahead.choice_values[taken])
    return np.less_equal(gaps, widths + UNDERFLOW)
