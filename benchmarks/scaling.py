"""How time and memory grow with the size of each workload: `python -m benchmarks.scaling`.

Each row is a fresh process, whose kernels are already compiled. `--largest` adds the grid of ten
million states.
"""

import argparse
from collections.abc import Iterator

import mdpspec
from benchmarks.exact import workload
from benchmarks.harness import best_time, duration, in_fresh_process, print_table, times
from mdpspec.kernels import expect_work

# The second of each pair stores about ten times as much; network's stores thirty times.
SIZES = {
    "rental": [{"size": 30}, {"size": 68}],
    "inventory": [{"capacity": 500}, {"capacity": 1750}],
    "grid": [{"size": 300}, {"size": 950}],
    "tandem": [{"room": 300}, {"room": 950}],
    "chain": [{"length": 100_000}, {"length": 1_000_000}],
    "network": [{"machines": 12}, {"machines": 16}],
    "random": [{"states": 100_000}, {"states": 1_000_000}],
}
LARGEST_GRID = {"size": 3200}
SECONDS_ALLOWED = 900


def measure(name: str, params: dict[str, int], repeats: int) -> tuple[int, int, float, float]:
    """States, stored outcomes, and the seconds to build and to solve."""
    expect_work(float("inf"))
    mdpspec.solve(workload(name, **SIZES[name][0]), "exact")  # loads the kernels
    building, model = best_time(lambda: workload(name, **params), repeats)
    solving, solution = best_time(lambda: mdpspec.solve(model, "exact"), repeats)
    assert solution.optimal
    return model.state_count, model.stored_outcomes, building, solving


def rows(name: str, sizes: list[dict[str, int]]) -> Iterator[list[str]]:
    first = None
    for params in sizes:
        title = f"{name}, " + ", ".join(f"{key}={value:,}" for key, value in params.items())
        run = in_fresh_process(measure, name, params, 1 if first else 3, limit=SECONDS_ALLOWED)
        if run.failure:
            yield [title, "", "", run.failure, "", ""]
            continue
        states, *figures = *run.result, run.megabytes
        stored, building, solving, peak = figures
        cells = [f"{stored:,}", duration(building), duration(solving), f"{peak:,.0f} MB"]
        if first:
            growth = zip(cells, figures, first, strict=True)
            cells = [f"{cell} ({times(now / before)})" for cell, now, before in growth]
        first = first or figures
        yield [title, f"{states:,}", *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="*", choices=SIZES, default=list(SIZES))
    parser.add_argument("--largest", action="store_true")
    options = parser.parse_args()
    sizes = SIZES | {"grid": SIZES["grid"] + [LARGEST_GRID] * options.largest}
    header = ["Workload", "States", "Stored outcomes", "Build", "`exact`", "Peak memory"]
    print_table(header, (row for name in options.workloads for row in rows(name, sizes[name])))


if __name__ == "__main__":
    main()
