"""A solution in plain words and tables."""

from __future__ import annotations

import math
from collections.abc import Iterator
from decimal import ROUND_CEILING, Context
from itertools import groupby
from typing import TYPE_CHECKING

from mdpspec.cli.terminal import number, print_table, say
from mdpspec.diagnostics import counted, printable

if TYPE_CHECKING:
    from mdpspec.model.model import Model
    from mdpspec.policy.solution import Solution, Stage

WHOLE_TABLE = 50
FIRST_ROWS = 20
MOST_LISTED = 4
MOST_Q_COLUMNS = 8

TITLES = {
    "exact": "The exact solver",
    "linear-program": "The linear program",
    "q-learning": "Q-learning",
    "double-q-learning": "Double Q-learning",
    "sarsa": "SARSA",
    "expected-sarsa": "Expected SARSA",
    "q-lambda": "Q(lambda)",
    "dyna-q": "Dyna-Q",
    "monte-carlo": "Monte Carlo control",
    "value-iteration": "Value iteration",
    "policy-iteration": "Policy iteration",
}


def bound(value: float) -> str:
    """Two digits, rounded up, so that what is printed is still a bound."""
    if not math.isfinite(value):
        return number(value)
    return number(float(Context(prec=2, rounding=ROUND_CEILING).create_decimal(repr(value))))


def describe_model(model: Model) -> str:
    sizes = [
        counted(model.state_count, "state"),
        counted(model.choice_count, "choice"),
        counted(model.stored_outcomes, "stored outcome"),
    ]
    lines = [f"{model.source.name}: {', '.join(sizes)}; {model.criterion}", *model.notes]
    return "\n".join(map(printable, lines))


def print_summary(solution: Solution) -> None:
    say(describe_model(solution.model) + "\n")
    for stage in solution.stages:
        say(_describe_stage(stage, solution.model))
    say("\n".join(_verdict(solution)))
    for note in solution.notes:
        say(printable(note))
    what = "Estimated" if _is_learned(solution) else "Expected"
    say(f"{what} {value_name(solution.model)} from the start: {number(solution.start_value)}")


def value_name(model: Model) -> str:
    if model.criterion.average:
        return "cost a step" if model.criterion.minimize else "reward a step"
    return "cost" if model.criterion.minimize else "value"


def _is_learned(solution: Solution) -> bool:
    return bool(solution.history)


def _describe_stage(stage: Stage, model: Model) -> str:
    title = TITLES[str(stage["method"])]
    if "updates" in stage:
        episodes = stage.get("episodes")
        walked = "" if episodes is None else f" in {counted(int(episodes), 'episode')}"
        return f"{title} made {counted(int(stage['updates'] or 0), 'update')}{walked}."
    if "answered_by" in stage:
        return f"{title} found no answer, so the exact solver answered instead."
    changed = stage.get("actions_changed")
    if stage["method"] == "exact" and changed is not None:
        if not changed:
            return (
                "Its policy was among the best: exact steps changed no action, "
                "and only sharpened the values."
            )
        states = counted(int(changed), "state")
        if model.criterion.horizon:
            return f"Exact steps changed the action in {states}, at one step or more."
        return f"Learning fell short in {states}, where exact steps changed the action."
    counts = [
        counted(count, name.replace("_", " ").removesuffix("s"))
        for name, count in stage.items()
        if isinstance(count, int) and count and name != "actions_changed"
    ]
    done = f"{title} took {' and '.join(counts)}." if counts else f"{title} ran."
    if changed:
        return f"{done} Exact steps then changed the action in {counted(int(changed), 'state')}."
    return done


def _verdict(solution: Solution) -> Iterator[str]:
    loss, error = solution.loss_bound, solution.error_bound
    tolerance = number(solution.tolerance, 2)
    if loss is None:
        yield "NOT proved optimal: no bound on the policy's loss could be proved."
    elif solution.optimal:
        yield f"Proved optimal: the policy loses at most {bound(loss)} (tolerance {tolerance})."
    elif math.isinf(loss):
        yield "NOT optimal: from some state the policy loses without limit."
    else:
        verdict = "NOT optimal" if _is_learned(solution) else "NOT proved optimal"
        yield f"{verdict}: the policy loses up to {bound(loss)} (tolerance {tolerance})."
    if _is_learned(solution) and not solution.optimal:
        yield f"From the start it loses {number(solution.history[-1]['start_loss'])}."
    values = "estimates" if _is_learned(solution) else "values"
    if error is None or math.isinf(error):
        yield f"No bound on the error of the {values} could be proved."
    else:
        yield f"The {values} are within {bound(error)} of the true ones."


def _shown(solution: Solution, everything: bool) -> range:
    count = solution.model.state_count
    return range(count if everything or count <= WHOLE_TABLE else FIRST_ROWS)


def print_policy(solution: Solution, everything: bool = False) -> None:
    """The policy as a table: all of a short one, the first rows of a long one."""
    model, shown = solution.model, _shown(solution, everything)
    columns: dict[str, list[object]] = {
        "state": list(model.states[: len(shown)]),
        "action": [_action(solution, state) for state in shown],
        value_name(model): solution.state_values[: len(shown)].tolist(),
    }
    if solution.state_biases is not None:
        columns["bias"] = solution.state_biases[: len(shown)].tolist()
    if (used := solution.choice_frequencies) is not None:
        taken = solution.choices[: len(shown)]
        columns["frequency"] = [used.item(choice) if choice >= 0 else None for choice in taken]
    if solution.optimal and not _is_learned(solution):  # a learner's ties are only estimates
        columns["as good"] = [_listed(solution.ties.item_of(state)) for state in shown]
    if solution.schedule is not None:
        columns["later, by steps left"] = [_later(solution, state) for state in shown]
    filled = {title: cells for title, cells in columns.items() if set(cells) != {""}}
    print_table(list(filled), zip(*filled.values(), strict=True))
    if left_out := model.state_count - len(shown):
        say(f"... and {counted(left_out, 'more state')}: see them with --all, or -o policy.csv")


def _action(solution: Solution, state: int) -> str:
    if solution.model.is_terminal[state]:
        return "(terminal)"
    action = solution.policy.item_of(state)
    return "(random)" if action is None else action


def _listed(items: list[str]) -> str:
    more = len(items) - MOST_LISTED
    return ", ".join(items[:MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _later(solution: Solution, state: int) -> str:
    """Each change of action, with the steps left from which it holds."""
    model, schedule = solution.model, solution.schedule
    assert schedule is not None
    changes, left = [], len(schedule)
    for offset, run in groupby(schedule[:, state].tolist()):
        if left < len(schedule):
            changes.append(f"{model.action_name(model.choices_of(state)[offset])} from {left}")
        left -= len(list(run))
    return "" if model.is_terminal[state] else _listed(changes)


def print_q_table(solution: Solution) -> None:
    """All Q-values: a column an action if there are few, else a row a choice."""
    model = solution.model
    if not model.choice_count:
        say("No state offers an action, so there are no Q-values.")
    elif len(model.actions) <= MOST_Q_COLUMNS:
        actions = model.action_names
        rows = ([name, *map(q.get, actions)] for name, q in _q_rows(solution) if q)
        print_table(["Q", *actions], rows)
    else:
        cells = ([name, *entry] for name, q in _q_rows(solution) for entry in q.items())
        print_table(["state", "action", "Q"], cells)


def _q_rows(solution: Solution) -> Iterator[tuple[str, dict[str, float]]]:
    for state, name in enumerate(solution.model.states):
        yield name, solution.q.item_of(state)
