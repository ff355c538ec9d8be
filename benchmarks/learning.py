"""Q-learning: its update rate, what it adds to the default solve, and how often it is optimal.

python -m benchmarks.learning [rate] [overhead] [goal] [--seeds N]
"""

import argparse
import tempfile
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import mdpspec
from benchmarks.harness import WORKLOADS, best_time, duration, print_table, times
from mdpspec.model.flatten import flatten
from mdpspec.solvers.learning.learn import train
from mdpspec.solvers.learning.settings import Settings

Row = tuple[object, ...]

RATE_UPDATES = 20_000_000
# A constant step leaves noise, so the textbook loops agree with the truth only roughly.
AGREEMENT = 0.1

TEXTBOOK: list[tuple[str, dict[str, Any]]] = [
    ("rooms", {}),
    ("robot", {}),
    ("robot", {"stays_low": 1}),
    ("robot", {"stays_high": 0.3, "brought": 1.5}),
    ("forest", {}),
    ("forest", {"fire": 0.8}),
    ("two_states", {}),
    ("two_states", {"discount": 0.9}),
    ("student", {}),
    ("student", {"discount": 1}),
    ("four_by_three", {}),
    ("four_by_three", {"living": -2}),
    ("four_by_three", {"living": -0.01}),
    ("gambler", {}),
    ("gambler", {"p": 0.25}),
    ("gambler", {"p": 0.55}),
    ("cliff", {}),
    ("gridworld", {}),
    ("car_rental", {}),
    ("car_rental", {"free_ride": True, "parking": 4}),
    ("frozen_lake", {}),
    ("frozen_lake", {"discount": 0.999}),
    ("inventory", {}),
    ("inventory", {"mean_demand": 5, "setup": 10}),
    ("sysadmin", {}),
    ("sysadmin", {"machines": 6}),
    ("bus_engine", {}),
]
GYMNASIUM: list[tuple[str, dict[str, Any]]] = [
    ("FrozenLake-v1", {}),
    ("FrozenLake-v1", {"map_name": "8x8"}),
    ("FrozenLake-v1", {"map_name": "8x8", "discount": 1}),
    ("CliffWalking-v1", {"is_slippery": True}),
    ("Taxi-v4", {}),
    ("Taxi-v4", {"is_rainy": True}),
]


def goal_models() -> Iterator[tuple[str, mdpspec.Model]]:
    import gymnasium

    for name, changes in [*TEXTBOOK, *GYMNASIUM]:
        title = " ".join([name, *(f"{key}={value}" for key, value in changes.items())])
        params = dict(changes)
        discount = params.pop("discount", None)
        if (name, changes) in TEXTBOOK:
            yield title, mdpspec.load(mdpspec.example(name), params=params, discount=discount)
        else:
            environment = gymnasium.make(name, **params)
            yield title, mdpspec.from_gymnasium(environment, discount=discount or 0.99)


def goal_rows(seeds: int) -> Iterator[Row]:
    optimal = runs = 0
    for title, model in goal_models():
        largest = np.abs(mdpspec.solve(model, "exact").state_values).max()
        mdpspec.solve(model, "q-learning", updates=1_000_000)  # loads the kernels
        solutions = [
            best_time(partial(mdpspec.solve, model, "q-learning", seed), repeats=1)
            for seed in range(seeds)
        ]
        count = sum(solution.optimal for _, solution in solutions)
        loss = max(solution.history[-1]["loss"] or 0.0 for _, solution in solutions) / largest
        slowest = max(seconds for seconds, _ in solutions)
        optimal, runs = optimal + count, runs + seeds
        yield (
            title,
            model.state_count,
            f"{count} of {seeds}",
            f"{100 * loss:.2g}%",
            duration(slowest),
        )
    yield "All", "", f"{optimal} of {runs}", "", ""


def random_model(states: int, actions: int = 4, successors: int = 3) -> mdpspec.Model:
    from scipy.sparse import csr_array

    random, rows = np.random.default_rng(0), states * actions
    chances = random.dirichlet(np.ones(successors), rows).ravel()
    places = np.repeat(np.arange(rows), successors), random.integers(states, size=len(chances))
    transitions = csr_array((chances, places), shape=(rows, states))
    owners = np.repeat(np.arange(states), actions)
    return mdpspec.from_pairs(owners, transitions, random.random(rows), discount=0.9)


def mdplib_problem(model: mdpspec.Model) -> Any:
    """The same model in mdplib, which reads its transitions from a file."""
    from mdp import MDP

    flat = flatten(model)
    choices = np.repeat(np.arange(flat.choice_count), np.diff(flat.outcome_starts))
    columns = [
        flat.choice_states[choices],
        flat.choice_actions[choices],
        flat.outcome_targets,
        flat.outcome_probabilities,
        flat.expected_rewards[choices],
    ]
    states, actions = list(range(flat.state_count)), list(range(len(flat.actions)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "transitions.csv")
        np.savetxt(path, np.column_stack(columns), "%d,%d,%d,%.17g,%.17g", header="transitions")
        return MDP(states, actions, None, None, build_transition_file=False, transition_file=path)


def rate_rows() -> Iterator[Row]:
    # No model here has a terminal state, since mdplib never starts a second episode.
    models = {name: mdpspec.load(mdpspec.example(name)) for name in ["forest", "gridworld"]}
    models |= {f"random, {states:,} states": random_model(states) for states in [100, 10_000]}
    for title, model in models.items():
        truth, peer = mdpspec.solve(model, "exact").state_values, mdplib_problem(model)

        def ours(model: mdpspec.Model = model, **settings: Any) -> Any:
            run = train(model, "q-learning", 0, Settings(updates=RATE_UPDATES, **settings))
            return deque(run, maxlen=1)[0].state_values

        def theirs(model: mdpspec.Model = model, peer: Any = peer) -> Any:
            discount = model.criterion.discount
            return peer.QLearning(discount, 0.1, 0.1, 0, None, RATE_UPDATES, verbose=False).value

        rates = []
        for learner in [theirs, ours, partial(ours, alpha=0.1, epsilon=0.5)]:
            seconds, values = best_time(learner, repeats=2, seconds=30)
            error = np.median(np.abs(values - truth) / truth)
            assert error < AGREEMENT, f"a learner is {error:.0%} off on {title}"
            rates.append(RATE_UPDATES / seconds / 1e6)
        yield title, f"{rates[0]:.0f}", *(f"{r:.0f} ({times(r / rates[0])})" for r in rates[1:])


def overhead_rows() -> Iterator[Row]:
    for name in ["rental", "inventory", "grid", "tandem", "network", "chain"]:
        model = mdpspec.load(WORKLOADS / f"{name}.mdp")
        alone, exact = best_time(partial(mdpspec.solve, model, "exact"), repeats=3, seconds=8)
        whole, default = best_time(partial(mdpspec.solve, model), repeats=3, seconds=8)
        assert np.abs(exact.state_values - default.state_values).max() <= 2 * exact.tolerance
        allowed = max(0.5, alone / 2)
        updates = f"{default.stages[0]['updates']:,}"
        yield name, updates, *map(duration, [alone, whole, max(whole - alone, 0), allowed])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["rate", "overhead", "goal"])
    parser.add_argument("--seeds", type=int, default=2, help="runs of each model for the goal")
    options = parser.parse_args()
    if "rate" in options.parts:
        header = ["Million updates a second", "mdplib", "`q-learning`", "The textbook loop"]
        print_table(header, rate_rows())
    if "overhead" in options.parts:
        header = ["Workload", "Updates", "`exact`", "Default `solve`", "Added", "Allowed"]
        print_table(header, overhead_rows())
    if "goal" in options.parts:
        header = ["Model", "States", "Optimal runs", "Worst loss, of largest value", "Slowest run"]
        print_table(header, goal_rows(options.seeds))


if __name__ == "__main__":
    main()
