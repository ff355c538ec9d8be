"""Each learner's update against sums done by hand, and against a plain reading of the book."""

import re
from collections import defaultdict
from itertools import pairwise

import pytest

import mdpspec

CHAIN = """
discount 0.5
start a
terminal z reward 4
a -go-> b reward 1
b -go-> z reward 2
"""
FORK = """
discount 0.5
start a
terminal z
a -go-> b reward 1
b -good-> z reward 8
b -bad-> z
"""
LOOP = "discount 0.5\na -stay-> a reward 1"


def learned(text, method, **settings):
    solution = mdpspec.solve(mdpspec.loads(text), method, **settings)
    return [value for state in solution.q.values() for value in state.values()]


@pytest.mark.parametrize(
    ("method", "settings", "wanted"),
    [
        # Q(a) = 0.5 * (1 + 0.5 * 0), and Q(b) = 0.5 * (2 + 0.5 * 4).
        ("q-learning", {"episodes": 1}, [0.5, 2]),
        # Q(a) = 0.5 + 0.5 * (1 + 0.5 * 2 - 0.5), and Q(b) = 2 + 0.5 * (4 - 2).
        ("q-learning", {"episodes": 2}, [1.25, 3]),
        ("sarsa", {"episodes": 2}, [1.25, 3]),
        ("expected-sarsa", {"episodes": 2}, [1.25, 3]),
        # The second episode's step is 0.25.
        ("q-learning", {"episodes": 2, "alpha_decay": 0.5}, [0.875, 2.5]),
        # Q(a) = 10 + 0.5 * (1 + 5 - 10), and Q(b) = 10 + 0.5 * (4 - 10).
        ("q-learning", {"episodes": 1, "initial_q": 10}, [8, 7]),
        # One table of the two has moved, and their mean is reported.
        ("double-q-learning", {"episodes": 1}, [0.25, 1]),
        # a shares b's change of 2 by its trace, 0.5 * 0.5.
        ("q-lambda", {"episodes": 1, "lambda_": 0.5}, [1, 2]),
        # The first step and two replays of it: 0.5, 0.75, 0.875.
        ("dyna-q", {"updates": 3, "planning_steps": 2}, [0.875, 0]),
        # The returns are 4 from b and 1 + 0.5 * 4 from a.
        ("monte-carlo", {"episodes": 1}, [1.5, 2]),
    ],
)
def test_updates_along_a_chain(method, settings, wanted):
    assert learned(CHAIN, method, alpha=0.5, **settings) == wanted


def test_the_next_state_is_valued_by_its_best_its_mean_or_its_next_action():
    def first_values(method):
        settings = {"alpha": 1, "epsilon": 0.5, "episodes": 40}
        return {learned(FORK, method, seed=seed, **settings)[0] for seed in range(12)}

    assert first_values("q-learning") == {1 + 0.5 * 8}
    assert first_values("expected-sarsa") == {1 + 0.5 * (0.75 * 8 + 0.25 * 0)}
    assert first_values("sarsa") == {1 + 0.5 * 8, 1 + 0.5 * 0}


def test_double_q_learning_looks_ahead_in_the_other_table():
    seen = set()
    for seed in range(12):
        model = mdpspec.loads(CHAIN)
        trace = mdpspec.solve(model, "double-q-learning", seed, alpha=1, updates=3, trace=3).trace
        _, of_b, of_a = (re.search(r"Q([AB]) = .* = (\S+)$", line) for line in trace[-3:])
        assert float(of_a[2]) == (1 if of_a[1] == of_b[1] else 1 + 0.5 * 4)
        seen.add(of_a[2])
    assert len(seen) == 2


@pytest.mark.parametrize("method", ["q-learning", "sarsa", "expected-sarsa", "monte-carlo"])
def test_an_episode_cut_short_is_no_ending(method):
    # As an ending it would stay at 1; looking ahead it goes 1, 1.5, 1.75.
    assert learned(LOOP, method, alpha=1, episodes=3, max_steps=1) == [1.75]


def test_monte_carlo_averages_the_returns_of_first_visits():
    # The returns of three steps are 1.75 + Q / 8: first 1.75, then 1.96875.
    assert learned(LOOP, "monte-carlo", episodes=2, max_steps=3) == [(1.75 + 1.96875) / 2]


def test_a_horizon_has_a_table_for_each_step():
    # The last step learns 1 in the first episode; the first step sees that in the second.
    assert learned(LOOP + "\nhorizon 2", "sarsa", alpha=1, episodes=1) == [1]
    assert learned(LOOP + "\nhorizon 2", "sarsa", alpha=1, episodes=2) == [1.5]


def test_the_trace_fills_in_the_formula():
    solution = mdpspec.solve(mdpspec.loads(CHAIN), "q-learning", alpha=0.5, episodes=9, trace=3)
    assert solution.trace == (
        "Q(s, a) = Q(s, a) + alpha * (reward + discount * max Q(s', .) - Q(s, a))",
        "1. episode 1: a -go-> b:  Q = 0 + 0.5 * (1 + 0.5 * 0 - 0) = 0.5",
        "2. episode 1: b -go-> z:  Q = 0 + 0.5 * (2 + 0.5 * 4 - 0) = 2",
        "3. episode 2: a -go-> b:  Q = 0.5 + 0.5 * (1 + 0.5 * 2 - 0.5) = 1.25",
    )


def test_a_model_of_costs_is_traced_and_started_in_costs():
    model = mdpspec.loads("minimize cost\ndiscount 0.5\na -stay-> a cost 3")
    solution = mdpspec.solve(model, "q-learning", alpha=0.5, initial_q=2, updates=1, trace=1)
    assert solution.trace == (
        "Q(s, a) = Q(s, a) + alpha * (cost + discount * min Q(s', .) - Q(s, a))",
        "1. episode 1: a -stay-> a:  Q = 2 + 0.5 * (3 + 0.5 * 2 - 2) = 3",
    )
    assert solution.values["a"] == 3


@pytest.mark.parametrize("method", ["q-learning", "sarsa", "expected-sarsa", "q-lambda"])
def test_a_traced_run_replays_to_the_same_table(method):
    model, alpha, epsilon, fade = mdpspec.load(mdpspec.example("robot")), 0.25, 0.4, 0.9 * 0.8
    solution = mdpspec.solve(model, method, alpha=alpha, epsilon=epsilon, updates=301, trace=301)
    pattern = r": (\w+) -(\w+)-> (\w+): .*? \((-?[\d.]+) "
    steps = [re.search(pattern, line).groups() for line in solution.trace[-301:]]
    q = {state: dict.fromkeys(row, 0.0) for state, row in solution.q.items()}
    traces = defaultdict(float)
    for (state, action, reached, reward), (_, following, _, _) in pairwise(steps):
        row = q[reached]
        best, mean = max(row.values()), sum(row.values()) / len(row)
        later = {"sarsa": row[following], "expected-sarsa": (1 - epsilon) * best + epsilon * mean}
        keeps_traces = method == "q-lambda" and row[following] == best
        change = alpha * (float(reward) + 0.9 * later.get(method, best) - q[state][action])
        traces[state, action] = 1.0
        for earlier, taken in traces:
            q[earlier][taken] += change * traces[earlier, taken]
            traces[earlier, taken] *= fade * keeps_traces
    shorter = mdpspec.solve(model, method, alpha=alpha, epsilon=epsilon, updates=300)
    for state, row in q.items():
        assert shorter.q[state] == pytest.approx(row, abs=1e-4)
