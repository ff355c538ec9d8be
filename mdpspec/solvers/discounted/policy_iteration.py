"""Policy iteration, plain and tuned. Each goes on until a backup moves no value by more than
`accuracy`, or until rounding or the limit on work stops it.
"""

import math

import numpy as np

from mdpspec.model.arrays import Floats
from mdpspec.solvers.discounted.search import BOTH_WAYS, Search
from mdpspec.solvers.linear import MOST_STEPS
from mdpspec.solvers.rearrange import is_scattered
from mdpspec.solvers.rounding import largest

MOST_STALLS = 4
SLOWEST_PROGRESS = 0.3  # what an iteration may leave of the residual before sweeps take over
REDUCTION = 0.02  # of the residual, in evaluating a policy that is still changing
REDUCTION_WITH_LAYERS = 0.1  # where a step visits most nodes, and so a backup costs little more
SETTLED_SHARE = 0.005  # of the states, whose choices still change
SWEEPS_OF_A_LEANING_POLICY = 20
ITERATIONS_BETWEEN_LOOKS_BACK = 6
MOST_OUTCOMES_A_SPARSE_STATE = 100
SLOW_ITERATIONS_OF_A_DENSE_MODEL = 10  # before sweeps, which cost it more than they usually save
SLOW_ITERATIONS_OF_A_SCATTERED_MODEL = 8  # it most likely mixes fast, and is done by then
SLOW_ITERATIONS_BEFORE_RENUMBERING = 16
OUTCOMES_A_SLOW_ITERATION = 100_000  # a huge model waits longer, as the copy takes much memory
NOISE_OF_AN_EVALUATION = 16  # times that of a backup
FIRST_PATIENCE = 40  # steps of one evaluation
PATIENCE_WITH_A_FINAL_POLICY = 4


def policy_iteration(search: Search, accuracy: float) -> None:
    """Howard's method: evaluate the policy in full, then improve it by one backup."""
    headway = _Headway()
    while not search.is_exhausted and headway.stalls < MOST_STALLS:
        search.evaluate(accuracy / 2)
        residual = largest(search.improve())
        if not search.changed or residual <= search.reachable(accuracy):
            return
        headway.record(search.values, residual)


def exact(search: Search, accuracy: float) -> None:
    """Policy iteration that evaluates only as far as the policy deserves, and that improves by
    sweeps once backups prove slow, as they do where values have far to travel.
    """
    headway, pace = _Headway(), _Pace(search)
    model, residual, was_evaluated = search.model, math.inf, False
    has_one_policy = model.choice_count == np.count_nonzero(search.choices >= 0)
    directions = pace.first_directions()
    while not search.is_exhausted and headway.stalls < (2 if was_evaluated else 4) * MOST_STALLS:
        last_residual, residual = residual, largest(search.improve(*directions))
        is_noise = not search.changed or residual <= NOISE_OF_AN_EVALUATION * search.reachable(0.0)
        if (was_evaluated and is_noise) or residual <= search.reachable(accuracy):
            return
        headway.record(search.values, residual)
        is_slow = residual > SLOWEST_PROGRESS * last_residual
        if is_slow:
            pace.note_slow_iteration()
        is_settled = not search.changed and (has_one_policy or last_residual < math.inf)
        is_near = residual * REDUCTION <= search.reachable(accuracy)
        if is_settled or is_near or headway.stalls >= MOST_STALLS:
            was_evaluated = pace.evaluate(accuracy, 0.0, PATIENCE_WITH_A_FINAL_POLICY)
            if was_evaluated and is_settled and accuracy > search.reachable(0.0):
                return  # the check will back up once more in any case
            directions = BOTH_WAYS if is_slow and not directions else ()
        else:
            was_evaluated, directions = False, pace.evaluate_roughly(accuracy)


class _Pace:
    """Watches how fast a search goes, and changes its means where it is slow."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._patience = FIRST_PATIENCE
        self._slow_iterations = 0
        self._is_sweeping = False
        self._is_sparse = (
            search.model.stored_outcomes <= MOST_OUTCOMES_A_SPARSE_STATE * search.model.state_count
        )

    def first_directions(self) -> tuple[bool, ...]:
        """Where episodes end, the news of it has to travel."""
        if self._is_sparse and self._search.model.is_terminal.any():
            self._is_sweeping = self._can_sweep() and not is_scattered(self._search.model)
        return BOTH_WAYS if self._is_sweeping and not self._search.iterations else ()

    def note_slow_iteration(self) -> None:
        self._slow_iterations += 1
        count, outcomes = self._slow_iterations, self._search.model.stored_outcomes
        if count == 1 and self._is_sparse:
            self._is_sweeping = self._can_sweep() and not is_scattered(self._search.model)
        if count == SLOW_ITERATIONS_OF_A_SCATTERED_MODEL and self._is_sparse:
            self._is_sweeping = self._can_sweep()
            self._gather()
        if count == SLOW_ITERATIONS_OF_A_DENSE_MODEL and not self._is_sparse:
            self._is_sweeping = self._can_sweep()
        due = max(SLOW_ITERATIONS_BEFORE_RENUMBERING, outcomes / OUTCOMES_A_SLOW_ITERATION)
        if self._is_sweeping and count >= due:
            self._search.renumber()

    def evaluate(self, accuracy: float, reduction: float, patience: int = 1) -> bool:
        is_met = self._search.evaluate(accuracy / 2, reduction, patience * self._patience)
        if not is_met:
            if self._patience == FIRST_PATIENCE:
                self._gather()
            self._patience = min(2 * self._patience, MOST_STEPS)
        return is_met

    def evaluate_roughly(self, accuracy: float) -> tuple[bool, ...]:
        """Evaluate a policy that is still changing, and say in which directions to improve it."""
        search = self._search
        if not self._is_sweeping:
            is_layered = len(search.model.layer_starts) > 2
            self.evaluate(accuracy, REDUCTION_WITH_LAYERS if is_layered else REDUCTION)
            return ()
        search.chain.follow(search.choices)
        directions = search.chain.leaning()
        if len(directions) == 1 and search.changed > SETTLED_SHARE * len(search.values):
            search.sweep_policy(SWEEPS_OF_A_LEANING_POLICY, *directions)
        elif not self.evaluate(accuracy, REDUCTION):
            return BOTH_WAYS
        return directions if search.iterations % ITERATIONS_BETWEEN_LOOKS_BACK else BOTH_WAYS

    def _can_sweep(self) -> bool:
        self._search.merge_layers()
        return not self._search.backup.reads_means

    def _gather(self) -> None:
        if self._is_sparse and self._can_sweep() and is_scattered(self._search.model):
            self._search.renumber()


class _Headway:
    """Tells when iterations have stopped helping: values no higher, and residuals no lower."""

    def __init__(self) -> None:
        self.stalls = 0
        self._highest, self._last, self._least = -np.inf, -np.inf, np.inf

    def record(self, values: Floats, residual: float) -> None:
        total = float(values.sum())
        if total > self._highest or residual < self._least:
            self.stalls = 0
        elif total <= self._last:  # a rough evaluation may have overshot, so any rise is excused
            self.stalls += 1
        self._last = total
        self._highest, self._least = max(self._highest, total), min(self._least, residual)
