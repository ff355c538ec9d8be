"""Run a learner: alone and judged, or as the first stage of the default solve."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace

from mdpspec.diagnostics import MdpspecError
from mdpspec.model.model import Model
from mdpspec.policy.solution import Solution, Stage
from mdpspec.solvers.learning.backwards import learn_backwards
from mdpspec.solvers.learning.checkpoint import Checkpoint, progressing
from mdpspec.solvers.learning.rounds import Budget, learn_in_rounds
from mdpspec.solvers.learning.settings import LARGEST_REWARD, LEARNERS, Q_LEARNING, Settings
from mdpspec.solvers.optimize import conclude
from mdpspec.solvers.rounding import largest

__all__ = ["LEARNERS", "first_stage", "history_of", "learn", "train"]

ALONE = Budget(240_000_000, precision=1e-6, least=30_000_000)
FIRST_STAGE = Budget(30_000_000, precision=1e-2, least=1_000_000)
# A model this small is solved before Numba would have loaded, so it learns uncompiled too.
MOST_TINY_OUTCOMES = 5_000
TINY_FIRST_STAGE = Budget(60_000, precision=1e-2, least=2_000)


def learn(model: Model, method: str, seed: int, tolerance: float, settings: Settings) -> Solution:
    """A learner alone. The values are its estimates; the bounds and the history are the truth."""
    from mdpspec.solvers.learning.judge import Judge

    settings.check_fit(method)
    run = train(model, method, seed, settings)
    last, answer, history = Judge(model, tolerance).follow(run)
    return replace(
        conclude(model, answer, [_stage(method, last)]), history=history, trace=last.trace
    )


def first_stage(model: Model, seed: int, settings: Settings) -> tuple[Checkpoint, Stage] | None:
    """Q-learning on a small budget, unchecked. None if it has no table to fill."""
    settings.check_fit(Q_LEARNING)
    if not model.choice_count or _may_overflow(model):
        return None
    [last] = deque(train(model, None, seed, settings), maxlen=1)
    return progressing(model, last), _stage(Q_LEARNING, last)


def history_of(
    model: Model, method: str | None, seed: int, tolerance: float, settings: Settings, later: int
) -> tuple[Mapping[str, float | None], ...]:
    """Train again with the seed `seed + later`, and judge each checkpoint."""
    from mdpspec.solvers.learning.judge import Judge

    return Judge(model, tolerance).follow(train(model, method, seed + later, settings))[2]


def train(model: Model, method: str | None, seed: int, settings: Settings) -> Iterator[Checkpoint]:
    """The checkpoints of a learner, or for None those of the first stage.

    A learner that does not fit is refused at once, before the first is asked for.
    """
    if _may_overflow(model):
        raise MdpspecError(
            f"A reward of this model passes {LARGEST_REWARD:g}, so a Q-table could overflow. "
            "Give the rewards in a larger unit."
        )
    budget, method = ALONE if method else _first_budget(model), method or Q_LEARNING
    if settings.walks_episodes(method):
        from mdpspec.solvers.learning.episodes import learn_in_episodes

        return learn_in_episodes(model, method, seed, settings)
    if settings.updates is not None:
        budget = Budget(int(settings.updates), is_exact=True)
    learner = learn_in_rounds if model.criterion.horizon is None else learn_backwards
    return learner(model, seed, budget)


def _may_overflow(model: Model) -> bool:
    paid = model.choice_rewards, model.outcome_rewards, model.final_values
    return max(map(largest, paid)) > LARGEST_REWARD


def _first_budget(model: Model) -> Budget:
    return TINY_FIRST_STAGE if model.stored_outcomes <= MOST_TINY_OUTCOMES else FIRST_STAGE


def _stage(method: str, last: Checkpoint) -> Stage:
    stage: Stage = {"method": method, "updates": last.updates}
    return stage if last.episodes is None else {**stage, "episodes": last.episodes}
