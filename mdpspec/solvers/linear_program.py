"""The linear programs of an MDP, on SciPy's HiGHS.

The unknowns are flows: how much passes each choice and each chance node when one unit starts in
every state. At a vertex of the feasible set each state's flow takes one choice, which is a policy.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.optimize import OptimizeResult, linprog

from mdpspec import progress
from mdpspec.diagnostics import UsageError
from mdpspec.model.arrays import Floats, Indices
from mdpspec.model.expectation import expected
from mdpspec.model.model import Model
from mdpspec.policy.regret import gaps
from mdpspec.solvers import optimize as exact
from mdpspec.solvers.answer import Answer, Estimate
from mdpspec.solvers.evaluate import policy_values
from mdpspec.solvers.frequencies import choice_frequencies, node_rows
from mdpspec.threads import interruptibly

NEGLIGIBLE = 1e-9  # as a flow, or as a reduced cost with rewards scaled to 1
WIDEST_RANGE = 1e6
INFEASIBLE = 2
OPTIONS = {"dual_feasibility_tolerance": 1e-10}


class _UnsolvedError(Exception):
    """A shortcut does not fit the model, or HiGHS lacks the precision."""


class _InfeasibleError(_UnsolvedError):
    pass


def optimize(model: Model, method: str, tolerance: float, guess: Estimate | None = None) -> Answer:
    """Solve the program, then check its policy as any other, and mend it if it falls short."""
    if model.criterion.horizon is not None:
        raise UsageError(
            "`linear-program` does not fit a horizon, where the policy depends on the steps left. "
            "Use `exact` or `value-iteration`."
        )
    program = _Program.of(model)
    try:
        own = policy_values(model, program.choices(), tolerance)
    except _UnsolvedError:
        answer = exact.optimize(model, "exact", tolerance)
        ending: dict[str, int | str] = {"answered_by": "exact"}
    else:
        answer = exact.optimize(model, "exact", tolerance, own)
        ending = {"actions_changed": _actions_changed(own, answer)}
    return replace(
        answer,
        work={"iterations": program.iterations, **ending},
        choice_frequencies=choice_frequencies(model, answer.choices),
    )


def _actions_changed(own: Answer, answer: Answer) -> int:
    """Exchanging one tie for another is no change, unless the first made no progress."""
    moved = np.flatnonzero(own.choices != answer.choices)
    losing = gaps(answer.state_values, own.state_values)[moved] > 2 * answer.tolerance
    return int(np.count_nonzero(losing | ~answer.tied[own.choices[moved]]))


def _scale(rewards: Floats) -> float:
    """HiGHS's tolerances are absolute, and one huge penalty must not hide all other rewards."""
    sizes = np.abs(rewards[rewards != 0])
    return max(float(np.median(sizes)), float(sizes.max()) / WIDEST_RANGE) if len(sizes) else 1.0


@dataclass
class _Program:
    """Rows are the acting states and then the nodes; columns the choices and then the nodes."""

    model: Model
    acting: Indices
    leaving: sparse.csr_array  # the flow out of each state; nothing for the nodes
    balance: sparse.csr_array  # the flow out of each state or node, less the flow into it
    iterations: int = 0

    @staticmethod
    def of(model: Model) -> "_Program":
        states, nodes, choices = model.state_count, model.node_count, model.choice_count
        acting = np.flatnonzero(~model.is_terminal).astype(np.int32)
        rows = np.append(acting, np.arange(states, states + nodes)).astype(np.int32)

        def marking(vertices: Indices, first_column: int) -> sparse.csr_array:
            places = vertices, first_column + np.arange(len(vertices))
            shape = states + nodes, choices + nodes
            return sparse.csr_array((np.ones(len(vertices)), places), shape)

        leaving = marking(model.choice_states, 0)
        passing = marking(states + np.arange(nodes, dtype=np.int32), choices)
        entering = model.criterion.discount * marking(states + model.choice_nodes, 0)
        drawn = sparse.hstack([sparse.csr_array((states + nodes, choices)), node_rows(model).T])
        balance = sparse.csr_array(leaving + passing - entering - drawn)
        return _Program(model, acting, leaving[rows], balance[rows])

    def choices(self) -> Indices:
        model = self.model
        choices = np.full(model.state_count, -1, np.int32)
        if len(self.acting):
            flows = self._flows()[: model.choice_count]
            order = np.lexsort((-flows, model.choice_states))
            choices[self.acting] = order[model.choice_starts[self.acting]]
        return choices

    def _flows(self) -> Floats:
        if self.model.criterion.discount < 1:
            return self._passing()
        with suppress(_UnsolvedError):
            return self._with_one_gain()
        return self._with_any_gains()

    def _passing(self) -> Floats:
        """The best flow that fades or ends."""
        gains = self._by_column(self._rewards())
        flows: Floats = self._maximized(gains, self.balance, self._units()).x
        return flows

    def _with_one_gain(self) -> Floats:
        """Two small programs serve if all states should end, or all reach one best cycle.

        The first finds the best that one unit of flow can earn by circling.
        """
        model, rewards = self.model, self.model.expected_rewards
        if not (model.is_terminal.any() or model.criterion.average):
            raise _UnsolvedError
        steps = sparse.csr_array(self._by_column(np.ones(model.choice_count))[None])
        matrix = sparse.vstack([self.balance, steps], format="csr")
        sources = np.append(np.zeros(len(self._units())), 1.0)
        if model.is_terminal.any():
            with suppress(_InfeasibleError):  # nothing can circle
                if self._maximized(self._by_column(rewards), matrix, sources).fun < NEGLIGIBLE:
                    raise _UnsolvedError  # circling loses nothing, so it may beat ending
            return self._passing()
        circling = self._maximized(self._by_column(rewards), matrix, sources).x[: len(rewards)]
        # The cycle's busiest state keeps its choice, and all others head for it.
        anchor = int(circling.argmax())
        state = model.choice_states[anchor]
        rows = np.arange(len(self._units())) != state
        columns = np.pad(model.choice_states != state, (0, model.node_count), constant_values=True)
        above = self._by_column(rewards - circling @ rewards)[columns]
        flows = np.zeros(len(columns))
        flows[columns] = self._maximized(
            above, self.balance[rows][:, columns], self._units()[rows]
        ).x
        flows[anchor] = 1.0
        return flows

    def _with_any_gains(self) -> Floats:
        """Flow is either passing through, or circling for ever where it has settled.

        The first program maximizes what the circling flow earns a step: the long-run average.
        Among its solutions, the second maximizes what passing flow earns above that: the bias,
        which is the total reward wherever that is finite.
        """
        model, (height, width) = self.model, self.balance.shape
        circles = sparse.hstack([sparse.csr_array((height, width)), self.balance])
        matrix = sparse.vstack([sparse.hstack([self.balance, self.leaving]), circles], format="csc")
        sources = np.pad(self._units(), (0, height))
        earned = np.pad(self._by_column(model.expected_rewards), (width, 0))
        first = self._maximized(earned, matrix, sources)
        gains = np.zeros(model.state_count)
        gains[self.acting] = (
            -_scale(model.expected_rewards) * first.eqlin.marginals[: len(self.acting)]
        )
        kept = np.flatnonzero((first.lower.marginals <= NEGLIGIBLE) | (first.x > 0))
        above = np.pad(self._by_column(self._rewards() - gains[model.choice_states]), (0, width))
        flows = np.zeros(2 * width)
        flows[kept] = self._maximized(above[kept], matrix[:, kept], sources).x
        passing, circling = flows.reshape(2, width)[:, : model.choice_count]
        has_settled = np.bincount(model.choice_states, circling) > NEGLIGIBLE
        taken: Floats = np.where(has_settled[model.choice_states], circling, passing)
        return taken

    def _rewards(self) -> Floats:
        """Terminal states have no row, so their values are paid on the way in."""
        model = self.model
        if model.criterion.average:
            return model.expected_rewards
        endings = expected(model, model.terminal_values)
        return model.expected_rewards + model.criterion.discount * endings

    def _by_column(self, rewards: Floats) -> Floats:
        return np.pad(rewards / _scale(rewards), (0, self.model.node_count))

    def _units(self) -> Floats:
        return np.pad(np.ones(len(self.acting)), (0, self.model.node_count))

    def _maximized(self, gains: Floats, matrix: sparse.sparray, sources: Floats) -> OptimizeResult:
        progress.report("Solving the linear program")
        for method in ("highs-ipm", "highs-ds"):
            solve = partial(
                linprog, -gains, A_eq=matrix, b_eq=sources, method=method, options=OPTIONS
            )
            result = interruptibly(solve)
            self.iterations += int(result.nit)
            if result.success:
                return result
        raise _InfeasibleError if result.status == INFEASIBLE else _UnsolvedError
