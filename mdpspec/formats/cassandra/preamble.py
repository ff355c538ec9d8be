"""What a Cassandra file says before its `T`, `O` and `R` statements."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from lark import Token

from mdpspec.diagnostics import Diagnostic, Source, SpecError, counted, did_you_mean
from mdpspec.formats.cassandra.cells import EVERY
from mdpspec.formats.cassandra.tokens import Place, Statement, fault, numbers_in, place_of, span_of
from mdpspec.limits import Limits
from mdpspec.model.arrays import Floats
from mdpspec.model.names import ListedStates, NumberedStates, States
from mdpspec.model.validation import PROBABILITY_TOLERANCE

UNKNOWN = -9
MOST_DIGITS = 18
REQUIRED = {"discount": "0.95", "values": "reward", "states": "4", "actions": "left right"}


class Items(dict[str, int]):
    """The number that each word stands for among the states, actions or observations."""

    def __init__(self, noun: str, names: States) -> None:
        super().__init__({"*": EVERY})
        self.noun, self.names, self.count = noun, names, len(names)
        if isinstance(names, ListedStates):
            self.update((name, number) for number, name in enumerate(names))

    def __missing__(self, word: str) -> int:
        self[word] = int(word) if word.isdigit() and _whole(word) < self.count else UNKNOWN
        return self[word]

    def unknown(self, source: Source, place: Place, word: str) -> SpecError:
        hint = f"The {self.noun}s are numbered from 0 to {self.count - 1}."
        if not word.isdigit() and isinstance(self.names, ListedStates):
            hint = did_you_mean(word, self.names, f"Add it to `{self.noun}s:`.")
        return fault(source, place, "unknown-name", f"There is no {self.noun} `{word[:80]}`.", hint)


@dataclass(frozen=True)
class Preamble:
    discount: float
    minimize: bool
    states: Items
    actions: Items
    observations: Items | None


def _whole(digits: str) -> int:
    return int(digits) if len(digits) <= MOST_DIGITS else 10**MOST_DIGITS


def read_preamble(statements: list[Statement], source: Source, limits: Limits) -> Preamble:
    lines: dict[str, list[Token]] = {}
    for keyword, *tokens in (statement.tokens for statement in statements):
        if keyword in lines:
            raise fault(source, place_of(keyword), "repeated", f"`{keyword}:` is given twice.")
        lines[str(keyword)] = tokens
    if missing := [_missing(word, source) for word in REQUIRED if word not in lines]:
        raise SpecError(missing, source)
    states, actions, observations = (
        _items(noun, lines[f"{noun}s"], source, limits) if f"{noun}s" in lines else None
        for noun in ("state", "action", "observation")
    )
    assert states is not None
    assert actions is not None
    if states.count * actions.count > limits.choices:
        cause = f"{counted(states.count, 'state')} each offer {counted(actions.count, 'action')}."
        span = span_of(source, place_of(lines["actions"][0]))
        raise SpecError([limits.refusal("choices", cause, span)], source)
    minimize = lines["values"][0].startswith("cost")
    return Preamble(_discount(lines["discount"], source), minimize, states, actions, observations)


def _missing(word: str, source: Source) -> Diagnostic:
    message = f"This file is in Cassandra's format, whose preamble needs a `{word}:` line."
    hint = f"Add one at the top, such as `{word}: {REQUIRED[word]}`."
    return Diagnostic("missing-statement", message, span_of(source, Place(0)), hint)


def _discount(tokens: list[Token], source: Source) -> float:
    numbers = numbers_in(tokens)
    if len(numbers) != 1 or not 0 <= numbers[0] <= 1:
        message = "The discount must be one number from 0 to 1."
        raise fault(source, place_of(tokens[0]), "discount-range", message)
    return abs(float(numbers[0]))


def _items(noun: str, tokens: list[Token], source: Source, limits: Limits) -> Items:
    is_count = len(tokens) == 1 and tokens[0].isdigit()
    count = _whole(tokens[0]) if is_count else len(tokens)
    if count > limits.states:
        span = span_of(source, place_of(tokens[0]))
        raise SpecError([limits.refusal("states", f"There are too many {noun}s.", span)], source)
    if is_count and count:
        return Items(noun, NumberedStates(count))
    uses: Counter[str] = Counter()
    for token in tokens:
        uses[token] += 1
        if not token[0].isalpha():
            message = f"`{noun}s:` takes a count from 1 up, or names that start with a letter."
            raise fault(source, place_of(token), "syntax", message)
        if uses[token] > 1:
            raise fault(source, place_of(token), "repeated", f"`{token}` is listed twice.")
    return Items(noun, ListedStates(map(str, tokens)))


def read_start(tokens: list[Token], states: Items, source: Source) -> Floats:
    keyword, first, *_ = tokens
    words = [token for token in tokens if token.type in {"NAME", "ITEM"}]
    if first.type == "NUMBERS":
        is_index = len(tokens) == 2 and first.isdigit() and (states.count, first) != (1, "1")
        if not is_index:
            return _start_vector(numbers_in(tokens[1:]), states, place_of(keyword), source)
        words = [first]
    listed = np.full(states.count, first.type == "UNIFORM")
    for word in words:
        if (state := states[word]) == UNKNOWN:
            raise states.unknown(source, place_of(word), word)
        listed[slice(None) if state == EVERY else state] = True
    included = ~listed if first.type == "EXCLUDE" else listed
    if not included.any():
        raise fault(source, place_of(keyword), "no-start", "This excludes every state.")
    return np.where(included, 1 / np.count_nonzero(included), 0.0)


def _start_vector(numbers: Floats, states: Items, place: Place, source: Source) -> Floats:
    if len(numbers) != states.count:
        message = f"`start:` needs {counted(states.count, 'number')}, but has {len(numbers):,}."
    elif not np.all((numbers >= 0) & (numbers <= 1)):
        message = "Each start probability must be from 0 to 1."
    elif abs(numbers.sum() - 1) > PROBABILITY_TOLERANCE:
        message = f"The start probabilities add up to {numbers.sum():.12g}, not 1."
    else:
        return numbers / float(numbers.sum())
    raise fault(source, place, "start-probabilities", message)
