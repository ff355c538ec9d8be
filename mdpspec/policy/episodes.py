"""Running a policy's episodes, and deciding where to cut off those that do not end."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mdpspec import progress
from mdpspec.kernels import expect_work
from mdpspec.model.arrays import Flags, Floats, Indices
from mdpspec.model.model import Model
from mdpspec.policy.given import Behaviour
from mdpspec.policy.simulation import NEGLIGIBLE, Simulation, Step, Window
from mdpspec.policy.walker import Walker, course_of
from mdpspec.threads import core_count, in_parallel

TRACE_STEPS = 50
AVERAGED_STEPS = 10_000
MOST_DEFAULT_STEPS = 100_000
WARM_UP_SHARE = 10  # one step in this many
# Each batch has its own random stream, so results do not depend on the number of cores.
BATCHES = 8
BATCH_SIZES = range(128, 8193)
SCOUTS = 500
SCOUTED_STEPS = 2_000
STEPS_BETWEEN_REPORTS = 10_000_000


def run_episodes(
    model: Model,
    behaviour: Behaviour,
    episodes: int,
    seed: int,
    max_steps: int | None,
    start: int | None,
) -> Simulation:
    window = _window(model, episodes, max_steps)
    expect_work(episodes * min(window.stop, TRACE_STEPS if model.is_terminal.any() else math.inf))
    walkers = _walkers(model, behaviour, episodes, seed, start)
    trace = None
    if episodes == 1:
        run = _Run(model, window, next(walkers))
        trace = tuple(run.traced())
        results = [run.result()]
    else:
        results = list(_results(model, window, walkers, episodes))
    returns, lengths, stopped = (np.concatenate(part) for part in zip(*results, strict=True))
    return Simulation(
        model=model,
        policy=behaviour.name,
        seed=seed,
        window=window,
        returns=model.criterion.sign * returns + 0.0,
        lengths=lengths,
        stopped=stopped,
        trace=trace,
    )


def visits(model: Model, behaviour: Behaviour) -> Floats:
    """A rough share of the policy's discounted time that it spends in each state."""
    random = np.random.default_rng(0)
    starts = _starts(model, SCOUTS, None, random)
    walker = Walker(course_of(model, behaviour), starts, random)
    stop = min(_window(model, SCOUTS, None).stop, SCOUTED_STEPS)
    counts = np.zeros(model.state_count)
    while walker.is_before(stop):
        states = walker.lanes.states[walker.lanes.running[: walker.count]]
        np.add.at(counts, states, model.criterion.discount**walker.step)
        walker.advance(walker.step + 1, 1.0)
    return counts / max(counts.sum(), 1.0)


def _window(model: Model, episodes: int, max_steps: int | None) -> Window:
    criterion = model.criterion
    if episodes == 1:
        max_steps = max_steps or TRACE_STEPS
    if criterion.average:
        stop = max_steps or AVERAGED_STEPS
        return Window(stop, warm_up=0 if episodes == 1 else stop // WARM_UP_SHARE)
    if criterion.discount == 1:
        stop = max_steps or criterion.horizon or MOST_DEFAULT_STEPS
        return Window(min(stop, criterion.horizon or stop))
    size = float(np.abs(model.expected_rewards).max(initial=0.0)) / (1 - criterion.discount)
    size += float(np.abs(model.final_values).max())
    stop = max_steps or criterion.horizon or _steps_to_fade(criterion.discount, size)
    stop = min(stop, criterion.horizon or stop)
    return Window(stop, tail=size * criterion.discount**stop)


def _steps_to_fade(discount: float, size: float) -> int:
    if discount == 0:
        return 1
    steps = math.log(NEGLIGIBLE / max(size, 1.0)) / math.log(discount)
    return min(math.floor(steps) + 1, MOST_DEFAULT_STEPS)


def _walkers(
    model: Model, behaviour: Behaviour, episodes: int, seed: int, start: int | None
) -> Iterator[Walker]:
    course = course_of(model, behaviour)
    size = min(max(math.ceil(episodes / BATCHES), BATCH_SIZES[0]), BATCH_SIZES[-1])
    random = np.random.default_rng(seed)
    starts = _starts(model, episodes, start, random)
    for first in range(0, episodes, size):
        yield Walker(course, starts[first : first + size], random.spawn(1)[0])


def _starts(model: Model, count: int, start: int | None, random: np.random.Generator) -> Indices:
    possible = np.flatnonzero(model.start_probabilities) if start is None else np.array([start])
    if len(possible) == 1:
        return np.full(count, possible[0], np.int32)
    return random.choice(possible.astype(np.int32), count, p=model.start_probabilities[possible])


def _results(
    model: Model, window: Window, walkers: Iterator[Walker], episodes: int
) -> Iterator[tuple[Floats, Floats, Flags]]:
    done = 0
    while runs := [_Run(model, window, each) for each in islice(walkers, core_count())]:
        while any(run.walker.is_before(window.stop) for run in runs):
            in_parallel(_Run.go_on, runs)
            progress.report(f"Simulating: {done:,} of {episodes:,}, step {runs[0].walker.step:,}")
        done += sum(len(run.walker.lanes.states) for run in runs)
        yield from (run.result() for run in runs)


@dataclass
class _Run:
    """One batch of episodes, scored under the model's criterion."""

    model: Model
    window: Window
    walker: Walker

    def go_on(self) -> None:
        """Walk for a fraction of a second at most."""
        walker, window = self.walker, self.window
        stop = min(window.stop, walker.step + STEPS_BETWEEN_REPORTS // max(walker.count, 1))
        if walker.step < window.warm_up:
            stop = min(stop, window.warm_up)
        while walker.is_before(stop):
            walker.advance(stop, self.model.criterion.discount)
        if walker.step == window.warm_up:
            walker.lanes.totals[:] = 0.0

    def traced(self) -> Iterator[Step]:
        model, walker, lanes = self.model, self.walker, self.walker.lanes
        total = 0.0
        while walker.is_before(self.window.stop):
            state, weight = (
                model.states[int(lanes.states[0])],
                model.criterion.discount**walker.step,
            )
            lanes.totals[0] = 0.0
            walker.advance(walker.step + 1, 1.0)
            reward = float(lanes.totals[0])
            total += weight * reward
            action, after = model.action_name(lanes.last_choices[0]), int(lanes.states[0])
            yield Step(state, action, model.criterion.sign * reward + 0.0, model.states[after])
        lanes.totals[0] = total

    def result(self) -> tuple[Floats, Floats, Flags]:
        """Each episode's return and length, and whether it was cut off."""
        model, window, lanes = self.model, self.window, self.walker.lanes
        running = ~model.is_terminal[lanes.states]
        lengths = np.where(running, window.stop, lanes.lengths)
        if model.criterion.average:  # an episode that ended earns nothing for ever after
            return running * lanes.totals / (window.stop - window.warm_up), lengths, running
        is_out_of_time = window.stop == model.criterion.horizon
        endings = (model.final_values if is_out_of_time else model.terminal_values)[lanes.states]
        if model.criterion.discount < 1:
            endings *= model.criterion.discount**lengths
        return lanes.totals + endings, lengths, running & (not is_out_of_time)
