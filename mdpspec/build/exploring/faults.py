"""Tells of the faults that a search met: where, in which state, and the shortest way there."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from mdpspec.build import machine as op
from mdpspec.build.exploring.naming import action_of, states_of
from mdpspec.build.exploring.search import Search
from mdpspec.build.lowering import chains
from mdpspec.build.lowering.context import Context
from mdpspec.build.terms.term import INPUT, Term, below, computed
from mdpspec.diagnostics import Diagnostic, counted
from mdpspec.model.arrays import Floats

STEPS_AT_EACH_END = 4


def values_of(terms: Sequence[Term], words: Floats, branches: Sequence[float] = ()) -> list[float]:
    """Terms in one state, with this branch taken at each level."""
    values: dict[Term, float] = {}
    for term in below(terms):
        operands = [values[operand] for operand in term.operands]
        if term.is_constant:
            value = term.low
        elif term.operation == INPUT:
            is_branch = term.level < len(branches) and term.table[0] == chains.BRANCH
            given = (
                words[int(term.table[0])] if term.level == 0 else is_branch and branches[term.level]
            )
            value = min(max(float(given), term.low), term.high)
        elif term.operation in (op.LOOKUP, op.PICK):
            value = (term.table or operands[1:])[int(operands[0])]
        else:
            value = computed(term.operation, *operands)
        values[term] = float(value)
    return [values[term] for term in terms]


def explained(
    context: Context, fault: float, evaluate: Callable[[list[Term]], list[float]], where: str
) -> Diagnostic:
    """A fault with its details filled in, and the place where it was met put first."""
    found = context.diagnosis(
        fault, evaluate([each.term for each in context.faults[int(fault) - 1].details])
    )
    return replace(found, message=f"{where}: {found.message[0].lower()}{found.message[1:]}")


def faults_of(search: Search) -> list[Diagnostic]:
    return [
        _diagnostic(search, row) for row in search.memory.faults[: search.tally[op.FAULT_COUNT]]
    ]


def _diagnostic(search: Search, row: Floats) -> Diagnostic:
    rules, stage = search.plan.rules, search.plan.stages[int(row[op.FAULT_STAGE])]
    state, branches = int(row[op.FAULT_BRANCHES]), row[op.FAULT_BRANCHES :].tolist()

    def evaluate(terms: list[Term]) -> list[float]:
        return values_of(terms, search.memory.states[max(state, 0)], branches)

    if state < 0:
        return explained(rules.context, row[op.FAULT_NUMBER], evaluate, "At the start")
    where = f"In `{_state_name(search, state)}`"
    if stage.role in (op.CHOICE, op.DRAW):
        arguments = evaluate([each.term for each in rules.chains[stage.action].arguments])
        where += f", under `{action_of(rules, [stage.action, *arguments])}`"
    elif stage.action >= 0:
        where += f", under `{rules.actions[stage.action].name.text}`"
    found = explained(rules.context, row[op.FAULT_NUMBER], evaluate, where)
    return replace(found, notes=_way_to(search, state))


def _state_name(search: Search, state: int) -> str:
    return states_of(search.plan.rules.layout, search.states[state : state + 1])[0]


def _way_to(search: Search, state: int) -> tuple[str, ...]:
    origins, way = search.memory.origins.data, [state]
    while origins[way[-1], 0] >= 0:
        way.append(origins[way[-1], 0])
    if len(way) == 1:
        return ("That is a start state.",)

    def step(target: int) -> str:
        action = action_of(search.plan.rules, search.labels[origins[target, 1]].tolist())
        return f"  `{action}` can lead to `{_state_name(search, target)}`"

    start, *rest = reversed(way)
    hidden = len(rest) - 2 * STEPS_AT_EACH_END
    steps = map(step, rest) if hidden < 2 else [
        *map(step, rest[:STEPS_AT_EACH_END]),
        f"  ... {hidden:,} more steps ...",
        *map(step, rest[-STEPS_AT_EACH_END:]),
    ]  # fmt: skip
    length = counted(len(rest), "step")
    return (f"The shortest way there takes {length}, from `{_state_name(search, start)}`:", *steps)
