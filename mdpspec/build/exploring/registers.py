"""Turns terms into instructions for the machine."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mdpspec.build import machine as op
from mdpspec.build.terms.term import INPUT, Term, below
from mdpspec.kernels import expect_work
from mdpspec.model.arrays import Floats, Indices

MOST_CELLS = 2**20
MOST_LANES = 256
FEWEST_LANES = 32


class Instruction(NamedTuple):
    """Over virtual registers. The options of a PICK are all among its `reads`."""

    operation: int
    out: int
    reads: Sequence[int]
    table: tuple[float, ...] = ()


class Assembler:
    """Registers are virtual until `finish`; one that is not `kept` is reused once it is dead."""

    def __init__(self) -> None:
        self._count = 0
        self._constants: dict[float, int] = {}
        self.kept: set[int] = set()

    def fresh(self, kept: bool = False) -> int:
        self._count += 1
        if kept:
            self.kept.add(self._count - 1)
        return self._count - 1

    def constant(self, value: float) -> int:
        if value not in self._constants:
            self._constants[value] = self.fresh(kept=True)
        return self._constants[value]

    def finish(self, blocks: Sequence["Block"]) -> "Code":
        real = {virtual: number for number, virtual in enumerate(sorted(self.kept))}
        rows, starts, count = [], [0], len(real)
        tables: list[float] = [0.0]
        offsets: dict[tuple[float, ...], int] = {}
        for block in blocks:
            count = max(count, self._allocate(block.instructions, real))
            for operation, out, reads, table in block.instructions:
                operands = [real[register] for register in reads]
                if operation == op.PICK:
                    table = tuple(operands[1:])
                if table:
                    operands[1:] = [offsets.setdefault(table, len(tables))]
                    tables += table if operands[1] == len(tables) else ()
                rows.append((operation, real[out], *operands, 0, 0)[:5])
            starts.append(len(rows))
        initial = np.zeros(count)
        initial[[real[register] for register in self._constants.values()]] = [*self._constants]
        return Code(
            np.array(rows, np.int32).reshape(-1, 5), starts, np.array(tables), initial, real
        )

    def _allocate(self, instructions: Sequence[Instruction], real: dict[int, int]) -> int:
        """A result never takes an operand's register: that would stop the lanes vectorising."""
        last_reads = {read: line for line, each in enumerate(instructions) for read in each.reads}
        free: list[int] = []
        count = len(self.kept)
        for line, each in enumerate(instructions):
            if each.out not in self.kept:
                real[each.out] = free.pop() if free else count
                count = max(count, real[each.out] + 1)
            dead = {read for read in each.reads if last_reads[read] == line} - self.kept
            free += [real[read] for read in sorted(dead)]
        return count


class Code(NamedTuple):
    """Block k is `rows[starts[k]:starts[k + 1]]`. `real` maps the virtual registers."""

    rows: Indices
    starts: list[int]
    tables: Floats
    initial: Floats
    real: dict[int, int]

    def registers(self, is_small: bool) -> Floats:
        lanes = min(
            max(MOST_CELLS // len(self.initial), 1), FEWEST_LANES if is_small else MOST_LANES
        )
        return np.repeat(self.initial, lanes).reshape(-1, lanes)


class Block:
    """The instructions of one stage. A term is worked out in the first block that knows it, and
    gathered from there: `owner` holds the lane of the parent that each lane here came from.
    """

    def __init__(self, assembler: Assembler, level: int, parent: "Block | None" = None) -> None:
        self._assembler, self.level, self.parent = assembler, level, parent
        self.owner = assembler.fresh(kept=True)
        self.instructions: list[Instruction] = []
        self._inputs: dict[float, int] = {}
        self._registers: dict[Term, int] = {}
        self._lanes: dict[Block, int] = {parent: self.owner} if parent else {}

    def input(self, slot: float) -> int:
        if slot not in self._inputs:
            self._inputs[slot] = self._assembler.fresh(kept=True)
        return self._inputs[slot]

    def output(self, term: Term) -> int:
        register = self._register(term)
        self._assembler.kept.add(register)
        return register

    def _register(self, term: Term) -> int:
        if term.is_constant:
            return self._assembler.constant(term.low)
        if term not in self._registers:
            lowest = self.parent.level + 1 if self.parent else 0
            if term.level < lowest:
                self._registers[term] = self._gathered(term)
            for each in below([term], lowest, self._registers):
                self._registers[each] = self._computed(each)
        return self._registers[term]

    def _computed(self, term: Term) -> int:
        if term.operation == INPUT:
            return self.input(term.table[0])
        return self._emit(term.operation, [*map(self._register, term.operands)], term.table)

    def _emit(self, operation: int, reads: list[int], table: tuple[float, ...] = ()) -> int:
        self.instructions.append(Instruction(operation, self._assembler.fresh(), reads, table))
        return self.instructions[-1].out

    def _gathered(self, term: Term) -> int:
        home = self
        while home.parent and home.parent.level >= term.level:
            home = home.parent
        return self._emit(op.GATHER, [home.output(term), self.lanes_in(home)])

    def lanes_in(self, home: "Block") -> int:
        """The register that says which lane of an earlier block each lane here came from."""
        path = [self]
        while home not in path[-1]._lanes and path[-1].parent:
            path.append(path[-1].parent)
        for block, above in reversed([*pairwise(path)]):
            block._lanes[home] = block._emit(op.GATHER, [above._lanes[home], block.owner])
            self._assembler.kept.add(block._lanes[home])
        return self._lanes[home]


def evaluated(terms: Sequence[Term], words: Floats) -> Iterator[tuple[slice, Floats]]:
    """Terms of the state alone, a row for each, for one run after another of these states."""
    assembler = Assembler()
    block = Block(assembler, 0)
    virtual = [block.input(slot) for slot in range(words.shape[1])], [*map(block.output, terms)]
    code = assembler.finish([block])
    inputs, outputs = ([code.real[register] for register in each] for each in virtual)
    lanes = max(min(len(words), MOST_CELLS // 8 // len(code.initial)), 1)
    registers = np.repeat(code.initial, lanes).reshape(-1, lanes)
    expect_work(len(words) * len(code.rows))
    for first in range(0, len(words), lanes):
        run = words[first : first + lanes]
        registers[inputs, : len(run)] = run.T
        op.run(code.rows, 0, len(code.rows), code.tables, registers, len(run))
        yield slice(first, first + len(run)), registers[outputs, : len(run)]
