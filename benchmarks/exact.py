"""`exact` beside the other solvers that pip can install: `python -m benchmarks.exact`.

Every solver runs in a process of its own, to a tolerance of 1e-6. Our time is `mdpspec.solve` with
its proof. A peer's is that of its fastest setting, and counts only if its values agree with ours.
"""

import argparse
import json
import os
import pickle
import resource
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

import mdpspec
from benchmarks import harness
from benchmarks.harness import best_time, duration, in_fresh_process, print_table, times
from benchmarks.peers import PEERS, TOLERANCE, Table

GOALS = {"rental": 30, "inventory": 10, "grid": 10, "tandem": 3, "random": 2}
AGREEMENT = 10 * TOLERANCE
SECONDS_TO_PREPARE = 120
MOST_PEER_BYTES = 12 * 10**9

TWO_STATES = """discount 0.95
a -risk-> a  prob 0.5  reward 5
a -risk-> b  prob 0.5  reward 5
a -cash-> b  reward 10
b -wait-> b  cost 1
"""
TWO_STATES_IN_QUANTECON = """from quantecon.markov import DiscreteDP
problem = DiscreteDP([5, 10, -1], [[0.5, 0.5], [0, 1], [0, 1]], 0.95, [0, 0, 1], [0, 1, 0])
print(problem.solve().v[0])
"""


class Timing(NamedTuple):
    seconds: float
    setting: str
    megabytes: float
    difference: float  # from our values


def random_model(states: int = 100_000, actions: int = 8, successors: int = 8) -> mdpspec.Model:
    random, rows = np.random.default_rng(0), states * actions
    chances = random.dirichlet(np.ones(successors), rows).ravel()
    places = np.repeat(np.arange(rows), successors), random.integers(states, size=len(chances))
    transitions = sparse.csr_array((chances, places), shape=(rows, states))
    owners = np.repeat(np.arange(states), actions)
    return mdpspec.from_pairs(owners, transitions, random.random(rows), discount=0.99)


def workload(name: str, **params: int) -> mdpspec.Model:
    if name == "random":
        return random_model(**params)
    return mdpspec.load(harness.WORKLOADS / f"{name}.mdp", params=params)


def prepare(name: str, folder: Path) -> None:
    model = workload(name)
    pairs = mdpspec.to_pairs(model)
    table = Table(*pairs[:3], model.criterion.discount)
    (folder / "model").write_bytes(pickle.dumps(model))
    (folder / "table").write_bytes(pickle.dumps(table))
    mdpspec.solve(model, "exact")  # compiles the kernels


def time_ours(folder: Path) -> float:
    model = pickle.loads((folder / "model").read_bytes())
    # A copy of the model has nothing cached from the solve before.
    seconds, solution = best_time(lambda: mdpspec.solve(replace(model), "exact"), 20, 3.0)
    assert solution.optimal
    assert solution.error_bound <= TOLERANCE
    np.save(folder / "values.npy", model.criterion.sign * solution.state_values)
    return seconds


def time_peer(peer: str, folder: Path, limit: float) -> None:
    """Each attempt is written down as it ends, since the next may be stopped with the process."""
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_PEER_BYTES, MOST_PEER_BYTES))
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    with (folder / "table").open("rb") as file:
        table = pickle.load(file)
    ours = np.load(folder / "values.npy")

    def attempt(setting: str, solve: Callable[[], Any], values_of: Callable[[Any], Any]) -> float:
        signal.setitimer(signal.ITIMER_REAL, limit)
        seconds, result = best_time(solve, repeats=1 if peer == "mdpsolver" else 3, seconds=0.5)
        signal.setitimer(signal.ITIMER_REAL, 0)
        difference = float(np.abs(np.ravel(values_of(result)) - ours).max())
        with (folder / peer).open("a") as file:
            print(json.dumps([seconds, setting, harness.peak_megabytes(), difference]), file=file)
        return seconds

    PEERS[peer](table, attempt)


def best_of(peer: str, folder: Path, limit: float) -> Timing | str:
    """The fastest attempt that agrees with us, or why there is none."""
    (folder / peer).touch()
    run = in_fresh_process(time_peer, peer, folder, limit, limit=SECONDS_TO_PREPARE + 10 * limit)
    timings = sorted(Timing(*json.loads(line)) for line in (folder / peer).read_text().splitlines())
    if agreeing := [timing for timing in timings if timing.difference <= AGREEMENT]:
        return agreeing[0]
    if timings:
        return f"off by {timings[0].difference:.0e} after {duration(timings[0].seconds)}"
    return f"over {limit:g} s" if run.failure == signal.strsignal(signal.SIGALRM) else run.failure


def solver_rows(names: list[str], peers: list[str], limit: float) -> Iterator[list[str]]:
    for name in names:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            prepared = in_fresh_process(prepare, name, folder, limit=SECONDS_TO_PREPARE)
            ours = prepared if prepared.failure else in_fresh_process(time_ours, folder)
            if ours.failure:
                sys.exit(f"{name}: {ours.failure}")
            results = [best_of(peer, folder, limit) for peer in peers]
        timings = [result for result in results if isinstance(result, Timing)]
        lead = times(min(timings).seconds / ours.result) if timings else "no peer finished"
        cells = [f"{duration(ours.result)}, {ours.megabytes:,.0f} MB", *map(described, results)]
        yield [name, *cells, f"**{lead}**", f"{GOALS[name]}x"]


def described(result: Timing | str) -> str:
    if isinstance(result, str):
        return result
    return f"{duration(result.seconds)}, {result.megabytes:,.0f} MB ({result.setting})"


def process_rows() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "two.mdp")
        spec.write_text(TWO_STATES)
        ours = harness.run_command(harness.MDPSPEC, "solve", spec, "--json", repeats=5)
    theirs = harness.run_command(sys.executable, "-c", TWO_STATES_IN_QUANTECON, repeats=5)
    if failure := ours.failure or theirs.failure:
        sys.exit(f"two states: {failure}")
    value = json.loads(ours.result)["states"][0]["value"]
    assert abs(value - float(theirs.result)) <= TOLERANCE
    cells = [f"{duration(run.seconds)}, {run.megabytes:,.0f} MB" for run in (ours, theirs)]
    yield ["two states", *cells, f"**{times(theirs.seconds / ours.seconds)}**", "2x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="*", choices=GOALS, default=list(GOALS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--limit", type=float, default=8.0, help="seconds for one peer's solve")
    options = parser.parse_args()
    header = ["Workload", "`exact`", *options.peers, "Ahead of the fastest", "Goal"]
    print_table(header, solver_rows(options.workloads, options.peers, options.limit))
    print_table(["Whole process", "`mdpspec solve`", "QuantEcon", "Ahead", "Goal"], process_rows())


if __name__ == "__main__":
    main()
