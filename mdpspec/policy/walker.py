"""Episodes drawn from a model, many side by side so that their memory reads overlap."""

from typing import NamedTuple

import numpy as np

from mdpspec.kernels import borrowing_kernel, inline_kernel, kernel
from mdpspec.model.arrays import Flags, Floats, Indices, Unsigned
from mdpspec.model.model import Model
from mdpspec.policy.given import Behaviour

DRAWS_PER_CALL = 1 << 17


class Lottery(NamedTuple):
    """Walker's alias table for each row: pick an entry alike, then keep it or take its alias."""

    starts: Indices
    kept: Floats
    aliases: Indices


class Course(NamedTuple):
    """A model and a policy, as the kernel reads them. Arrays that do not apply are empty."""

    choices: Indices
    schedule: Unsigned
    choice_lottery: Lottery
    choice_rewards: Floats
    choice_nodes: Indices
    outcome_lottery: Lottery
    outcome_targets: Indices
    outcome_rewards: Floats
    is_terminal: Flags
    most_draws: int  # in one step


class Lanes(NamedTuple):
    """Episodes under way. The first entries of `running` list those that have not ended."""

    running: Indices
    drawing: Indices  # within a step, those that are at a chance node
    states: Indices
    totals: Floats
    lengths: Floats
    last_choices: Indices


@kernel
def _pair_off(starts: Indices, kept: Floats, aliases: Indices) -> None:
    """Turn the probabilities in `kept` into alias tables, in one sweep of each row."""
    for row in range(len(starts) - 1):
        first, stop = starts[row], starts[row + 1]
        for entry in range(first, stop):
            kept[entry] *= stop - first
        donor = first
        for entry in range(first, stop):
            needy = entry
            while kept[needy] < 1 and aliases[needy] == needy:
                while donor < stop and kept[donor] < 1:
                    donor += 1
                if donor == stop:  # only rounding is left over
                    break
                aliases[needy] = donor
                kept[donor] -= 1 - kept[needy]
                if donor > entry:
                    break
                needy = donor


@inline_kernel
def _drawn(starts: Indices, kept: Floats, aliases: Indices, row: int, uniform: float) -> int:
    spot = uniform * (starts[row + 1] - starts[row])
    entry = starts[row] + int(spot)
    # Arithmetic, since a branch here could never be predicted.
    return int(entry + (aliases[entry] - entry) * (spot - int(spot) >= kept[entry]))


@inline_kernel
def _choose(
    course: Course, lanes: Lanes, count: int, step: int, weight: float, draws: Floats
) -> int:
    """Move each running episode to its choice's chance node, and count the draws used."""
    starts, kept, aliases = course.choice_lottery
    used = 0
    for place in range(count):
        lane = lanes.running[place]
        state = lanes.states[lane]
        choice = course.choices[state]
        if len(course.schedule):
            choice = starts[state] + course.schedule[step, state]
        elif choice < 0:
            choice = _drawn(starts, kept, aliases, state, draws[used])
            used += 1
        lanes.totals[lane] += weight * course.choice_rewards[choice]
        lanes.states[lane] = len(course.choices) + course.choice_nodes[choice]
        lanes.last_choices[lane], lanes.drawing[place] = choice, lane
    return used


@inline_kernel
def _draw(course: Course, lanes: Lanes, count: int, weight: float, draws: Floats) -> int:
    """Pass each episode from node to node until it is in a state, and count the draws used."""
    starts, kept, aliases = course.outcome_lottery
    state_count, used = len(course.choices), 0
    while count:
        going_on = 0
        for place in range(count):
            lane = lanes.drawing[place]
            node = lanes.states[lane] - state_count
            outcome = _drawn(starts, kept, aliases, node, draws[used + place])
            if len(course.outcome_rewards):
                lanes.totals[lane] += weight * course.outcome_rewards[outcome]
            target = course.outcome_targets[outcome]
            lanes.states[lane], lanes.drawing[going_on] = target, lane
            going_on += int(target >= state_count)
        used, count = used + count, going_on
    return used


@borrowing_kernel
def _advance(
    course: Course, lanes: Lanes, count: int, step: int, stop: int, discount: float, draws: Floats
) -> tuple[int, int, int]:
    """Step `count` episodes until `stop` or the end of `draws`; give count, step and draws used."""
    used, weight = 0, discount ** float(step)
    while count and step < stop and used + count * course.most_draws <= len(draws):
        used += _choose(course, lanes, count, step, weight, draws[used:])
        used += _draw(course, lanes, count, weight, draws[used:])
        going_on = 0
        for place in range(count):
            lane = lanes.running[place]
            if course.is_terminal[lanes.states[lane]]:
                lanes.lengths[lane] = step + 1
            else:
                lanes.running[going_on] = lane
                going_on += 1
        count, step, weight = going_on, step + 1, weight * discount
    return count, step, used


def _lottery(starts: Indices, probabilities: Floats | None) -> Lottery:
    if probabilities is None:
        return Lottery(starts, np.zeros(0), np.zeros(0, np.int32))
    lottery = Lottery(starts, probabilities.copy(), np.arange(len(probabilities), dtype=np.int32))
    _pair_off(*lottery)
    return lottery


def course_of(model: Model, behaviour: Behaviour) -> Course:
    return Course(
        behaviour.choices,
        np.zeros((0, 0), np.uint8) if behaviour.schedule is None else behaviour.schedule,
        _lottery(model.choice_starts, behaviour.weights),
        model.choice_rewards,
        model.choice_nodes,
        _lottery(model.outcome_starts, model.outcome_probabilities),
        model.outcome_targets,
        model.outcome_rewards,
        model.is_terminal,
        len(model.layer_starts),
    )


class Walker:
    """A batch of episodes, all at the same step."""

    def __init__(self, course: Course, starts: Indices, random: np.random.Generator) -> None:
        size = len(starts)
        running = np.flatnonzero(~course.is_terminal[starts]).astype(np.int32)
        self.lanes = Lanes(
            running, running.copy(), starts.copy(), np.zeros(size), np.zeros(size), starts.copy()
        )
        self.count = len(running)
        self.step = 0
        self._course = course
        self._random = random
        self._draws = np.zeros(0)

    def advance(self, stop: int, discount: float) -> None:
        """Walk on a short way towards step `stop`, adding discounted rewards to the totals."""
        for_a_step = self.count * self._course.most_draws
        if len(self._draws) < for_a_step:
            wanted = min(for_a_step * (stop - self.step), max(DRAWS_PER_CALL, for_a_step))
            self._draws = self._random.random(wanted)
        self.count, self.step, used = _advance(
            self._course, self.lanes, self.count, self.step, stop, discount, self._draws
        )
        self._draws = self._draws[used:]

    def is_before(self, stop: int) -> bool:
        return self.count > 0 and self.step < stop
