"""Each reader and writer, beside a peer where there is one: `python -m benchmarks.formats`."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import networkx as nx
import numpy as np
import pandas
import stormpy
from quantecon.markov import DiscreteDP
from scipy import sparse

import mdpspec
from benchmarks.harness import MDPSPEC, best_time, duration, print_table, run_command
from mdpspec.formats.saving import write_model
from mdpspec.model.model import Model

DISCOUNT = 0.95
ACTIONS, WIDTH = 4, 5
STEPS = 200_000
HEADER = ["Job", "Size", "mdpspec", "Peer", "Peer's time", "Ratio"]
# The number of edges for each extension. Those that go through networkx get fewer.
EDGES = {
    ".csv": 10**6,
    ".cassandra": 10**6,
    ".drn": 10**6,
    ".npz": 10**6,
    ".mdp": 10**5,
    ".json": 10**5,
    ".graphml": 10**5,
}


def random_pairs(edges: int) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)
    rows = edges // WIDTH
    count = rows // ACTIONS
    targets = (rng.integers(count, size=(rows, 1)) + np.arange(WIDTH) * 7) % count
    chances = (1 + rng.multinomial(1000 - WIDTH, [1 / WIDTH] * WIDTH, rows)) / 1000
    parts = (chances.ravel(), np.sort(targets).ravel(), np.arange(rows + 1) * WIDTH)
    states, actions = np.divmod(np.arange(rows), ACTIONS)
    return states, sparse.csr_array(parts, (rows, count)), rng.random(rows).round(3), actions


def agree(model: Model, matrix: Any, rewards: Any) -> None:
    ours = mdpspec.to_pairs(model)
    assert abs(ours.transitions - matrix).max() < 1e-12
    assert np.allclose(ours.rewards, rewards)


def row(job: str, size: str, ours: float, peer: str = "", theirs: float = 0.0) -> list[str]:
    compared = [peer, duration(theirs), f"{theirs / ours:.2g}x"] if peer else ["", "", ""]
    return [job, size, duration(ours), *compared]


def pandas_reads(path: Path) -> tuple[Any, Any]:
    """What a user would write instead, with names kept as text. It validates nothing."""
    names = dict.fromkeys(["state", "action", "next_state"], str)
    table = pandas.read_csv(path, dtype=names, keep_default_na=False)
    states, known = pandas.factorize(pandas.concat([table["state"], table["next_state"]]))
    rows = table.groupby(["state", "action"], sort=False).ngroup().to_numpy()
    cells = (table["probability"], (rows, states[len(table) :]))
    matrix = sparse.csr_array(cells, (rows.max() + 1, len(known)))
    return matrix, np.bincount(rows, table["probability"] * table["reward"])


def peers(path: Path, model: Model) -> dict[str, tuple[str, Callable[[], object]]]:
    other = path.with_stem("other")
    if path.suffix == ".csv":
        agree(model, *pandas_reads(path))
        table = pandas.read_csv(path)
        return {
            "read": ("pandas, SciPy", lambda: pandas_reads(path)),
            "write": ("pandas", lambda: table.to_csv(other, index=False)),
        }
    if path.suffix == ".drn":
        built = stormpy.build_model_from_drn(path)
        return {
            "read": ("Storm's parser alone", lambda: stormpy.build_model_from_drn(path)),
            "write": ("Storm", lambda: stormpy.io.export_to_drn(built, other)),
        }
    if path.suffix == ".graphml":
        return {"read": ("networkx's parser alone", lambda: nx.read_graphml(path))}
    return {}


def file_rows(path: Path, edges: int) -> Iterator[list[str]]:
    pairs = random_pairs(edges)
    model = mdpspec.from_pairs(*pairs, discount=DISCOUNT)
    seconds = {"write": best_time(lambda: write_model(model, path), repeats=3)[0]}
    seconds["read"], again = best_time(lambda: mdpspec.load(path, discount=DISCOUNT), repeats=3)
    agree(again, *pairs[1:3])
    rivals = peers(path, model)
    for job in ("read", "write"):
        peer, work = rivals.get(job, ("", lambda: None))
        theirs, _ = best_time(work, repeats=3)
        yield row(f"{job} `{path.suffix}`", f"{edges:,} edges", seconds[job], peer, theirs)


def command_row(table: Path) -> list[str]:
    run = run_command(MDPSPEC, "check", table, "--discount", str(DISCOUNT))
    assert run.failure is None
    size = f"{EDGES['.csv']:,} rows; {run.megabytes:.0f} MB peak"
    return row("`mdpspec check` of a table", size, run.seconds)


def pairs_row() -> list[str]:
    states, matrix, rewards, actions = pairs = random_pairs(10**7)
    ours, model = best_time(lambda: mdpspec.from_pairs(*pairs, discount=DISCOUNT))
    theirs, problem = best_time(lambda: DiscreteDP(rewards, matrix, DISCOUNT, states, actions))
    agree(model, problem.Q, problem.R)
    peer = "QuantEcon, which neither copies nor checks totals"
    return row("`from_pairs`", f"{matrix.nnz:,} entries", ours, peer, theirs)


def episode_length(env: Any) -> float:
    episodes = 0
    env.reset(seed=0)
    for action in np.random.default_rng(0).integers(4, size=STEPS).tolist():
        if env.step(action)[2]:
            episodes += 1
            env.reset()
    return STEPS / episodes


def stepping_row() -> list[str]:
    lake = gymnasium.make("FrozenLake-v1").unwrapped
    env = mdpspec.from_gymnasium(lake, discount=DISCOUNT).to_gymnasium()
    ours, our_length = best_time(lambda: episode_length(env))
    theirs, their_length = best_time(lambda: episode_length(lake))
    assert abs(our_length / their_length - 1) < 0.03
    return row("`to_gymnasium` steps", f"{STEPS:,} steps", ours, "FrozenLake, unwrapped", theirs)


def all_rows(folder: Path) -> Iterator[list[str]]:
    yield pairs_row()
    yield stepping_row()
    for extension, edges in EDGES.items():
        yield from file_rows(folder / f"model{extension}", edges)
    yield command_row(folder / "model.csv")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(HEADER, all_rows(Path(folder)))


if __name__ == "__main__":
    main()
