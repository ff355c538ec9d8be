"""A learner's first updates as sums that a student can check by hand."""

from mdpspec.diagnostics import counted
from mdpspec.model.arrays import Floats
from mdpspec.model.model import Model

DIGITS = 6

_BEST = "{best} Q(s', .)"
_LATER = {
    "double-q-learning": "Q'(s', arg{best} Q(s', .))",
    "sarsa": "Q(s', a')",
    "expected-sarsa": "mean Q(s', .)",
    "monte-carlo": "G",
}
_ASIDES = {
    "double-q-learning": "Q is one of the tables A and B, drawn at random, and Q' is the other.",
    "sarsa": "a' is the action that is taken next.",
    "expected-sarsa": "The mean is over the epsilon-greedy choice of the next action.",
    "q-lambda": "Earlier actions change too, by the same amount times their traces.",
    "dyna-q": "Each real step is followed by the planning steps, which replay remembered ones.",
    "monte-carlo": "G is the return from the next step on. An episode is gone through backwards.",
}


def trace_lines(model: Model, method: str, log: Floats) -> tuple[str, ...]:
    """The formula, then a line for each row of the loop's log, in the terms that are reported."""
    if not len(log):
        return ()
    aside = [_ASIDES[method]] if method in _ASIDES else []
    lines = (_line(model, method, number, row) for number, row in enumerate(log.tolist(), 1))
    return _formula(model, method), *aside, *lines


def _formula(model: Model, method: str) -> str:
    criterion = model.criterion
    later = _LATER.get(method, _BEST).format(best="min" if criterion.minimize else "max")
    ahead = f"- average + {later}" if criterion.average else f"+ discount * {later}"
    paid = "cost" if criterion.minimize else "reward"
    return f"Q(s, a) = Q(s, a) + alpha * ({paid} {ahead} - Q(s, a))"


def _line(model: Model, method: str, number: int, row: list[float]) -> str:
    episode, entry, reward, state, later, gain, old, alpha, new = row
    criterion = model.criterion
    layer, choice = divmod(int(entry), model.choice_count)
    twin, step = divmod(layer, criterion.horizon or 1)

    def amount(value: float, is_term: bool = True) -> str:
        text = f"{criterion.sign * value + 0.0:.{DIGITS}g}"
        return f"({text})" if is_term and text.startswith("-") else text

    table = "Q" + ("AB"[twin] if method == "double-q-learning" else "")
    left = f", {counted(criterion.horizon - step, 'step')} left" if criterion.horizon else ""
    move = f"{model.states[model.choice_states[choice]]} -{model.action_name(choice)}->"
    move += f" {model.states[int(state)]}" if state >= 0 else " ..."
    ahead = f"- {amount(gain)} +" if criterion.average else f"+ {criterion.discount:.12g} *"
    return (
        f"{number}. episode {episode:.0f}{left}: {move}:  {table} = {amount(old, False)} + "
        f"{alpha:.{DIGITS}g} * ({amount(reward, False)} {ahead} {amount(later)} - {amount(old)})"
        f" = {amount(new, False)}"
    )
