"""Evaluating and simulating a policy beside QuantEcon; then the linear program and rules."""

from collections.abc import Iterator

import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse

import mdpspec
from benchmarks.harness import WORKLOADS, best_time, duration, print_table, times
from mdpspec.model.flatten import flatten
from mdpspec.model.model import Model
from mdpspec.solvers.evaluate import policy_values

BESIDE_A_PEER = [
    ("inventory", {"capacity": 30, "mean_demand": 5}),
    ("inventory", {}),
    ("rental", {}),
    ("network", {"machines": 9}),
    ("tandem", {}),
    ("grid", {}),
]
PROGRAMS = [
    ("inventory", {"capacity": 100, "mean_demand": 10}),
    ("rental", {"size": 12, "most_moved": 3}),
    ("tandem", {"room": 40}),
    ("grid", {"size": 40}),
]
RULES = [
    ("inventory", {}),
    ("rental", {}),
    ("network", {}),
    ("tandem", {}),
    ("grid", {}),
    ("chain", {}),
]
EPISODES = 2_000
STEPS = 500


def load(name: str, params: dict[str, int]) -> tuple[str, Model]:
    model = mdpspec.load(WORKLOADS / f"{name}.mdp", params=params)
    return f"{name}, {model.state_count:,} states", model


def as_quantecon(model: Model) -> DiscreteDP:
    """A terminal state, worth 0 in these workloads, becomes one that stays put."""
    flat, ends = flatten(model), np.flatnonzero(model.is_terminal)
    count = model.state_count
    entries = flat.outcome_probabilities, flat.outcome_targets, flat.outcome_starts
    moves = sparse.csr_matrix(entries, (flat.choice_count, count), copy=True)
    moves.sum_duplicates()
    places = np.arange(flat.choice_count) - flat.choice_starts[flat.choice_states]
    return DiscreteDP(
        np.pad(flat.expected_rewards, (0, len(ends))),
        sparse.vstack([moves, sparse.identity(count, format="csr")[ends]], format="csr"),
        model.criterion.discount,
        np.append(flat.choice_states, ends),
        np.pad(places, (0, len(ends))),
    )


def beside_quantecon(name: str, params: dict[str, int]) -> Iterator[list[str]]:
    title, model = load(name, params)
    solution, peer = mdpspec.solve(model, "exact"), as_quantecon(model)
    places = np.maximum(solution.choices - model.choice_starts[:-1], 0)

    ours, own = best_time(lambda: policy_values(model, solution.choices))
    theirs, values = best_time(lambda: peer.evaluate_policy(places))
    np.testing.assert_allclose(own.state_values, values, rtol=1e-9, atol=1e-6)
    yield [title, "a policy's values", duration(ours), duration(theirs), times(theirs / ours)]

    def peer_returns() -> np.ndarray:
        starts = np.random.default_rng(0).choice(len(places), EPISODES, p=model.start_probabilities)
        paths = peer.controlled_mc(places).simulate_indices(STEPS, starts, random_state=0)
        return peer.RQ_sigma(places)[0][paths] @ model.criterion.discount ** np.arange(STEPS)

    ours, found = best_time(lambda: mdpspec.simulate(solution, episodes=EPISODES, max_steps=STEPS))
    theirs, returns = best_time(peer_returns)
    spread = np.hypot(found.standard_error or 0.0, returns.std() / np.sqrt(EPISODES))
    np.testing.assert_allclose(found.mean, returns.mean(), atol=5 * spread)
    work = f"{EPISODES:,} episodes of {STEPS} steps"
    yield [title, work, duration(ours), duration(theirs), times(theirs / ours)]


def program_row(name: str, params: dict[str, int]) -> list[str]:
    title, model = load(name, params)
    exact, solution = best_time(lambda: mdpspec.solve(model, "exact"))
    seconds, found = best_time(lambda: mdpspec.solve(model, "linear-program"), repeats=2)
    np.testing.assert_allclose(found.state_values, solution.state_values, atol=2e-6)
    return [title, duration(seconds), duration(exact), str(found.stages[0]["actions_changed"])]


def rules_row(name: str, params: dict[str, int]) -> list[str]:
    title, model = load(name, params)
    solution = mdpspec.solve(model, "exact")
    whole, rules = best_time(lambda: mdpspec.find_rules(solution), repeats=1)
    short, few = best_time(lambda: mdpspec.find_rules(solution, 5), repeats=1)
    lines = f"{len(rules.lines):,}" + ("" if rules.optimal else " (not optimal)")
    share = few.start_loss / abs(solution.start_value)
    return [title, lines, duration(whole), f"{share:.2%}", duration(short)]


def main() -> None:
    print_table(
        ["Model", "Work", "mdpspec", "QuantEcon", "Speed-up"],
        (row for workload in BESIDE_A_PEER for row in beside_quantecon(*workload)),
    )
    print_table(
        ["Model", "linear-program", "exact", "Actions mended"],
        (program_row(*workload) for workload in PROGRAMS),
    )
    print_table(
        ["Model", "Lines of rules", "Time", "Loss of 5 lines from the start", "Time"],
        (rules_row(*workload) for workload in RULES),
    )


if __name__ == "__main__":
    main()
