"""Learners that walk episodes from the start, as textbooks have them do."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mdpspec import progress
from mdpspec.diagnostics import UsageError
from mdpspec.kernels import expect_work
from mdpspec.model.arrays import Floats, Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.learning import episode_loop as loop
from mdpspec.solvers.learning.checkpoint import Checkpoint, blank_schedule, greedy, with_gains
from mdpspec.solvers.learning.phases import rows_of
from mdpspec.solvers.learning.settings import LARGEST_COUNT, LEARNERS, Settings
from mdpspec.solvers.learning.trace import trace_lines

CHECKPOINTS = 50
# Judging a checkpoint takes an exact evaluation, so a large model gets fewer.
MOST_OUTCOMES_JUDGED, FEWEST_CHECKPOINTS = 5_000_000, 5
MOST_ENTRIES = 100_000_000
FIRST_EFFORT, MOST_EFFORT = 10_000, 2_000_000
WIDE_NODE = 50  # a draw among so many outcomes takes as long as the rest of a step
STEPS_AN_UPDATE = 10  # how much work one is, beside a turn of a plain loop

INSTEAD = "Use `q-learning` with no setting but `updates`, or `exact`."


def learn_in_episodes(
    model: Model, method: str, seed: int, settings: Settings
) -> Iterator[Checkpoint]:
    _check_fit(model, method, settings)
    return _checkpoints(model, method, seed, settings)


def _check_fit(model: Model, method: str, settings: Settings) -> None:
    if not model.start_probabilities[~model.is_terminal].any():
        raise UsageError(f"Every start state is terminal, so no episode has a step. {INSTEAD}")
    if model.criterion.average and method == "monte-carlo":
        raise UsageError(
            "`monte-carlo` learns from returns, which the average criterion does not have. "
            "Use `sarsa` or `q-learning`."
        )
    if model.criterion.average and model.is_terminal.any():
        raise UsageError(f"An average cannot be learned from episodes that end. {INSTEAD}")
    if model.criterion.horizon and _entry_count(model) > MOST_ENTRIES:
        raise UsageError(
            f"A Q-table for each step would have {_entry_count(model):,} entries, and a learner "
            f"that walks episodes keeps at most {MOST_ENTRIES:,}. {INSTEAD}"
        )
    if method == "monte-carlo" and _max_steps(model, settings) > MOST_ENTRIES:
        raise UsageError(
            f"`monte-carlo` keeps whole episodes, so `max_steps` can be {MOST_ENTRIES:,} at most."
        )
    if method == "monte-carlo" and settings.alpha is None and settings.alpha_decay is not None:
        raise UsageError("`monte-carlo` averages returns; for `alpha_decay`, give it an `alpha`.")


def _entry_count(model: Model) -> int:
    return model.choice_count * (model.criterion.horizon or 1)


def _max_steps(model: Model, settings: Settings) -> int:
    horizon = model.criterion.horizon
    if horizon is None:
        return int(settings.number("max_steps"))
    return min(int(settings.max_steps or horizon), horizon)


def _checkpoints(model: Model, method: str, seed: int, settings: Settings) -> Iterator[Checkpoint]:
    world, rule = _world(model), _rule(model, method, settings)
    agent, stops, efforts = _agent(model, rule, settings), _stops(model, settings), _efforts(model)
    random = np.random.Generator(np.random.SFC64(seed))  # the quickest of NumPy's
    counts, finished, traced, trace = agent.counts, 0, 0, tuple[str, ...]()
    shortest = (1 if model.is_terminal.any() else rule.max_steps) * (1 + rule.planning_steps)
    expect_work(STEPS_AN_UPDATE * min(stops[-1][0], stops[-1][1] * shortest))
    for updates, episodes in stops:
        while not loop.walk(world, rule, agent, random, updates, episodes, next(efforts)):
            progress.report(f"{method}: episode {counts[loop.EPISODES]:,}")
        earlier, finished = finished, counts.item(loop.EPISODES) - (counts.item(loop.ENTRY) >= 0)
        returns, agent.amounts[loop.RETURNS] = agent.amounts.item(loop.RETURNS), 0.0
        if traced < len(agent.log):
            traced = counts.item(loop.UPDATES)
            trace = trace_lines(model, method, agent.log[:traced])
        yield replace(
            _greedy(model, rule, agent),
            episodes=counts.item(loop.EPISODES),
            mean_return=returns / (finished - earlier) if finished > earlier else None,
            trace=trace,
        )
        if counts[loop.UPDATES] == settings.updates:
            return


def _efforts(model: Model) -> Iterator[int]:
    """The first calls of the loop are short, since they may run uncompiled."""
    most = MOST_EFFORT // (1 + len(model.outcome_targets) // (WIDE_NODE * model.node_count)) + 1
    return (min(FIRST_EFFORT * call, most) for call in itertools.count(1))


def _stops(model: Model, settings: Settings) -> list[tuple[int, int]]:
    """For each checkpoint, totals of updates and of episodes; the first to be reached counts."""
    judged = MOST_OUTCOMES_JUDGED // (model.stored_outcomes * (model.criterion.horizon or 1))
    by_updates = settings.updates is not None and settings.episodes is None
    updates = int(settings.updates or LARGEST_COUNT)
    total = updates if by_updates else int(settings.number("episodes"))
    count = min(max(judged, FEWEST_CHECKPOINTS), CHECKPOINTS, total)
    marks = [total * number // count for number in range(1, count + 1)]
    return [(mark, LARGEST_COUNT) if by_updates else (updates, mark) for mark in marks]


def _world(model: Model) -> loop.World:
    criterion = model.criterion
    starts = np.flatnonzero(model.start_probabilities * ~model.is_terminal).astype(np.int32)
    edges = np.cumsum(model.start_probabilities[starts])
    return loop.World(
        rows=rows_of(model),
        start_states=starts,
        start_edges=edges / edges[-1],
        end_values=model.final_values if criterion.horizon else model.terminal_values,
        discount=float(criterion.discount),
        horizon=criterion.horizon or 0,
        is_average=criterion.average,
    )


def _rule(model: Model, method: str, settings: Settings) -> loop.Rule:
    number = LEARNERS.index(method)
    return loop.Rule(
        method=number,
        max_steps=_max_steps(model, settings),
        alpha_decay=settings.number("alpha_decay"),
        epsilon_decay=settings.number("epsilon_decay"),
        lambda_=settings.number("lambda_"),
        planning_steps=int(settings.number("planning_steps")) if number == loop.DYNA_Q else 0,
        averages_returns=settings.alpha is None,
        twin=_entry_count(model) if number == loop.DOUBLE_Q else 0,
    )


def _agent(model: Model, rule: loop.Rule, settings: Settings) -> loop.Agent:
    entries = _entry_count(model)
    listed = {loop.Q_LAMBDA: entries, loop.DYNA_Q: entries, loop.MONTE_CARLO: rule.max_steps}
    room = listed.get(rule.method, 0)
    slots = loop.REMEMBERED * room if rule.method == loop.DYNA_Q else 0
    counts, amounts = np.zeros(loop.EFFORT + 1, np.int64), np.zeros(loop.TO_COME + 1)
    counts[loop.ENTRY] = loop.NONE
    amounts[[loop.ALPHA, loop.EPSILON]] = settings.number("alpha"), settings.number("epsilon")
    return loop.Agent(
        q=np.full(entries + rule.twin, model.criterion.sign * settings.number("initial_q") + 0.0),
        counts=counts,
        amounts=amounts,
        log=np.zeros((int(settings.number("trace")), len(loop.LOG_COLUMNS))),
        listed=np.zeros(room, np.int32),
        listed_amounts=np.zeros(room),
        places=np.zeros(entries if room else 0, np.int32),
        visits=np.zeros(entries if room else 0, np.int64),
        remembered_rewards=np.zeros(slots),
        remembered_states=np.zeros(slots, np.int32),
    )


def _greedy(model: Model, rule: loop.Rule, agent: loop.Agent) -> Checkpoint:
    entries = _entry_count(model)
    tables = ((agent.q[:entries] + agent.q[rule.twin :]) / 2).reshape(-1, model.choice_count)
    if not np.isfinite(tables).all():
        raise UsageError("The Q-table grew without bound. Try a smaller `alpha`.")
    latest = greedy(model, tables[0], agent.counts.item(loop.UPDATES))
    if model.criterion.average:
        gains = np.full(model.state_count + model.node_count, agent.amounts[loop.GAIN])
        return with_gains(model, latest, gains)
    if model.criterion.horizon is None:
        return latest
    schedule, acting = _schedule(model, tables), ~model.is_terminal
    schedule[0, acting] = (latest.choices - model.choice_starts[:-1])[acting]
    return replace(latest, schedule=schedule)


def _schedule(model: Model, tables: Floats) -> Unsigned:
    """The first of the best actions, at each step in each state."""
    acting = ~model.is_terminal
    firsts, widths = model.choice_starts[:-1][acting], np.diff(model.choice_starts)[acting]
    is_best = tables == np.repeat(np.maximum.reduceat(tables, firsts, axis=1), widths, axis=1)
    choices = np.where(is_best, np.arange(model.choice_count, dtype=np.int32), model.choice_count)
    schedule = blank_schedule(model)
    schedule[:, acting] = np.minimum.reduceat(choices, firsts, axis=1) - firsts
    return schedule
