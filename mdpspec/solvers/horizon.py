"""Backward induction over a finite horizon, with a bound on its rounding. See docs/proofs.md."""

from dataclasses import replace
from functools import partial

import numpy as np

from mdpspec import progress
from mdpspec.diagnostics import SpecError, counted
from mdpspec.kernels import expect_work, kernel
from mdpspec.model.arrays import Flags, Floats, Indices, Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.answer import Answer, Estimate
from mdpspec.solvers.lookahead import Lookahead, look_ahead
from mdpspec.solvers.nodes import Nodes
from mdpspec.solvers.rounding import ROUNDOFF, UNDERFLOW, require_in_range, widened
from mdpspec.solvers.slices import in_slices, unsigned
from mdpspec.solvers.ties import TIE_WIDTH

OUTCOMES_BETWEEN_REPORTS = 10_000_000
COST_OF_A_STEP = 10_000  # apart from its outcomes


@kernel
def _step_back(
    starts: Unsigned,
    nodes: Unsigned,
    rewards: Floats,
    reward_sizes: Floats,
    discount: float,
    rounding: float,
    widest: float,
    choosing: bool,
    node_values: Floats,
    node_sizes: Floats,
    offsets: Indices,
    values: Floats,
    first: int,
    last: int,
) -> tuple[float, float]:
    """Fill in `values`, and `offsets` if choosing. Returns the most by which a value may be above
    the exact one of its choice, and the most by which it may be below that of the best.
    """
    above = below = 0.0
    for state in range(np.uint32(first), np.uint32(last)):
        if starts[state] == starts[state + 1]:
            continue
        taken = starts[state] if choosing else np.uint32(starts[state] + offsets[state])
        best, best_size, ceiling = -np.inf, 0.0, -np.inf
        for choice in range(taken, starts[state + 1] if choosing else np.uint32(taken + 1)):
            value = rewards[choice] + discount * node_values[nodes[choice]]
            size = reward_sizes[choice] + discount * abs(node_sizes[nodes[choice]])
            ceiling = max(ceiling, value + rounding * size)
            if value > best:
                larger = max(size, best_size)
                width = min(TIE_WIDTH * larger, max(widest, rounding * larger))
                if value - best > width + UNDERFLOW:
                    taken, best, best_size = choice, value, size
        values[state], offsets[state] = best, taken - starts[state]
        above, below = max(above, rounding * best_size), max(below, ceiling - best)
    return above, below


class _Induction:
    """The values with some steps left, and how far they may be from the exact ones."""

    def __init__(self, model: Model, steps: int, tolerance: float, choosing: bool) -> None:
        count, discount = model.state_count, float(model.criterion.discount)
        self.model, self.choosing = model, choosing
        self.above = 0.0  # what the schedule earns
        self.below = 0.0  # the best
        self.offsets = np.zeros(count, np.int32)  # of each state's choice from its first
        self.widest = tolerance / 4 * max(1 / steps, 1 - discount)
        self._nodes = Nodes(model)
        self._values, self._sizes = np.empty((2, count + model.node_count))
        self.values = self._values[:count]
        self.values[:] = model.final_values
        rewards = look_ahead(model, np.zeros(count))
        self._step_back = partial(
            _step_back,
            *(unsigned(model.choice_starts), unsigned(model.choice_nodes)),
            *(rewards.choice_values, rewards.sizes, discount, rewards.rounding + 2 * ROUNDOFF),
            *(self.widest, choosing, self._values[count:]),
        )

    def step(self) -> None:
        count, sizes = len(self.values), self._values
        self._nodes.average(self._values)
        if self.values.min() < 0 < self.values.max():  # only then can a mean cancel
            sizes = self._sizes
            np.abs(self.values, out=sizes[:count])
            self._nodes.average(sizes)
        step_back = partial(self._step_back, sizes[count:], self.offsets, self.values)
        errors = in_slices(step_back, self.model.choice_starts, 0, count)
        above, below = map(max, zip(*errors, strict=True))
        self.above = self.model.criterion.discount * self.above + above + UNDERFLOW
        self.below = self.model.criterion.discount * self.below + below + UNDERFLOW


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
    between_reports = OUTCOMES_BETWEEN_REPORTS // (model.stored_outcomes + COST_OF_A_STEP) + 1
    induction = _Induction(model, steps, tolerance, choosing)
    for step in reversed(range(steps)):
        if step == 0:
            require_in_range(induction.values)
            lookahead = look_ahead(model, induction.values)
        if not choosing:
            induction.offsets[:] = schedule[step]
        induction.step()
        if choosing:
            schedule[step] = induction.offsets
        if (steps - step) % between_reports == 0:
            require_in_range(induction.values)
            progress.report(f"Backward induction: step {steps - step:,} of {steps:,}")
    return _conclude(induction, lookahead, schedule, tolerance)


def _conclude(
    induction: _Induction, lookahead: Lookahead, schedule: Unsigned, tolerance: float
) -> Answer:
    model, values = induction.model, induction.values.copy()
    require_in_range(values)
    choices = np.where(model.is_terminal, -1, model.choice_starts[:-1] + induction.offsets)
    lookahead.choice_values[choices[choices >= 0]] = values[choices >= 0]
    slack = 1 + 4 * ROUNDOFF * len(schedule)  # for the rounding of the bounds themselves
    error = max(induction.above, induction.below) * slack
    loss = (induction.above + induction.below) * slack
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
