"""What identifies a chance node: the largest terms that are known at its draw and needed later."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mdpspec.build import machine as op
from mdpspec.build.exploring.cutting import Stage, chain_from
from mdpspec.build.lowering.context import Context
from mdpspec.build.lowering.domains import LARGEST_WORD, Packing
from mdpspec.build.terms.graph import Graph
from mdpspec.build.terms.term import Term, below

Need = frozenset[tuple[Term, bool]]  # a term matters only where these conditions are as given
ALWAYS: Need = frozenset()
MOST_CONDITIONS = 6
LONGEST_COMPARED = 2000


@dataclass
class Table:
    """Numbers distinct rows of `width` words. With one word, `size` may bound it."""

    width: int
    size: int | None = None
    draws_left: int = 0  # 0 unless the rows are chance nodes
    is_first_draw: bool = False
    is_private: bool = False  # rows are not compared: each choice gets a node of its own


class _Cut(NamedTuple):
    """`before` leads to the nodes of a draw, which `parts` identify."""

    before: Stage
    parts: dict[Term, Need]
    draws_left: int


def share(context: Context, root: Stage, tables: list[Table]) -> None:
    """Give each stage of each action its words and tables. Actions that end alike share tables."""
    groups: dict[Hashable, list[_Cut]] = defaultdict(list)
    for first in root.children:
        stages = [stage for stage in chain_from(first) if stage.role != op.PASSING]
        if not stages:
            continue
        choice = stages[0]
        choice.label_table = len(tables)
        (choice.label,), table = _identities(
            context.graph, [dict.fromkeys(choice.arguments, ALWAYS)]
        )
        tables.append(table)
        if len(stages) == 2 and stages[1].branching.count is context.graph.one:
            choice.table = len(tables)
            tables.append(Table(0, draws_left=1, is_first_draw=True, is_private=True))
            continue
        for shape, cut in _cuts(context, stages):
            groups[shape].append(cut)
    for cuts in groups.values():
        identities, table = _identities(context.graph, [cut.parts for cut in cuts])
        table.draws_left = cuts[0].draws_left
        table.is_first_draw = all(cut.before.role == op.CHOICE for cut in cuts)
        for cut, words in zip(cuts, identities, strict=True):
            cut.before.words, cut.before.table = words, len(tables)
        tables.append(table)
        context.spend(0, cuts[0].before.branching.span)


def _cuts(context: Context, stages: Sequence[Stage]) -> Iterator[tuple[Hashable, _Cut]]:
    """From the last draw back, keeping what the later ones need."""
    needs: dict[Term, Need] = {}
    roots: list[Term] = []
    for place in range(len(stages) - 1, 0, -1):
        stage = stages[place]
        roots = stage.terms + roots if len(roots) <= LONGEST_COMPARED else roots
        needs.update((term, ALWAYS) for term in stage.terms if not term.is_constant)
        for term in reversed(below(needs, stage.level)):
            _pass_on(term, needs)
        needs = {
            term: frozenset(entry for entry in need if entry[0].level < stage.level)
            for term, need in needs.items()
        }
        context.spend(len(needs), stage.branching.span)
        shape, order = (
            _shape(stages[place:], needs) if len(roots) <= LONGEST_COMPARED else (stage, needs)
        )
        yield shape, _Cut(stages[place - 1], {t: needs[t] for t in order}, len(stages) - place)


def _pass_on(term: Term, needs: dict[Term, Need]) -> None:
    """Replace a term by its operands."""
    need = needs.pop(term)
    for place, operand in enumerate(term.operands):
        if not operand.is_constant:
            is_side = term.operation == op.SELECT and place and len(need) < MOST_CONDITIONS
            own = need | {(term.operands[0], place == 1)} if is_side else need
            needs[operand] = needs.get(operand, own) & own


def _shape(stages: Sequence[Stage], parts: dict[Term, Need]) -> tuple[Hashable, list[Term]]:
    """A value that is equal for stages that do the same with their parts, and those in order."""
    depths = {stage.level: depth for depth, stage in enumerate(stages)}
    queue = [term for stage in stages for term in stage.terms]
    numbers: dict[Term, int] = {}
    shape: list[Hashable] = [(len(stage.branching.law), len(stage.words)) for stage in stages]
    for term in queue:
        if term in numbers:
            shape.append(numbers[term])
            continue
        numbers[term] = len(numbers)
        if term.is_constant or term in parts:
            shape.append(term if term.is_constant else "part")
        else:
            shape.append((term.operation, term.table, len(term.operands), depths[term.level]))
            queue += term.operands
        if len(shape) > LONGEST_COMPARED:
            return stages[0], list(parts)
    return tuple(shape), [term for term in numbers if term in parts]


def _identities(graph: Graph, uses: Sequence[dict[Term, Need]]) -> tuple[list[list[Term]], Table]:
    """Words for each use of a table, whose parts correspond in order. Parts with few values are
    packed together; the others take a word each.
    """
    digits, sizes, loose = [], [], []
    for column in zip(*(parts.items() for parts in uses), strict=True):
        terms = [term for term, _ in column]
        ranks, size = _ranks(graph, terms)
        masked = [_masked(graph, rank, need) for rank, (_, need) in zip(ranks, column, strict=True)]
        if size is None:
            loose.append(masked)
        else:
            digits.append(masked)
            sizes.append(size)
    packing = Packing(sizes)
    identities = [
        packing.packed(graph, [digit[use] for digit in digits]) + [word[use] for word in loose]
        for use in range(len(uses))
    ]
    width = len(identities[0])
    return identities, Table(width, packing.word_sizes[0] if width == 1 else None)


def _ranks(graph: Graph, terms: list[Term]) -> tuple[list[Term], int | None]:
    """Whole numbers from 0 that tell the values apart, and how many there are; or the terms."""
    low, high = min(term.low for term in terms), max(term.high for term in terms)
    values = sorted(frozenset().union(*(term.values or () for term in terms)))
    is_listed = all(term.values for term in terms)
    is_whole = all(term.whole for term in terms) and max(-low, high) < LARGEST_WORD / 2
    if is_whole and not (is_listed and high - low > 4 * len(values)):
        return [graph.subtract(term, graph.constant(low)) for term in terms], int(high - low) + 1
    if is_listed:
        steps = [graph.constant(value) for value in values[1:]]
        ranks = [graph.total(graph.apply(op.AT_MOST, s, term) for s in steps) for term in terms]
        return ranks, len(values)
    return terms, None


def _masked(graph: Graph, term: Term, need: Need) -> Term:
    """0 where the term does not matter."""
    for condition, wanted in sorted(need, key=lambda entry: (entry[0].age, entry[1])):
        sides = (term, graph.zero) if wanted else (graph.zero, term)
        term = graph.select(condition, *sides)
    return term
