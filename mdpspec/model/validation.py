"""What must hold of any table of transitions, said in the source's own names."""

from collections.abc import Iterator, Sequence

import numpy as np

from mdpspec.diagnostics import Diagnostic, Span, closest, counted
from mdpspec.model.arrays import Flags
from mdpspec.model.transitions import Frame, Place, Transitions

# The last digits let a total that is written as exactly 1e-5 short pass.
PROBABILITY_TOLERANCE = 1.0000001e-5
MOST_OF_A_KIND = 1000
MOST_SUGGESTIONS = 20
MOST_LISTED = 10


def fault(code: str, place: Place, message: str, hint: str | None = None) -> Diagnostic:
    span = place if isinstance(place, Span) else None
    notes = (f"See {place}.",) if isinstance(place, str) else ()
    return Diagnostic(code=code, message=message, span=span, hint=hint, notes=notes)


def terminal_notes(names: Sequence[str]) -> tuple[str, ...]:
    """Tell which states were taken as terminal because they never act."""
    if not names:
        return ()
    shown = ", ".join(f"`{name}`" for name in names[:MOST_LISTED])
    more = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
    return (f"Taken as terminal, for lack of any action: {shown}{more}.",)


def check_shape(frame: Frame, transitions: Transitions) -> Iterator[Diagnostic]:
    """The faults that leave nothing else worth checking."""
    count = len(frame.states)
    if not count:
        yield fault("no-states", None, "The model has no states.")
    for limit, noun, size in [
        ("states", "state", count),
        ("choices", "choice", len(transitions.choice_states)),
        ("outcomes", "outcome", len(transitions.targets)),
    ]:
        if size > getattr(frame.limits, limit):
            yield frame.limits.refusal(limit, f"The model has {counted(size, noun)}.")
    for outcome in _first((transitions.targets < 0) | (transitions.targets >= count)):
        yield fault(
            "unknown-state",
            transitions.outcome_place(outcome),
            f"An outcome of {_choice(frame, transitions, transitions.choice_of(outcome))} leads "
            f"to state {transitions.targets[outcome]}, but the states are 0 to {count - 1}.",
        )


def check_transitions(frame: Frame, transitions: Transitions) -> Iterator[Diagnostic]:
    yield from _check_probabilities(frame, transitions)
    yield from _check_rewards(frame, transitions)
    yield from _check_terminals(frame, transitions)
    yield from _check_start(frame)


def _first(flags: Flags) -> list[int]:
    return list(map(int, np.flatnonzero(flags)[:MOST_OF_A_KIND]))


def _choice(frame: Frame, transitions: Transitions, choice: int) -> str:
    action = frame.actions[int(transitions.choice_actions[choice])]
    return f"`{action}` in `{frame.states[int(transitions.choice_states[choice])]}`"


def _check_probabilities(frame: Frame, transitions: Transitions) -> Iterator[Diagnostic]:
    chances = transitions.probabilities
    wrong_total = ~(np.abs(transitions.totals - 1) <= PROBABILITY_TOLERANCE)
    for outcome in _first(~((chances >= 0) & (chances <= 1 + PROBABILITY_TOLERANCE))):
        choice, chance = transitions.choice_of(outcome), chances[outcome]
        wrong_total[choice] = False
        hint = "A probability lies between 0 and 1"
        yield fault(
            "probability-range",
            transitions.outcome_place(outcome),
            f"An outcome of {_choice(frame, transitions, choice)} has probability {chance:.12g}.",
            f"{hint}: {chance:g}% is {chance / 100:g}." if 2 <= chance <= 100 else f"{hint}.",
        )
    for choice in _first(wrong_total):
        yield fault(
            "probability-total",
            transitions.place_of_choice(choice),
            f"The outcomes of {_choice(frame, transitions, choice)} "
            f"add up to {transitions.totals[choice]:.12g}, not 1.",
            _total_hint(transitions, choice),
        )


def _total_hint(transitions: Transitions, choice: int) -> str:
    first, stop = transitions.outcome_starts[choice : choice + 2]
    chances, missing = transitions.probabilities[first:stop], 1 - transitions.totals[choice]
    if len(chances) > 1 and np.any(chances == 1):
        return "An edge without a probability has probability 1. Give each outcome its own."
    if abs(missing) < 0.011 and len(chances) > 1:
        return "If the probabilities are rounded, give more digits, or fractions such as 1/3."
    if missing > 0:
        return f"Add an outcome with probability {missing:.12g}, or raise the others."
    return f"Lower the probabilities by {-missing:.12g} in all."


def _check_rewards(frame: Frame, transitions: Transitions) -> Iterator[Diagnostic]:
    hint = "Rewards must be finite numbers."
    for choice in _first(~np.isfinite(transitions.choice_rewards)):
        what, reward = _choice(frame, transitions, choice), transitions.choice_rewards[choice]
        message = f"The reward of {what} is {reward}."
        yield fault("not-finite", transitions.place_of_choice(choice), message, hint)
    if len(transitions.rewards):
        for outcome in _first(~np.isfinite(transitions.rewards) & (transitions.probabilities > 0)):
            what = _choice(frame, transitions, transitions.choice_of(outcome))
            message = f"A reward of {what} is {transitions.rewards[outcome]}."
            yield fault("not-finite", transitions.outcome_place(outcome), message, hint)
    for kind, values in [("terminal", frame.terminal_values), ("final", frame.final_values)]:
        if values is not None:
            for state in _first(~np.isfinite(values)):
                message = f"The {kind} value of `{frame.states[state]}` is {values[state]}."
                yield fault("not-finite", frame.state_place(state), message, hint)


def _check_terminals(frame: Frame, transitions: Transitions) -> Iterator[Diagnostic]:
    if frame.terminal is None:
        return
    acts = np.bincount(transitions.choice_states, minlength=len(frame.states)) > 0
    for state in _first(frame.terminal & acts):
        yield fault(
            "terminal-acts",
            transitions.place_of_choice(int(np.searchsorted(transitions.choice_states, state))),
            f"`{frame.states[state]}` is terminal, so no edge may leave it.",
            "Remove its edges, or do not make it terminal.",
        )
    for rank, state in enumerate(_first(~frame.terminal & ~acts)):
        name = frame.states[state]
        sound = (other for other, ok in zip(frame.states, frame.terminal | acts, strict=True) if ok)
        meant = closest(name, sound) if rank < MOST_SUGGESTIONS else None
        advice = "Give it an edge, or declare it `terminal` if the episode ends there."
        yield fault(
            "dead-end",
            frame.state_place(state),
            f"`{name}` offers no action, and is not terminal.",
            advice
            if meant is None
            else f"Did you mean `{meant}`? If not, {advice[0].lower()}{advice[1:]}",
        )


def _check_start(frame: Frame) -> Iterator[Diagnostic]:
    chances = frame.start_probabilities
    if chances is None:
        return
    outside = _first(~(chances >= 0))
    for state in outside:
        message = f"The start probability of `{frame.states[state]}` is {chances[state]:.12g}."
        yield fault("probability-range", frame.start_place, message, "It must lie between 0 and 1.")
    if not outside and not abs(chances.sum() - 1) <= PROBABILITY_TOLERANCE:
        message = f"The start probabilities add up to {chances.sum():.12g}, not 1."
        yield fault("start-total", frame.start_place, message, "Adjust them so that they total 1.")
