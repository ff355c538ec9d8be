"""Finding a state or an action by its name as a person types it."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from mdpspec.diagnostics import UnknownNameError, did_you_mean
from mdpspec.model.names import States, Variable, composed, written

ASSIGNMENT = re.compile(r"([^\s,=]+)\s*=\s*")
SEPARATORS = ", \t"
_LOOSE_SPACE = re.compile(r"\s*([,=()\[\]])\s*")


def loosely(name: str) -> str:
    """What is left of a name once a person has spaced it, or a spreadsheet has read it."""
    text = _LOOSE_SPACE.sub(r"\1", composed(name).strip())
    if text.isdecimal():
        return text.lstrip("0") or "0"
    return text.lower() if text in ("TRUE", "FALSE") else text


def loose_numbers(names: Iterable[tuple[str, int]]) -> dict[str, int]:
    """The number of each name by its loose form, but for those that share one."""
    pairs = [(loosely(name), number) for name, number in names]
    counts = Counter(name for name, _ in pairs)
    return {name: number for name, number in pairs if counts[name] == 1}


def matching_states(wanted: States, known: States) -> list[int | None]:
    """The place in `known` of each state. The names left over on both sides match loosely."""
    spare = {name: state for state, name in enumerate(known)}
    places = [spare.pop(name, None) for name in wanted]
    missing = [(wanted[state], state) for state, place in enumerate(places) if place is None]
    if missing:
        offered = loose_numbers(spare.items())
        for name, state in loose_numbers(missing).items():
            places[state] = offered.get(name)
    return places


def find_state(states: States, name: object) -> int:
    """A rule state's variables may come in any order and with any spacing, or as bare values."""
    if name in states:
        return states.find(name)
    text = composed(name).strip()
    if not states.variables or text in states:
        return states.find(text if text in states else _unquoted(text))
    typed = _typed_values(text, states)
    tidy = (f"{each.name}={_tidied(typed[each.name], each)}" for each in states.variables)
    wanted = ", ".join(tidy)
    if wanted not in states:
        raise UnknownNameError(
            f"There is no state `{wanted}`. States are those that the start can reach, "
            f"from `{states[0]}` to `{states[-1 - ('end' in states)]}`."
        )
    return states.find(wanted)


def _typed_values(text: str, states: States) -> dict[str, str]:
    known = [variable.name for variable in states.variables]
    example = f"States are named like `{states[0]}`."
    before, *parts = ASSIGNMENT.split(text)
    if not parts:
        bare = [text] if len(known) == 1 else text.strip("()").split(",")
        if len(bare) == len(known):
            return dict(zip(known, bare, strict=True))
    if not parts or before:
        raise UnknownNameError(f"There is no state `{text}`. {example}")
    for name in parts[::2]:
        if name not in known:
            hint = did_you_mean(name, known, example)
            raise UnknownNameError(f"There is no variable `{name}`. {hint}")
    if sorted(parts[::2]) != sorted(known):
        raise UnknownNameError(f"Give one value for each of: {', '.join(known)}. {example}")
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _tidied(text: str, variable: Variable) -> str:
    text = text.strip(SEPARATORS)
    if variable.length is None:
        return _tidied_value(text, variable)
    items = re.split(r"\s*,\s*" if "," in text else r"\s+", text.strip("[]() "))
    return f"[{', '.join(_tidied_value(item, variable) for item in items)}]"


def _tidied_value(text: str, variable: Variable) -> str:
    text = _unquoted(text)
    if not isinstance(variable.domain, range) and text in variable.domain:
        return text
    if text.lower() in ("true", "false"):
        return text.lower()
    with suppress(ValueError):
        number = float(text)
        return written(int(number) if number.is_integer() else number)
    return text


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
