"""Lays the stages of a spec out as the arrays that the search reads."""

import math

import numpy as np

from mdpspec.build import machine as op
from mdpspec.build.exploring.cutting import Stage, chain_from, cut_actions, cut_start
from mdpspec.build.exploring.registers import Assembler, Block
from mdpspec.build.exploring.sharing import Table, share
from mdpspec.build.lowering import chains
from mdpspec.build.lowering.rules import Rules
from mdpspec.build.lowering.values import Fault
from mdpspec.build.terms.term import INPUT, below

REGISTER_COLUMNS = range(op.COUNT, op.REWARD + 1)
MOST_SMALL_STEPS = 600_000
MOST_DIRECT_CELLS = 2**26
MOST_SMALL_DIRECT_CELLS = 2**15


class Plan:
    """The start's stages come first, then that of the state, then each action's."""

    def __init__(self, rules: Rules, exact_zeros: bool) -> None:
        self.rules, context, packing = rules, rules.context, rules.layout.packing
        width = len(packing.words)
        self.tables = [Table(width, packing.word_sizes[0] if width == 1 else None), Table(0)]
        start, root = cut_start(context.graph, rules.start), cut_actions(rules, exact_zeros)
        share(context, root, self.tables)
        self.stages = chain_from(start)
        self.state_stage = len(self.stages)
        self.stages += [root, *(stage for first in root.children for stage in chain_from(first))]
        message = "This state is not terminal, but offers no action."
        hint = "Let an action's `when` allow it, or make it terminal with `terminal when`."
        span = rules.actions[0].name.span if rules.actions else None
        self.dead_end = context.fault(context.graph.one, Fault("dead-end", span, message, hint)).low
        self._lay_out()
        self.steps = self._estimate_steps()
        self.is_small = self.steps <= MOST_SMALL_STEPS

    def _lay_out(self) -> None:
        self._assembler = Assembler()
        self._lists: list[int] = []
        self._numbers = {stage: number for number, stage in enumerate(self.stages)}
        self._blocks: list[Block] = []
        self.rows = rows = np.zeros((len(self.stages), op.STAGE_COLUMNS), np.int64)
        rows[:, [op.PARENT, op.CHILD, op.SIBLING]] = -1
        for number, stage in enumerate(self.stages):
            children = [self._numbers[child] for child in stage.children]
            rows[children, op.PARENT] = number
            rows[children, op.NODE_TABLE] = stage.table
            rows[children[:-1], op.SIBLING] = children[1:]
            rows[number, op.CHILD] = children[0] if children else -1
            self._describe(stage, rows[number])
        self.code = code = self._assembler.finish(self._blocks)
        real = np.vectorize(code.real.__getitem__, otypes=[np.int32])
        rows[:, REGISTER_COLUMNS] = real(rows[:, REGISTER_COLUMNS])
        rows[:, op.FIRST_LINE], rows[:, op.STOP_LINE] = code.starts[:-1], code.starts[1:]
        self.lists = real([*self._lists, self._blocks[0].owner])

    def _describe(self, stage: Stage, row: op.Longs) -> None:
        parent = self._blocks[row[op.PARENT]] if row[op.PARENT] >= 0 else None
        block = Block(self._assembler, stage.level, parent)
        self._blocks.append(block)
        row[REGISTER_COLUMNS] = block.owner
        row[[op.ROLE, op.LEVEL, op.ACTION]] = stage.role, stage.level, stage.action
        row[[op.TABLE, op.LABEL_TABLE]] = stage.table, stage.label_table
        for column, term in enumerate([stage.branching.count, *stage.branching.law], op.COUNT):
            row[column] = (parent or block).output(term)
        row[[op.WEIGHT, op.FAULT]] = block.output(stage.weight), block.output(stage.fault)
        row[op.REWARD] = block.output(stage.reward)
        if stage.role == op.STATE:
            row[op.WORDS] = self._listed([*map(block.input, range(self.tables[0].width))])
            return
        row[[op.BRANCH, op.MASS]] = block.input(chains.BRANCH), block.input(chains.MASS)
        is_private = self.tables[stage.table].is_private
        row[op.WORDS] = self._listed([] if is_private else [*map(block.output, stage.words)])
        row[op.LABEL] = self._listed([*map(block.output, stage.label)])
        row[op.ARGUMENTS] = self._listed([*map(block.output, stage.arguments)])
        row[op.ARGUMENT_COUNT] = len(stage.arguments)
        if stage.role == op.CHOICE:
            row[op.STATE_LANE] = block.lanes_in(self._blocks[self.state_stage])

    def _listed(self, registers: list[int]) -> int:
        self._lists += registers
        return len(self._lists) - len(registers)

    def make_private(self, tables: list[int]) -> None:
        for table in tables:
            self.tables[table].is_private = True
        self._lay_out()

    def _estimate_steps(self) -> float:
        """The machine's work if every combination of values is reached."""
        possible = min(math.prod(self.rules.layout.packing.word_sizes), 10**18)
        lanes, steps = [0.0] * len(self.stages), 0.0
        for number, (stage, row) in enumerate(zip(self.stages, self.rows.tolist(), strict=True)):
            cases = lanes[row[op.PARENT]] if row[op.PARENT] >= 0 else 1
            if stage.role == op.DRAW:
                cases = min(cases, self.tables[row[op.NODE_TABLE]].size or cases)
            lanes[number] = possible if stage.role == op.STATE else min(cases * _width(stage), 1e18)
            steps += lanes[number] * (row[op.STOP_LINE] - row[op.FIRST_LINE] + 16)
        return steps

    def table_rows(self) -> tuple[op.Longs, int]:
        """The tables as the search reads them, and how many cells the direct ones take."""
        rows = np.zeros((len(self.tables), op.TABLE_COLUMNS), np.int64)
        cells, most = 0, MOST_SMALL_DIRECT_CELLS if self.is_small else MOST_DIRECT_CELLS
        for number, (table, row) in enumerate(zip(self.tables, rows, strict=True)):
            is_label = not table.draws_left and number != op.STATE_TABLE
            row[[op.KIND, op.WIDTH]] = op.PRIVATE if table.is_private else op.HASHED, table.width
            row[op.COUNTER] = op.ALL_LABELS if is_label else number
            if not table.is_private and table.size and cells + table.size <= most:
                row[[op.KIND, op.OFFSET]] = op.DIRECT, cells
                cells += table.size
        return rows, cells

    def program(self) -> op.Program:
        registers, count = self.code.registers(self.is_small), len(self.stages)
        tally = np.zeros(op.TALLY_SIZE, np.int64)
        tally[[op.STATE_STAGE, op.DEAD_END]] = self.state_stage, self.dead_end
        tally[op.ROW_ROOM] = 2 * (2 + max(table.width for table in self.tables))
        return op.Program(
            code=self.code.rows,
            constants=self.code.tables,
            lists=self.lists,
            stages=self.rows.copy(),
            registers=registers,
            cases=np.zeros((count, registers.shape[1]), np.int32),
            laws=np.full((count, 8), np.nan),
            recent=np.zeros((count, 2 * op.RECENT)),
            marks=np.zeros((4, registers.shape[1]), np.int32),
            tally=tally,
        )


def _width(stage: Stage) -> float:
    """How many branches a case may have."""
    if not stage.branching.law:
        return stage.branching.count.high
    inputs = [t for t in below(stage.terms, stage.level) if t.operation == INPUT and t.whole]
    return min(max((term.high + 1 for term in inputs), default=1), 1e6) / 4
