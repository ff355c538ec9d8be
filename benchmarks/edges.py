"""An edge file, read and solved by the command: time and memory against its size."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import MDPSPEC, duration, print_table, run_command

SIZES = (10_000, 100_000, 400_000)
ACTIONS, OUTCOMES = 4, 2


def lines(edges: int) -> Iterator[str]:
    rng, states = random.Random(0), edges // (ACTIONS * OUTCOMES)
    yield "discount 0.95"
    for edge in range(edges):
        state, action = divmod(edge // OUTCOMES, ACTIONS)
        outcome = f"s{rng.randrange(states)} prob {1 / OUTCOMES} reward {rng.random():.3f}"
        yield f"s{state} -a{action}-> {outcome}"


def rows(folder: Path) -> Iterator[list[str]]:
    before = None
    for edges in SIZES:
        spec = folder / "edges.mdp"
        spec.write_text("\n".join(lines(edges)))
        run = run_command(MDPSPEC, "solve", spec, repeats=2, limit=120)
        assert "Proved optimal" in run.result, run.failure
        growth = ["", ""]
        if before:
            more = edges - before[0]
            growth = [
                f"{(run.seconds - before[1].seconds) / more * 1e6:.0f} µs",
                f"{(run.megabytes - before[1].megabytes) / more * 1e3:.1f} kB",
            ]
        yield [f"{edges:,}", duration(run.seconds), f"{run.megabytes:.0f} MB", *growth]
        before = edges, run


def main() -> None:
    header = [
        "Edges",
        "`mdpspec solve`",
        "Peak memory",
        "Time an added edge",
        "Memory an added edge",
    ]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, rows(Path(folder)))


if __name__ == "__main__":
    main()
