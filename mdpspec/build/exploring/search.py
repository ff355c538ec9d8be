"""Drives the machine's search, gives it room, and stops it at the limits."""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from mdpspec import progress
from mdpspec.build import machine as op
from mdpspec.build.exploring.plan import Plan
from mdpspec.diagnostics import Diagnostic, counted
from mdpspec.kernels import expect_work
from mdpspec.model.arrays import Floats

Item = TypeVar("Item", bound=np.generic)

FIRST_EFFORT, MOST_EFFORT = 2**14, 2**26
MOST_FAULTS = 100
REHASHED_AT_ONCE = 2**22
# Sharing is judged once this many choices have been seen, and is given up only for narrow draws.
TRIAL_CHOICES = 20_000
LEAST_UNSHARED, WIDEST_UNSHARED = 0.7, 16


def blank_record(
    states: int = 0, choices: int = 0, nodes: int = -1, outcomes: int = 0, pays: bool = False
) -> op.Record:
    return op.Record(
        start_weights=np.zeros(states),
        choice_states=np.empty(choices, np.int32),
        choice_actions=np.empty(choices, np.int32),
        choice_rewards=np.empty(choices),
        choice_nodes=np.empty(choices, np.int32),
        outcome_starts=np.full(nodes + 1, outcomes, np.int32),
        outcome_targets=np.empty(outcomes, np.int32),
        outcome_probabilities=np.empty(outcomes),
        outcome_rewards=np.empty(outcomes if pays else 0),
    )


class Search:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.program, self.record = plan, plan.program(), blank_record()
        self.tally = self.program.tally
        self.tables, cells = plan.table_rows()
        faults = plan.rules.context.faults
        sites: dict[object, int] = {}
        numbers = [sites.setdefault((fault.code, fault.span), len(sites)) for fault in faults]
        depth = max(stage.level for stage in plan.stages) + 1
        self.memory = op.Memory(
            tables=self.tables,
            direct=np.zeros(cells, np.int32),
            slots=np.zeros(1, np.int64),
            pool=np.zeros(0, np.int64),
            bits=self.program.registers.view(np.int64),
            states=np.zeros((0, plan.tables[op.STATE_TABLE].width)),
            origins=np.zeros((0, 2), np.int32),
            labels=np.zeros((0, 1 + max(len(stage.arguments) for stage in plan.stages))),
            sites=np.array([0, *numbers], np.int32),
            reported=np.zeros(len(sites), np.int32),
            faults=np.zeros((min(len(sites), MOST_FAULTS), op.FAULT_BRANCHES + depth)),
        )

    @property
    def state_count(self) -> int:
        return int(self.tables[op.STATE_TABLE, op.SIZE])

    @property
    def states(self) -> Floats:
        return self.memory.states[: self.state_count]

    @property
    def labels(self) -> Floats:
        return self.memory.labels[: self.tables[op.ALL_LABELS, op.SIZE]]

    def rounds(self) -> Iterator[None]:
        """Search to the end, yielding at each pause."""
        if not self.plan.is_small:
            expect_work(self.plan.steps)
        effort, status = FIRST_EFFORT, op.PAUSED
        while status == op.PAUSED:
            self._make_room()
            status = op.search(self.program, self.memory, self.record, effort)
            effort = min(2 * effort, MOST_EFFORT)
            yield

    def start_with(self, states: Floats, record: op.Record) -> None:
        """Make this the second search, which knows the states and their numbers."""
        self.record, self.memory = record, self.memory._replace(states=states)
        self.tally[op.IS_RECORDING] = 1
        self.tables[op.STATE_TABLE, op.SIZE] = len(states)
        if self.tables[op.STATE_TABLE, op.KIND] == op.DIRECT:
            self.memory.direct[states[:, 0].astype(np.int32)] = np.arange(
                1, len(states) + 1, dtype=np.int32
            )
            return
        pool = np.full((len(states), 2 + states.shape[1]), op.STATE_TABLE, np.int64)
        pool[:, 1], pool[:, 2:] = np.arange(len(states)), (states + 0.0).view(np.int64)
        self.memory = self.memory._replace(pool=pool.ravel())
        self.tally[[op.POOL_USED, op.POOL_ROWS]] = pool.size, len(pool)

    def _make_room(self) -> None:
        memory, tally, lanes = self.memory, self.tally, self.program.registers.shape[1]
        states = 0 if tally[op.IS_RECORDING] else self.state_count + lanes
        self.memory = memory._replace(
            states=_at_least(memory.states, states),
            origins=_at_least(memory.origins, states),
            labels=_at_least(memory.labels, len(self.labels) + lanes),
            pool=_at_least(memory.pool, tally[op.POOL_USED] + lanes * tally[op.ROW_ROOM]),
        )
        slots = int(2 * (tally[op.POOL_ROWS] + 2 * lanes))
        if slots > len(memory.slots):
            memory = self.memory = self.memory._replace(
                slots=np.zeros(
                    2 << (slots - 1).bit_length()
                    if slots < 2**24
                    else 1 << (slots - 1).bit_length(),
                    np.int64,
                )
            )
            row, used = 0, int(tally[op.POOL_USED])
            while row < used:
                stop = min(row + REHASHED_AT_ONCE, used)
                row = int(op.rehash(memory.slots, memory.pool, self.tables, row, stop))

    def unshared(self, least: float, widest: float) -> list[int]:
        """The tables of first draws in which most choices have made a node of their own."""
        return [
            number
            for number, (table, row) in enumerate(zip(self.plan.tables, self.tables.tolist(), strict=True))
            if table.is_first_draw and not table.is_private
            and row[op.SIZE] >= least * row[op.LOOKUPS]
            and row[op.OUTCOMES] <= widest * max(row[op.OPENED], 1)
        ]  # fmt: skip

    def excess(self) -> Diagnostic | None:
        """The refusal of a limit that has been passed."""
        rules, tally = self.plan.rules, self.tally
        limits, so_far = rules.context.limits, f"With {counted(self.state_count, 'state')} found"
        if self.state_count > limits.states:
            widest = max(
                rules.layout.domains, key=lambda d: np.log(float(d.size)) * (d.variable.length or 1)
            )
            cause = f"Too many states can be reached; `{widest.variable.name}` has the most values."
            return limits.refusal("states", cause, widest.span)
        draws = [stage for stage in self.plan.stages if stage.role == op.DRAW]
        if tally[op.CHOICES] > limits.choices:
            choices = [stage for stage in self.plan.stages if stage.role == op.CHOICE]
            most = max(choices, key=lambda stage: self.tables[stage.table, op.LOOKUPS])
            name = rules.actions[most.action].name
            cause = f"{so_far} there are too many choices, most of them of `{name.text}`."
            return limits.refusal("choices", cause, name.span)
        # What identifies a node takes memory as its outcomes do.
        if (
            max(
                self.tables[:, op.OUTCOMES].sum(),
                tally[op.POOL_USED] * 2 // 3 if self.is_large else 0,
            )
            > limits.outcomes
        ):
            rows = self.plan.rows[self.plan.rows[:, op.ROLE] == op.DRAW]
            sizes = self.tables[rows[:, op.NODE_TABLE], op.OUTCOMES]
            span = draws[int(sizes.argmax())].branching.span if draws else None
            cause = f"{so_far} there are too many outcomes to store, most of them from this draw."
            return limits.refusal("outcomes", cause, span)
        if (
            tally[op.DROPPED] > max(limits.choices, 10**6)
            and tally[op.NEXT_STATE] <= self.program.registers.shape[1]
        ):
            cause = (
                "Too many combinations of start values or of parameters are tried and ruled out."
            )
            return limits.refusal(
                "choices", cause, self.plan.stages[tally[op.AT_STAGE]].branching.span
            )
        return None

    @property
    def is_large(self) -> bool:
        return bool(self.tally[op.POOL_USED] > 2**24)


def _at_least(array: NDArray[Item], length: int) -> NDArray[Item]:
    """Pages of the new part cost nothing until they are written."""
    if length <= len(array):
        return array
    grown = np.zeros((2 * length, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def survey(plan: Plan) -> tuple[Search, Diagnostic | None]:
    """The first search, ended early by a limit. It starts again if sharing proves useless."""
    search, is_tried = Search(plan), False
    rounds = search.rounds()
    while next(rounds, True) is None:
        progress.report(f"Exploring: {counted(search.state_count, 'state')}")
        if refusal := search.excess():
            return search, refusal
        if not is_tried and search.tally[op.CHOICES] >= TRIAL_CHOICES:
            is_tried = True
            seen = [
                n
                for n in search.unshared(LEAST_UNSHARED, WIDEST_UNSHARED)
                if search.tables[n, op.LOOKUPS]
            ]
            if seen:
                plan.make_private(seen)
                search = Search(plan)
                rounds = search.rounds()
    plan.make_private(search.unshared(1, np.inf))
    return search, None
