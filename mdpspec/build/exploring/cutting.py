"""Cuts a chain into stages, one for each parameter and each draw that matters."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise

from mdpspec.build import machine as op
from mdpspec.build.exploring.rewards import rewards_by_level
from mdpspec.build.lowering import chains
from mdpspec.build.lowering.chains import Branching, Chain
from mdpspec.build.lowering.rules import Rules
from mdpspec.build.terms.graph import Graph
from mdpspec.build.terms.term import Term, below


@dataclass(eq=False)
class Stage:
    """Takes each case that its parent left, branches it, and works out these terms.

    The cases of a draw are its chance nodes. `words` identify what each branch leads to in
    `table`: a node of the next stage, or a state. A choice's `label` identifies its arguments.
    """

    role: int
    level: int
    branching: Branching
    weight: Term
    fault: Term
    reward: Term
    action: int = -1
    words: list[Term] = field(default_factory=list)
    table: int = op.STATE_TABLE
    arguments: list[Term] = field(default_factory=list)
    label: list[Term] = field(default_factory=list)
    label_table: int = op.STATE_TABLE
    children: list["Stage"] = field(default_factory=list)

    @property
    def terms(self) -> list[Term]:
        """All that the rest of the step depends on, unless through a later stage."""
        branching = self.branching
        return [branching.count, *branching.law, self.weight, self.fault, self.reward, *self.words]


def cut_start(graph: Graph, chain: Chain) -> Stage:
    """The last stage's weight is in proportion to the probability of the state."""
    stages = _stages(graph, chain, 1, op.PASSING)
    weights = [stage.weight for stage in stages]
    stages[-1].role, stages[-1].words = op.START, chain.next_words
    stages[-1].weight = reduce(graph.multiply, weights)
    root = Stage(op.PASSING, 0, chains.certain(graph), graph.one, graph.zero, graph.zero)
    return _linked([root, *stages])


def cut_actions(rules: Rules, exact_zeros: bool) -> Stage:
    """The stage of the state, with each action's stages below it."""
    graph = rules.context.graph
    acts = graph.either(
        graph.negation(rules.is_terminal), graph.compare(op.UNEQUAL, rules.fault, graph.zero)
    )
    root = Stage(op.STATE, 0, chains.certain(graph), acts, rules.fault, graph.zero)
    for action, chain in enumerate(rules.chains):
        stages = _cut_action(graph, chain, exact_zeros)
        for stage in stages:
            stage.action = action
        root.children.append(_linked(stages))
    if not root.children:  # so that the search still finds which states offer nothing
        never = Stage(op.PASSING, 1, chains.certain(graph), graph.zero, graph.zero, graph.zero)
        root.children.append(never)
    return root


def _cut_action(graph: Graph, chain: Chain, exact_zeros: bool) -> list[Stage]:
    stages = _stages(graph, chain, chain.choice_level, op.DRAW)
    for level, reward in rewards_by_level(
        graph, chain.rewards, chain.choice_level, exact_zeros
    ).items():
        stages[level - 1].reward = reward
    choosing, draws = stages[: chain.choice_level], stages[chain.choice_level :]
    for stage in choosing:
        stage.role = op.PASSING
    choosing[-1].role = op.CHOICE
    choosing[-1].arguments = [argument.term for argument in chain.arguments]
    sure = Stage(op.DRAW, len(stages) + 1, chains.certain(graph), graph.one, graph.zero, graph.zero)
    draws = _that_matter(draws, chain.next_words) or [sure]
    draws[-1].words = chain.next_words
    return choosing + draws


def _stages(graph: Graph, chain: Chain, first_checked: int, role: int) -> list[Stage]:
    conditions, faults = _by_level(chain.conditions, 1), _by_level(chain.faults, first_checked)
    stages = []
    for level, branching in enumerate(chain.branchings, 1):
        holds = reduce(graph.both, conditions[level], graph.one)
        if branching.count.low <= 0 <= branching.count.high:  # the search takes one branch at least
            is_empty = graph.compare(op.EQUAL, branching.count, graph.zero)
            holds = graph.both(holds, graph.negation(is_empty))
        weight = graph.select(holds, branching.weight, graph.zero)
        fault = graph.first(branching.fault or graph.zero, *faults[level])
        stages.append(Stage(role, level, branching, weight, fault, graph.zero))
    return stages


def _by_level(terms: Iterable[Term], first: int) -> defaultdict[int, list[Term]]:
    grouped = defaultdict(list)
    for term in terms:
        grouped[max(term.level, first)].append(term)
    return grouped


def _that_matter(draws: list[Stage], words: list[Term]) -> list[Stage]:
    """Without the draws whose value is never read."""
    seen: set[Term] = set()
    read: set[int] = set()

    def note(terms: Iterable[Term]) -> None:
        fresh = below(terms, 1, seen)
        seen.update(fresh)
        read.update(term.level for term in fresh)

    kept = []
    note(words)
    for stage in reversed(draws):
        note([stage.fault, stage.reward])
        if stage.level in read or stage.reward.size or stage.fault.size:
            note(stage.terms)
            kept.append(stage)
    return kept[::-1]


def _linked(stages: list[Stage]) -> Stage:
    for parent, child in pairwise(stages):
        parent.children.append(child)
    return stages[0]


def chain_from(stage: Stage) -> list[Stage]:
    stages = [stage]
    while stages[-1].children:
        stages.append(stages[-1].children[0])
    return stages
