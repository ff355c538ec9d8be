"""The first search: finds the states, judges what is worth sharing, and stops at the limits."""

import math

from mdpspec import progress
from mdpspec.build import machine as op
from mdpspec.build.exploring.cutting import Stage
from mdpspec.build.exploring.plan import Plan
from mdpspec.build.exploring.search import Search
from mdpspec.diagnostics import Diagnostic, counted

# Sharing is judged once this many choices have been seen, and is given up only for narrow draws.
TRIAL_CHOICES = 20_000
LEAST_UNSHARED, WIDEST_UNSHARED = 0.7, 16
FREE_POOL_WORDS = 2**24
FREE_DROPS = 10**6


def survey(plan: Plan) -> tuple[Search, Diagnostic | None]:
    """The search, and the refusal if a limit ended it. It starts again if sharing is useless."""
    search, is_tried = Search(plan), False
    while not search.is_finished:
        search.advance()
        progress.report(f"Exploring: {counted(search.state_count, 'state')}")
        if refusal := _too_many_states(search) or _too_much_work(search):
            return search, refusal
        if not is_tried and search.tally[op.CHOICES] >= TRIAL_CHOICES:
            is_tried = True
            unshared = search.unshared(LEAST_UNSHARED, WIDEST_UNSHARED)
            if seen := [table for table in unshared if search.tables[table, op.LOOKUPS]]:
                plan.make_private(seen)
                search = Search(plan)
    if unshared := search.unshared(1, math.inf):
        plan.make_private(unshared)
    return search, None


def _too_many_states(search: Search) -> Diagnostic | None:
    rules = search.plan.rules
    limits, words = rules.context.limits, search.states.size
    # A state of many words takes the memory of several.
    if search.state_count <= limits.states and words <= max(4 * limits.states, FREE_POOL_WORDS):
        return None
    widest = max(
        rules.layout.domains, key=lambda each: math.log(each.size) * (each.variable.length or 1)
    )
    cause = f"Too many states can be reached; `{widest.variable.name}` has the most values."
    return limits.refusal("states", cause, widest.span)


def _too_much_work(search: Search) -> Diagnostic | None:
    plan, tally = search.plan, search.tally
    limits = plan.rules.context.limits
    so_far = f"With {counted(search.state_count, 'state')} found there are too many"
    if tally[op.CHOICES] > limits.choices:
        name = plan.rules.actions[_busiest(search, op.CHOICE, op.TABLE, op.LOOKUPS).action].name
        return limits.refusal("choices", f"{so_far} choices, most of `{name.text}`.", name.span)
    # What identifies the nodes takes memory as their outcomes do.
    remembered = tally[op.POOL_USED] - FREE_POOL_WORDS
    if max(search.tables[:, op.OUTCOMES].sum(), remembered) > limits.outcomes:
        span = _busiest(search, op.DRAW, op.NODE_TABLE, op.OUTCOMES).branching.span
        return limits.refusal("outcomes", f"{so_far} outcomes, most from this draw.", span)
    is_first_batch = tally[op.NEXT_STATE] <= search.program.registers.shape[1]
    if is_first_batch and tally[op.DROPPED] > max(limits.choices, FREE_DROPS):
        cause = "Too many combinations of start values or parameters are tried and ruled out."
        return limits.refusal("choices", cause, plan.stages[tally[op.AT_STAGE]].branching.span)
    return None


def _busiest(search: Search, role: int, table: int, count: int) -> Stage:
    """The stage of this role whose table has the highest count."""
    rows = search.plan.rows
    counts = search.tables[rows[:, table], count] + 1
    return search.plan.stages[int((counts * (rows[:, op.ROLE] == role)).argmax())]
