"""Other solvers. Each gets its matrices ready-made, and only its solving is timed.

A peer tries its methods and settings through `attempt`, the most promising first: an attempt that
passes the time limit ends the peer's turn.
"""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from mdpspec.model.arrays import Floats, Indices

TOLERANCE = 1e-6
ENOUGH_ITERATIONS = 1_000_000

# Takes the name of a setting, the call to time, and how to get the values from what that returns.
Attempt = Callable[[str, Callable[[], Any], Callable[[Any], Any]], float]


@dataclass(frozen=True)
class Table:
    """A matrix row for each choice. Every state has at least one."""

    states: Indices
    transitions: sparse.csr_array
    rewards: Floats
    discount: float

    @property
    def count(self) -> int:
        return self.transitions.shape[1]

    @property
    def starts(self) -> Indices:
        return np.searchsorted(self.states, np.arange(self.count + 1))

    @property
    def actions(self) -> Indices:
        return np.arange(len(self.states)) - self.starts[self.states]


def descend(time_at: Callable[[int], float], settings: list[int], first: int) -> None:
    """Try larger settings while they are faster, and if none was, smaller ones."""
    middle = settings.index(first)
    best = start = time_at(first)
    for others in settings[middle + 1 :], settings[:middle][::-1]:
        for setting in others:
            if (seconds := time_at(setting)) > best:
                break
            best = seconds
        if best < start:
            return


def quantecon(table: Table, attempt: Attempt) -> None:
    from quantecon.markov import DiscreteDP

    transitions = sparse.csr_matrix(table.transitions)
    problem = DiscreteDP(table.rewards, transitions, table.discount, table.states, table.actions)
    problem.solve("mpi", max_iter=1)  # compiles its kernels

    def time_of(name: str, method: str, **settings: int) -> float:
        solve = partial(problem.solve, method, None, TOLERANCE, ENOUGH_ITERATIONS, **settings)
        return attempt(name, solve, lambda result: result.v)

    descend(lambda k: time_of(f"MPI, k={k}", "mpi", k=k), [2, 5, 10, 20, 50, 100, 200, 500], 20)
    time_of("policy iteration", "pi")


def mdpsolver(table: Table, attempt: Attempt) -> None:
    import mdpsolver

    def by_state(rows: list[Any]) -> list[Any]:
        return [rows[first:last] for first, last in pairwise(table.starts.tolist())]

    def by_choice(entries: Any) -> list[Any]:
        listed, starts = entries.tolist(), table.transitions.indptr.tolist()
        return by_state([listed[first:last] for first, last in pairwise(starts)])

    matrices = {
        "rewards": by_state(table.rewards.tolist()),
        "tranMatProbs": by_choice(table.transitions.data),
        "tranMatColumns": by_choice(table.transitions.indices),
    }
    for update in ["standard", "gs"]:
        model = mdpsolver.model()  # a new one, since it would start from its last answer
        model.mdp(discount=table.discount, **matrices)
        solve = partial(model.solve, tolerance=TOLERANCE, update=update, makeFinalCheck=False)
        attempt(f"MPI, {update}", solve, lambda _, model=model: model.getValueVector())


def storm_model(table: Table) -> Any:
    import stormpy

    entries, models = table.transitions.tocoo(), stormpy.models
    builder = stormpy.datastructures.SparseMatrixBuilder[float](
        *entries.shape, entries.nnz, has_custom_row_grouping=True, row_groups=table.count
    )
    columns = (entries.row, entries.col, entries.data, table.starts[:-1])
    builder.add_next_values(*(column.tolist() for column in columns))
    labels = models.StateLabeling(table.count)
    labels.add_label("init")
    labels.add_label_to_state("init", 0)
    rewards = models.SparseRewardModel[float](None, table.rewards.tolist())
    parts = models.SparseModelComponents[float](builder.build(), labels, {"reward": rewards})
    return models.SparseMdp[float](parts)


def storm(table: Table, attempt: Attempt) -> None:
    import stormpy

    model = storm_model(table)
    goal = stormpy.parse_property(f"Rmax=? [Cdiscount={table.discount}]")
    for name, environment in [
        ("plain", stormpy.Environment()),
        ("sound", stormpy.environments.sound()),
    ]:
        environment.solver().min_max().precision = stormpy.Rational(TOLERANCE)
        environment.solver().min_max().relative_termination_criterion = False
        solve = partial(stormpy.model_checking, model, goal, environment=environment)
        attempt(name, solve, lambda result: [float(result[each]) for each in range(table.count)])


def mdplib(table: Table, attempt: Attempt) -> None:
    from mdp import MDP
    from mdp._core import _mdp_core

    entries = table.transitions.tocoo()
    rows = entries.row
    columns = table.states[rows], table.actions[rows], entries.col, entries.data
    with tempfile.TemporaryDirectory() as folder:  # it insists on reading a file, slowly
        path = Path(folder, "first.csv")
        path.write_text("header\n0,0,0,1,0\n")
        problem = MDP(range(table.count), range(table.actions.max() + 1), None, None, False, path)
    problem.transition_matrix = np.column_stack([*columns, table.rewards[rows]])
    problem.transition_index = _mdp_core.build_transition_index(problem.transition_matrix)
    residual = TOLERANCE * (1 - table.discount)
    settings = {"max_iter": ENOUGH_ITERATIONS, "verbose": False, "norm_type": 1}
    for name, method in {"Gauss-Seidel": problem.VIGS, "policy iteration": problem.PI}.items():
        attempt(name, partial(method, table.discount, residual, **settings), lambda it: it.value)


def pymdptoolbox(table: Table, attempt: Attempt) -> None:
    from mdptoolbox import mdp

    mdp._util.check = lambda *_: None  # its check of a sparse matrix makes it dense
    counts = np.diff(table.starts)
    rows = table.starts[:-1] + np.minimum(np.arange(counts.max())[:, None], counts - 1)
    matrices = [sparse.csr_matrix(table.transitions[each]) for each in rows]
    rewards = table.rewards[rows].T

    def solve() -> Any:
        solver = mdp.PolicyIterationModified(matrices, rewards, table.discount, TOLERANCE, 100)
        solver.run()
        return solver

    def values_of(solver: Any) -> Floats:
        """It stops once all values rise alike, and leaves the rest of the rise out."""
        values = np.array(solver.V)
        rise = (table.rewards + table.discount * (table.transitions @ values))[rows].max(0) - values
        return values + (rise.min() + rise.max()) / 2 / (1 - table.discount)

    attempt("MPI", solve, values_of)


PEERS = {
    "QuantEcon": quantecon,
    "mdpsolver": mdpsolver,
    "Storm": storm,
    "mdplib": mdplib,
    "pymdptoolbox": pymdptoolbox,
}
