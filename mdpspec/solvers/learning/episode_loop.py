"""The one loop that walks episodes for every learner, and each learner's update.

The updates are those of Sutton and Barto's "Reinforcement Learning: An Introduction". An *entry*
is a place in the table: a choice, plus the choices of all earlier steps under a horizon. The loop
can stop after any update and go on later, so all that it knows is in arrays.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mdpspec.kernels import borrowing_kernel, inline_kernel, kernel
from mdpspec.model.arrays import Floats, Indices
from mdpspec.solvers.learning.phases import Counters, Rows

Q_LEARNING, DOUBLE_Q, SARSA, EXPECTED_SARSA, Q_LAMBDA, DYNA_Q, MONTE_CARLO = range(7)

# Places in `Agent.counts` and `Agent.amounts`, and the columns of `Agent.log`.
UPDATES, EPISODES, STEPS, ENTRY, LISTED, OWED, EFFORT = range(7)
ALPHA, EPSILON, GAIN, EARNED, WEIGHT, RETURNS, TO_COME = range(7)
LOG_COLUMNS = ("episode", "entry", "reward", "state", "later", "gain", "old", "alpha", "new")

NONE = -1
FEW_OUTCOMES = 6  # going through so many is quicker than an unforeseeable stop
FAINTEST_TRACE = 1e-6
GAIN_STEP = 0.1  # the estimate of the average reward moves this much slower than the table
REMEMBERED = 16  # Dyna-Q replays any of so many latest outcomes of an action


class World(NamedTuple):
    rows: Rows
    start_states: Indices
    start_edges: Floats  # their cumulative probabilities
    end_values: Floats  # of a terminal state, and of any state when the horizon runs out
    discount: float
    horizon: int  # 0 for none
    is_average: bool


class Rule(NamedTuple):
    method: int
    max_steps: int
    alpha_decay: float
    epsilon_decay: float
    lambda_: float
    planning_steps: int
    averages_returns: bool  # whether Monte Carlo's step is 1 / visits
    twin: int  # where the second table of double Q-learning begins; 0 for the others


class Agent(NamedTuple):
    q: Floats
    counts: Counters
    amounts: Floats
    log: Floats
    # Q(lambda) lists entries with their traces, Monte Carlo with their rewards, Dyna-Q once each.
    listed: Indices
    listed_amounts: Floats
    places: Indices  # where an entry is first listed, if it is
    visits: Counters
    remembered_rewards: Floats
    remembered_states: Indices


@kernel
def _sample(rows: Rows, choice: int, random: Generator) -> tuple[float, int]:
    """The reward and the next state, walking from chance node to chance node."""
    state_count = len(rows.choice_starts) - 1
    reward, target = rows.choice_rewards[choice], state_count + int(rows.choice_nodes[choice])
    while target >= state_count:
        outcome = int(rows.outcome_starts[target - state_count])
        last = int(rows.outcome_starts[target - state_count + 1]) - 1
        if outcome < last:
            luck = random.random()
            for each in range(outcome, last):
                luck -= rows.outcome_probabilities[each]
                outcome += int(luck >= 0)
                if last - each > FEW_OUTCOMES and luck < 0:
                    break
        if len(rows.outcome_rewards):
            reward += rows.outcome_rewards[outcome]
        target = int(rows.outcome_targets[outcome])
    return reward, target


@kernel
def _entries(world: World, state: int, steps: int) -> tuple[int, int]:
    """The entries of a state that is reached after so many steps; none if the episode is over."""
    if world.horizon and steps == world.horizon:
        return 0, 0
    base = steps * len(world.rows.choice_nodes) if world.horizon else 0
    starts = world.rows.choice_starts
    return base + int(starts[state]), base + int(starts[state + 1])


@kernel
def _highest(q: Floats, first: int, last: int) -> float:
    best = q[first]
    for entry in range(first + 1, last):
        best = max(best, q[entry])
    return float(best)


@kernel
def _choose(q: Floats, first: int, last: int, twin: int, epsilon: float, random: Generator) -> int:
    """Epsilon-greedy on the sum of the two tables, with ties broken at random."""
    luck = random.random()
    best, pick, equals = -np.inf, first, 0
    for entry in range(first, last):
        value = q[entry] + q[entry + twin]
        pick = entry if value > best else pick
        equals = 1 if value > best else equals + int(value == best)
        best = max(best, value)
    if luck < epsilon:
        return min(first + int(luck / epsilon * (last - first)), last - 1)
    if equals > 1:
        for _ in range(int(random.random() * equals)):
            pick += 1
            while q[pick] + q[pick + twin] != best:
                pick += 1
    return pick


@inline_kernel
def _update(
    world: World, agent: Agent, entry: int, reward: float, state: int, later: float, alpha: float
) -> float:
    """Q(s, a) += alpha * (reward + discount * later - Q(s, a)). Returns the change."""
    old, gain, count = agent.q[entry], agent.amounts[GAIN], agent.counts[UPDATES]
    change = alpha * (reward - gain + world.discount * later - old)
    agent.q[entry] = old + change
    if world.is_average:
        agent.amounts[GAIN] = gain + GAIN_STEP * change
    if count < len(agent.log):
        whole = float(agent.counts[EPISODES]), float(entry), reward, float(state)
        for column, number in enumerate((*whole, later, gain, old, alpha, old + change)):
            agent.log[count, column] = number
    agent.counts[UPDATES] = count + 1
    return float(change)


@inline_kernel
def _place_of(agent: Agent, entry: int) -> int:
    """Where the entry is first listed; the end of the list if it is not."""
    place = int(agent.places[entry])
    if place >= agent.counts[LISTED] or agent.listed[place] != entry:
        place = int(agent.counts[LISTED])
        agent.places[entry] = place
    return place


@kernel
def _spread_back(agent: Agent, entry: int, change: float, fade: float) -> None:
    """Earlier entries share a change by their traces; this entry's trace is replaced by 1."""
    kept = 0
    agent.counts[EFFORT] += agent.counts[LISTED]
    for place in range(agent.counts[LISTED]):
        other, trace = agent.listed[place], agent.listed_amounts[place]
        if other != entry:
            agent.q[other] += change * trace
            if trace * fade >= FAINTEST_TRACE:
                agent.listed[kept], agent.listed_amounts[kept] = other, trace * fade
                kept += 1
    agent.listed[kept], agent.listed_amounts[kept] = entry, fade
    agent.counts[LISTED] = kept + 1


@kernel
def _remember(agent: Agent, entry: int, reward: float, state: int) -> None:
    place = _place_of(agent, entry)
    agent.listed[place] = entry
    agent.counts[LISTED] = max(agent.counts[LISTED], place + 1)
    slot = place * REMEMBERED + agent.visits[entry] % REMEMBERED
    agent.remembered_rewards[slot], agent.remembered_states[slot] = reward, state
    agent.visits[entry] += 1


@inline_kernel
def _replay(world: World, agent: Agent, random: Generator) -> None:
    """Dyna-Q's planning: Q-learning on a remembered step."""
    place = int(random.random() * agent.counts[LISTED])
    entry = int(agent.listed[place])
    slot = place * REMEMBERED + int(random.random() * min(agent.visits[entry], REMEMBERED))
    reward, state = agent.remembered_rewards[slot], int(agent.remembered_states[slot])
    first, last = _entries(world, state, entry // len(world.rows.choice_nodes) + 1)
    later = _highest(agent.q, first, last) if first < last else world.end_values[state]
    agent.counts[EFFORT] += last - first
    _update(world, agent, entry, reward, state, later, agent.amounts[ALPHA])


@inline_kernel
def _credit(world: World, rule: Rule, agent: Agent, place: int) -> None:
    """Monte Carlo, going back through an episode: a first visit moves towards its return."""
    entry, reward = int(agent.listed[place]), agent.listed_amounts[place]
    later = agent.amounts[TO_COME]
    agent.amounts[TO_COME] = reward + world.discount * later
    if agent.places[entry] == place:
        agent.visits[entry] += 1
        alpha = 1.0 / agent.visits[entry] if rule.averages_returns else agent.amounts[ALPHA]
        _update(world, agent, entry, reward, NONE, later, alpha)


@inline_kernel
def _begin(world: World, rule: Rule, agent: Agent, random: Generator) -> None:
    if agent.counts[EPISODES]:
        agent.amounts[ALPHA] *= rule.alpha_decay
        agent.amounts[EPSILON] *= rule.epsilon_decay
    agent.counts[EPISODES] += 1
    agent.counts[STEPS], agent.amounts[EARNED], agent.amounts[WEIGHT] = 0, 0.0, 1.0
    if rule.method != DYNA_Q:
        agent.counts[LISTED] = 0
    luck, low, high = random.random(), 0, len(world.start_states) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if luck < world.start_edges[middle] else (middle + 1, high)
    first, last = _entries(world, int(world.start_states[low]), 0)
    agent.counts[ENTRY] = _choose(agent.q, first, last, rule.twin, agent.amounts[EPSILON], random)


@kernel
def _later(q: Floats, method: int, first: int, last: int, following: int, epsilon: float) -> float:
    """What a learner with one table takes the next state to be worth."""
    if method == SARSA or method == MONTE_CARLO:  # noqa: SIM109
        return float(q[following])
    best = _highest(q, first, last)
    if method != EXPECTED_SARSA:
        return best
    total = 0.0
    for entry in range(first, last):
        total += q[entry]
    return (1 - epsilon) * best + epsilon * total / (last - first)


@inline_kernel
def _act(world: World, rule: Rule, agent: Agent, random: Generator) -> None:
    """Take one step, learn from it, and choose the next action."""
    q, counts, method, epsilon = agent.q, agent.counts, rule.method, agent.amounts[EPSILON]
    entry, steps = int(counts[ENTRY]), int(counts[STEPS]) + 1
    base = (steps - 1) * len(world.rows.choice_nodes) if world.horizon else 0
    reward, state = _sample(world.rows, entry - base, random)
    first, last = _entries(world, state, steps)
    own = rule.twin if method == DOUBLE_Q and random.random() < 0.5 else 0
    following, later = NONE, world.end_values[state]
    # An episode that is only cut short still looks ahead to the state that it stops in.
    if first < last and method == DOUBLE_Q:
        later = q[_choose(q, first + own, last + own, 0, 0.0, random) + rule.twin - 2 * own]
    elif first < last:
        if method == SARSA or method == Q_LAMBDA or method == MONTE_CARLO:  # noqa: SIM109
            following = _choose(q, first, last, 0, epsilon, random)
        later = _later(q, method, first, last, following, epsilon)
    if method == MONTE_CARLO:
        _place_of(agent, entry)
        agent.listed[steps - 1], agent.listed_amounts[steps - 1] = entry, reward
        counts[LISTED], agent.amounts[TO_COME] = steps, later
    else:
        stays_greedy = following != NONE and q[following] == later
        change = _update(world, agent, entry + own, reward, state, later, agent.amounts[ALPHA])
        if method == Q_LAMBDA:
            fade = world.discount * rule.lambda_ if stays_greedy else 0.0
            _spread_back(agent, entry, change, fade)
        elif method == DYNA_Q:
            _remember(agent, entry, reward, state)
            counts[OWED] = rule.planning_steps
    agent.amounts[EARNED] += agent.amounts[WEIGHT] * reward
    agent.amounts[WEIGHT] *= world.discount
    if first == last or steps == rule.max_steps:
        _finish(world, rule, agent, steps, later if first == last else 0.0)
        following = NONE
    elif following == NONE:
        following = _choose(q, first, last, rule.twin, epsilon, random)
    counts[ENTRY], counts[STEPS] = following, steps
    counts[EFFORT] += last - first


@inline_kernel
def _finish(world: World, rule: Rule, agent: Agent, steps: int, end_value: float) -> None:
    earned = agent.amounts[EARNED] + agent.amounts[WEIGHT] * end_value
    agent.amounts[RETURNS] += earned / steps if world.is_average else earned
    if rule.method == MONTE_CARLO:
        agent.counts[OWED] = steps


@borrowing_kernel
def walk(
    world: World,
    rule: Rule,
    agent: Agent,
    random: Generator,
    updates: int,
    episodes: int,
    effort: int,
) -> bool:
    """Go on until either total is reached, and say so; or until about `effort` is spent."""
    counts = agent.counts
    counts[EFFORT] = 0
    while counts[EFFORT] < effort:
        counts[EFFORT] += 1
        if counts[UPDATES] == updates:
            return True
        if counts[OWED]:
            counts[OWED] -= 1
            if rule.method == DYNA_Q:
                _replay(world, agent, random)
            else:
                _credit(world, rule, agent, int(counts[OWED]))
        elif counts[ENTRY] != NONE:
            _act(world, rule, agent, random)
        elif counts[EPISODES] == episodes:
            return True
        else:
            _begin(world, rule, agent, random)
    return False
