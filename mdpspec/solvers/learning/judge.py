"""The truth about a learner's checkpoints, from the exact solution that it never sees."""

from collections.abc import Iterable

import numpy as np

from mdpspec.model.arrays import Floats
from mdpspec.model.model import Model
from mdpspec.policy.regret import gaps
from mdpspec.solvers.answer import Answer
from mdpspec.solvers.evaluate import ERRORS_IN_A_LOSS, policy_values, shortfall
from mdpspec.solvers.learning.checkpoint import Checkpoint, progressing
from mdpspec.solvers.optimize import optimize

Record = dict[str, float | None]
ROUNDING = 1e-12


class Judge:
    def __init__(self, model: Model, tolerance: float) -> None:
        self.model = model
        self._sharper = tolerance / ERRORS_IN_A_LOSS
        self.best = optimize(model, tolerance=self._sharper)

    def follow(self, run: Iterable[Checkpoint]) -> tuple[Checkpoint, Answer, tuple[Record, ...]]:
        """The last checkpoint of a run, that with its bounds, and a record of each."""
        history, last, own = [], None, None
        for latest in (progressing(self.model, each) for each in run):
            if own is None or last is None or not _act_alike(last, latest):
                own = policy_values(self.model, latest.choices, self._sharper, latest.schedule)
            last, answer = latest, self._answer(latest, own)
            history.append(self._record(latest, own, answer))
        assert last is not None
        return last, answer, tuple(history)

    def _answer(self, learned: Checkpoint, own: Answer) -> Answer:
        error, biases = self.best.error_bound, learned.state_biases
        if error is not None:
            error += _distance(learned.state_values, self.best.state_values) * (1 + ROUNDING)
        if biases is not None and own.state_biases is not None:
            # A learner knows biases only up to a constant.
            biases = biases + np.mean(own.state_biases - biases)
        return Answer(
            choices=learned.choices,
            state_values=learned.state_values,
            choice_values=learned.choice_values,
            schedule=learned.schedule,
            state_biases=biases,
            tied=learned.tied,
            error_bound=error,
            loss_bound=shortfall(self.best, own),
            tolerance=ERRORS_IN_A_LOSS * max(self.best.tolerance, own.tolerance),
            notes=self.best.notes,
        )

    def _record(self, learned: Checkpoint, own: Answer, answer: Answer) -> Record:
        losses = gaps(self.best.state_values, own.state_values)
        weights, earned = self.model.start_probabilities, learned.mean_return
        at_start = float(weights[weights > 0] @ losses[weights > 0].clip(0.0))
        return {
            "updates": learned.updates,
            "episodes": learned.episodes,
            "mean_return": None if earned is None else self.model.criterion.sign * earned + 0.0,
            "loss": 0.0 if is_optimal(answer) else max(float(losses.max()), 0.0),
            "start_loss": 0.0 if is_optimal(answer) else at_start,
            "q_error": _distance(learned.choice_values, self.best.choice_values),
        }


def is_optimal(answer: Answer) -> bool:
    return answer.loss_bound is not None and bool(answer.loss_bound <= answer.tolerance)


def _act_alike(one: Checkpoint, other: Checkpoint) -> bool:
    if one.schedule is not None and other.schedule is not None:
        return np.array_equal(one.schedule, other.schedule)
    return np.array_equal(one.choices, other.choices)


def _distance(these: Floats, those: Floats) -> float:
    return float(np.abs(gaps(these, those)).max(initial=0.0))
