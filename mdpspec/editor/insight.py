"""The answers that need a model. They may take long, so the server gets them from its worker."""

from dataclasses import replace
from functools import lru_cache

from mdpspec.diagnostics import Diagnostic, MdpspecError, counted
from mdpspec.editor.checking import check
from mdpspec.editor.symbols import Symbol
from mdpspec.limits import DEFAULT_LIMITS
from mdpspec.policy.solution import Solution

SMALL = replace(DEFAULT_LIMITS, states=20_000, choices=200_000, outcomes=1_000_000)
MOST_LISTED = 12


def findings(text: str) -> list[Diagnostic]:
    """All that `check` finds, except that the states of a large model are not explored."""
    found = check(text, limits=SMALL)
    is_large = any(
        each.code in {"limit-states", "limit-choices", "limit-outcomes"} for each in found
    )
    return check(text, explore=False) if is_large else found


def hover_text(text: str, symbol: Symbol) -> str | None:
    """What the optimal policy of a small model says about a state, an action or a variable."""
    solution = _solution(text)
    if solution is None:
        return None
    if symbol.role == "action":
        lines = _about_action(solution, symbol.name)
    elif symbol.role == "variable":
        start = int(solution.model.start_probabilities.argmax())
        lines = ["At the start:", *_about_state(solution, solution.model.states[start])]
    else:
        lines = _about_state(solution, symbol.name)
    return "\n".join(lines if solution.is_exact else [*lines, "These values are not proved."])


@lru_cache(maxsize=1)
def _solution(text: str) -> Solution | None:
    from mdpspec.formats.loading import loads
    from mdpspec.solvers.solve import solve

    try:
        return solve(loads(text, limits=SMALL), "exact")
    except MdpspecError:
        return None


def _about_state(solution: Solution, state: str) -> list[str]:
    value, best = solution.values[state], solution.policy[state]
    if best is None:
        return [f"{state}: terminal, value {value:.6g}"]
    nearest_first = sorted(solution.q[state].items(), key=lambda item: abs(item[1] - value))
    rows = [f"  {action}: {q:.6g}" for action, q in nearest_first]
    return [f"{state}: value {value:.6g}, best action {best}", *_first(rows)]


def _about_action(solution: Solution, action: str) -> list[str]:
    """Each state that offers it, with its value there; of its arguments, the best."""
    rows: list[str] = []
    taken = 0
    for state in solution.model.states:
        own = {
            name: q
            for name, q in solution.q[state].items()
            if action in {name, name.partition("(")[0]}
        }
        best = solution.policy[state]
        if best in own:
            rows.insert(taken, f"  {state}: {best} is best, value {own[best]:.6g}")
            taken += 1
        elif own:
            value = solution.values[state]
            nearest = min(own.values(), key=lambda q: abs(q - value))
            rows.append(f"  {state}: value {nearest:.6g}, against {value:.6g} for {best}")
    offered = counted(len(rows), "state")
    return [f"{action}: best in {taken:,} of the {offered} where it is offered", *_first(rows)]


def _first(rows: list[str]) -> list[str]:
    hidden = len(rows) - MOST_LISTED
    return rows if hidden <= 0 else [*rows[:MOST_LISTED], f"  ... and {hidden:,} more"]
