"""What a picture and a report add to a solve, and the size of their files."""

import tempfile
from functools import partial
from pathlib import Path

import mdpspec
from benchmarks.harness import WORKLOADS, best_time, duration, in_fresh_process, print_table

OUTPUTS = {
    "plot.png": {},
    "plot.svg": {},
    "graph.svg": {"view": "graph"},
    "graph.dot": {},
    "report.html": {},
}


def measure(spec: Path) -> list[str]:
    model = mdpspec.load(spec)
    seconds, solution = best_time(lambda: mdpspec.solve(model, "exact"), repeats=1)
    row = [f"{model.state_count:,}", duration(seconds)]
    with tempfile.TemporaryDirectory() as folder:
        for name, options in OUTPUTS.items():
            path = Path(folder, name)
            seconds, _ = best_time(partial(solution.save, path, **options), repeats=2)
            row.append(f"{duration(seconds)}, {path.stat().st_size / 1000:,.0f} kB")
    return row


def main() -> None:
    specs = [mdpspec.example("four_by_three"), *sorted(WORKLOADS.glob("*.mdp"))]
    runs = ((spec.stem, in_fresh_process(measure, spec, limit=90)) for spec in specs)
    rows = ([name, *(run.result or [run.failure])] for name, run in runs)
    print_table(["model", "states", "exact solve", *OUTPUTS], rows)


if __name__ == "__main__":
    main()
