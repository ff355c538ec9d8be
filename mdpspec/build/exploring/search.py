"""Drives the machine's search, and gives it room as it grows."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from mdpspec.build import machine as op
from mdpspec.build.exploring.plan import Plan
from mdpspec.kernels import expect_work
from mdpspec.model.arrays import Floats

Item = TypeVar("Item", bound=np.generic)

FIRST_EFFORT, MOST_EFFORT = 2**14, 2**26
MOST_FAULTS = 100
REHASHED_AT_ONCE = 2**22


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
        self.tally, self.is_finished, self._effort = self.program.tally, False, FIRST_EFFORT
        if not plan.is_small:
            expect_work(plan.steps)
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

    def advance(self) -> None:
        """Search for a short while. The first calls are shortest, as they may run uncompiled."""
        self._make_room()
        status = op.search(self.program, self.memory, self.record, self._effort)
        self.is_finished = status == op.FINISHED
        self._effort = min(2 * self._effort, MOST_EFFORT)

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
            self._rehash(4 * slots if slots < 2**22 else slots)

    def _rehash(self, least_slots: int) -> None:
        slots = np.zeros(1 << (least_slots - 1).bit_length(), np.int64)
        self.memory = self.memory._replace(slots=slots)
        row, used = 0, int(self.tally[op.POOL_USED])
        while row < used:
            stop = min(row + REHASHED_AT_ONCE, used)
            row = int(op.rehash(slots, self.memory.pool, self.tables, row, stop))

    def unshared(self, least: float, widest: float) -> list[int]:
        """The tables of first draws in which this share of choices made a node of their own."""
        sizes, lookups, opened, outcomes = self.tables[:, op.SIZE :].T
        is_unshared = (sizes >= least * lookups) & (outcomes <= widest * np.maximum(opened, 1))
        return [
            number
            for number, table in enumerate(self.plan.tables)
            if table.is_first_draw and not table.is_private and is_unshared[number]
        ]


def _at_least(array: NDArray[Item], length: int) -> NDArray[Item]:
    """Pages of the new part cost nothing until they are written."""
    if length <= len(array):
        return array
    grown = np.zeros((2 * length, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown
