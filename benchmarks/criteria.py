"""The other criteria beside our discounted solve and Storm: `python -m benchmarks.criteria`.

Our times are those of `mdpspec.solve(model, "exact")`, with its proof. Storm gets its matrix
ready-made and keeps its default precision; its time counts if its values agree with ours.
"""

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

import mdpspec
from benchmarks.harness import WORKLOADS, best_time, duration, in_fresh_process, print_table, times
from benchmarks.peers import Table, storm_model
from mdpspec.model.arrays import Floats

STEPS = 100
OPTIONS = {"total": {"discount": 1}, "average": {"average": True}, "horizon": {"horizon": STEPS}}
FLAGS = {"total": "--discount 1", "average": "--average", "horizon": f"--horizon {STEPS}"}
CASES = [
    ("grid", "total"),
    ("chain", "total"),
    ("tandem", "average"),
    ("inventory", "average"),
    *((name, "horizon") for name in ["grid", "tandem", "inventory", "rental", "network", "chain"]),
]
TOO_LARGE_AS_A_MATRIX = {"network"}
AGREEMENT = 1e-4  # as a share of the largest value
SECONDS_TO_PREPARE = 20


def load(name: str, kind: str | None) -> mdpspec.Model:
    return mdpspec.load(WORKLOADS / f"{name}.mdp", **OPTIONS.get(kind, {}))


def time_ours(name: str, kind: str | None) -> tuple[float, Floats]:
    model = load(name, kind)
    mdpspec.solve(model, "exact")  # loads the kernels
    # A copy of the model has nothing cached from the solve before.
    seconds, solution = best_time(lambda: mdpspec.solve(replace(model), "exact"), 10, 1.0)
    assert solution.optimal
    return seconds, model.criterion.sign * solution.state_values


def time_storm(name: str, kind: str, limit: int) -> tuple[float, Floats]:
    import stormpy

    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    model = load(name, kind)
    table = Table(*mdpspec.to_pairs(model)[:3], model.criterion.discount)
    shift = 0.0
    if kind == "total":  # Storm wants costs that are not negative, until a labelled goal
        shift, costs = model.terminal_values.max(), np.maximum(-table.rewards, 0.0)
        built, sign, formula = storm_model(replace(table, rewards=costs)), -1, 'Rmin=? [F "goal"]'
        built.labeling.add_label("goal")
        for state in np.flatnonzero(model.is_terminal).tolist():
            built.labeling.add_label_to_state("goal", state)
    else:
        operator = "LRA" if kind == "average" else f"C<={STEPS} discount={table.discount}"
        built, sign, formula = storm_model(table), 1, f"Rmax=? [{operator}]"
    goal = stormpy.parse_property(formula)
    signal.alarm(limit)
    seconds, result = best_time(lambda: stormpy.model_checking(built, goal), 3, 0.5)
    signal.alarm(0)
    return seconds, shift + sign * np.array([float(result[each]) for each in range(table.count)])


@cache
def ours(name: str, kind: str | None) -> Any:
    run = in_fresh_process(time_ours, name, kind, limit=240)
    return sys.exit(f"{name}: {run.failure}") if run.failure else run.result


def beside_storm(name: str, kind: str, limit: int) -> list[str]:
    if name in TOO_LARGE_AS_A_MATRIX:
        return ["not run: 101 million entries", ""]
    seconds, values = ours(name, kind)
    run = in_fresh_process(time_storm, name, kind, limit, limit=SECONDS_TO_PREPARE + limit)
    if run.failure == signal.strsignal(signal.SIGALRM):
        return [f"over {limit} s", f"**over {times(limit / seconds)}**"]
    if run.failure:
        return [run.failure, ""]
    theirs, their_values = run.result
    difference = np.abs(their_values[: len(values)] - values).max() / np.abs(values).max()
    if not difference <= AGREEMENT:
        return [f"off by {difference:.0e} after {duration(theirs)}", ""]
    return [duration(theirs), f"**{times(theirs / seconds)}**"]


def rows(kinds: list[str], limit: int) -> Iterator[list[str]]:
    for name, kind in CASES:
        if kind in kinds:
            seconds, discounted = ours(name, kind)[0], ours(name, None)[0]
            cells = [duration(seconds), duration(discounted), times(seconds / discounted)]
            yield [f"{name} `{FLAGS[kind]}`", *cells, *beside_storm(name, kind, limit)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--criteria", nargs="*", choices=OPTIONS, default=list(OPTIONS))
    parser.add_argument("--limit", type=int, default=8, help="seconds for one solve by Storm")
    options = parser.parse_args()
    header = ["Workload", "`exact`", "Discounted", "Ratio (goal: under 10x)", "Storm"]
    print_table([*header, "Ahead of Storm (goal: 2x)"], rows(options.criteria, options.limit))


if __name__ == "__main__":
    main()
