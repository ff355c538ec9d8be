"""Building a model from its text, beside Storm building the same model from PRISM's language.

`--large` adds the grid of ten million states and the network of 16 machines.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import WORKLOADS, best_time, duration, in_fresh_process, print_table, times

MOVES = [("x", "min(y+1,N)"), ("min(x+1,N)", "y"), ("x", "max(y-1,0)"), ("max(x-1,0)", "y")]
TURNS = [(0, 0.8), (1, 0.1), (3, 0.1)]


def grid_in_prism(size: int) -> str:
    def move(way: int) -> str:
        steps = ((MOVES[(way + turn) % 4], chance) for turn, chance in TURNS)
        return " + ".join(f"{chance}:(x'={x})&(y'={y})" for (x, y), chance in steps)

    commands = "\n".join(f"[head{way}] !(x=N & y=N) -> {move(way)};" for way in range(4))
    return f"""mdp
        const int N = {size - 1};
        module grid x : [0..N] init 0; y : [0..N] init 0; {commands} endmodule
        rewards "cost" !(x=N & y=N) : 1 + mod(7*x + 13*y, 5); endrewards"""


def chain_in_prism(length: int) -> str:
    return f"""mdp
        const int N = {length};
        module chain cell : [0..N] init 0;
          [walk] cell<N -> 0.9:(cell'=cell+1) + 0.1:(cell'=cell);
          [run] cell<N -> 0.8:(cell'=min(cell+2,N)) + 0.2:(cell'=max(cell-1,0));
        endmodule
        rewards "cost" [walk] true : 1; [run] true : 1.5; endrewards"""


def ours(name: str, params: dict[str, int], repeats: int) -> tuple[float, int, int, int]:
    """Seconds, states, transitions and stored outcomes. Like Storm's, the time omits imports."""
    import mdpspec

    def build() -> tuple[int, int, int]:
        model = mdpspec.load(WORKLOADS / f"{name}.mdp", params=params)
        return model.state_count, len(model.outcome_targets), model.stored_outcomes

    mdpspec.load(WORKLOADS / "grid.mdp", params={"size": 100})
    seconds, sizes = best_time(build, repeats)
    return seconds, *sizes


def storms(text: str) -> tuple[float, int, int]:
    import stormpy

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.prism")
        path.write_text(text)
        seconds, model = best_time(
            lambda: stormpy.build_model(stormpy.parse_prism_program(str(path))), 2
        )
    return seconds, model.nr_states, model.nr_transitions - 1  # it gives the terminal state a loop


def against_storm() -> Iterator[list[str]]:
    for name, params, text in [
        ("grid", {"size": 1000}, grid_in_prism(1000)),
        ("chain", {"length": 10**6}, chain_in_prism(10**6)),
    ]:
        our, their = in_fresh_process(ours, name, params, 3), in_fresh_process(storms, text)
        if our.failure or their.failure:
            yield [name, "", our.failure or "", "", "", their.failure or "", "", ""]
            continue
        seconds, states, transitions, _ = our.result
        if (states, transitions) != their.result[1:]:
            raise AssertionError(f"{name}: the sizes differ: {our.result}, {their.result}")
        yield [
            name, f"{transitions:,}", duration(seconds), f"{transitions / seconds / 1e6:.1f}",
            f"{our.megabytes:.0f}", duration(their.result[0]), f"{their.megabytes:.0f}",
            times(their.result[0] / seconds),
        ]  # fmt: skip


def alone(large: bool) -> Iterator[list[str]]:
    small = [(name, {}) for name in ("inventory", "rental", "tandem", "network")]
    big = [("network", {"machines": 16}), ("grid", {"size": 3200})] if large else []
    for name, params in [*small, *big]:
        run = in_fresh_process(ours, name, params, 3, limit=600)
        label = " ".join([name, *(f"{key}={value}" for key, value in params.items())])
        if run.failure:
            yield [label, "", "", run.failure, ""]
        else:
            seconds, states, _, stored = run.result
            yield [label, f"{states:,}", f"{stored:,}", duration(seconds), f"{run.megabytes:.0f}"]


def main() -> None:
    columns = ["Transitions", "mdpspec", "Millions a second", "MB", "Storm", "Storm's MB", "Ratio"]
    print_table(["Model", *columns], against_storm())
    print_table(["Model", "States", "Stored outcomes", "Time", "MB"], alone("--large" in sys.argv))


if __name__ == "__main__":
    main()
