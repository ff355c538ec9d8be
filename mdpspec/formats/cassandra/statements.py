"""`T`, `O` and `R` statements of every shape, as one list of entries."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from lark import Token

from mdpspec.diagnostics import Source, SpecError, counted
from mdpspec.formats.cassandra.cells import EVERY, IDENTITY, RESET, Entries, Wholes
from mdpspec.formats.cassandra.preamble import UNKNOWN, Items, Preamble
from mdpspec.formats.cassandra.tokens import Place, Statement, fault, numbers_in, place_of
from mdpspec.model.arrays import Floats

FILLS = {
    "uniform": "a row or a matrix of `T` or `O`",
    "identity": "the matrix after `T: action`",
    "reset": "the row after `T: action : state`",
}
AXES = 4  # action, state, column, observation


class Origin(NamedTuple):
    """Entries from `first` on come from the text at `offset`, one every `stride` words."""

    first: int
    offset: int
    stride: int


class EntryReader:
    def __init__(self, preamble: Preamble, has_start: bool, source: Source) -> None:
        self._source, self._has_start = source, has_start
        self._is_pomdp = preamble.observations is not None
        moves = [preamble.actions, preamble.states, preamble.states]
        self._axes = {"T": moves, "R": moves}
        if preamble.observations is not None:
            self._axes["O"] = [*moves[:2], preamble.observations]
            self._axes["R"] = [*moves, preamble.observations]
        self._letters = bytearray(b" ")
        self._indices = [array("q", [EVERY]) for _ in range(AXES)]
        self._values = array("d", [0.0])
        self._origins = [Origin(0, 0, 0)]

    def read(self, statements: Iterable[Statement]) -> Entries:
        for kind, tokens in statements:
            if kind == "statement":
                self._read_statement(tokens)
            else:
                self._read_run(tokens[0], item_count=3 if kind == "cells" else 4)
        actions, states, columns, observations = map(np.asarray, self._indices)
        letters, values = np.frombuffer(self._letters, np.uint8), np.asarray(self._values)
        entries = Entries(letters, actions, states, columns, observations, values)
        self._check_values(entries)
        return entries

    def place(self, entry: int) -> Place:
        """Where the statement that made an entry begins."""
        origin = self._origins[bisect_right(self._origins, (entry, math.inf)) - 1]
        return Place(origin.offset, (entry - origin.first) * origin.stride)

    def _check_values(self, entries: Entries) -> None:
        values, is_reward = entries.values, entries.letters == ord("R")
        is_valid = np.where(is_reward, np.isfinite(values), (values >= 0) & (values <= 1))
        if not is_valid[entry := int(is_valid.argmin())]:
            if is_reward[entry]:
                raise fault(self._source, self.place(entry), "range", "This reward is too large.")
            message = f"A probability must be from 0 to 1, not {values[entry]:.12g}."
            raise fault(self._source, self.place(entry), "probability-range", message)

    def _read_run(self, token: Token, item_count: int) -> None:
        stride = item_count + 2
        words = token.replace(":", " ").split()
        letters, count = words[::stride], len(words) // stride
        self._origins.append(Origin(len(self._values), place_of(token).offset, stride))
        for letter in dict.fromkeys(letters):
            place = place_of(token, letters.index(letter) * stride)
            self._check_count(1, self._shape(letter, item_count, place), place)
        for axis in range(AXES):
            own = words[axis + 1 :: stride] if axis < item_count else ["*"] * count
            numbers = self._numbers(letters, axis, own)
            if UNKNOWN in numbers:
                row = numbers.index(UNKNOWN)
                place = place_of(token, row * stride + axis + 1)
                raise self._unknown(letters[row], axis, own[row], place)
            self._indices[axis].fromlist(numbers)
        self._letters += "".join(letters).encode()
        self._values.fromlist(list(map(float, words[stride - 1 :: stride])))

    def _numbers(self, letters: Sequence[str], axis: int, words: Sequence[str]) -> list[int]:
        if axis < 2 or not (axis == 3 or "O" in letters):
            return list(map(self._axes["T"][axis].__getitem__, words))
        if axis == 3 and not self._is_pomdp:
            return [EVERY if word == "*" else UNKNOWN for word in words]
        if axis == 3:
            return list(map(self._axes["R"][axis].__getitem__, words))
        return [self._axes[each][axis][word] for each, word in zip(letters, words, strict=True)]

    def _unknown(self, letter: str, axis: int, word: str, place: Place) -> SpecError:
        if axis < len(self._axes[letter]):
            return self._axes[letter][axis].unknown(self._source, place, word)
        message = f"`{word[:80]}` stands for an observation, but the file has no `observations:`."
        return fault(self._source, place, "no-observations", message)

    def _shape(self, letter: str, item_count: int, place: Place) -> list[Items]:
        """The axes that a statement's numbers run over."""
        if letter not in self._axes:
            message = "An `O:` statement needs `observations:` in the preamble."
            raise fault(self._source, place, "no-observations", message)
        axes = self._axes[letter]
        if not len(axes) - 2 <= item_count <= (AXES if letter == "R" else 3):
            most = " : ".join(items.noun for items in axes)
            message = f"This has too {'few' if item_count < 2 else 'many'} parts."
            hint = f"Write `{letter}: {most} number`, or leave out up to two parts at the end."
            raise fault(self._source, place, "syntax", message, hint)
        return axes[item_count:]

    def _check_count(self, count: int, shape: list[Items], place: Place) -> None:
        if count != (needed := math.prod(items.count for items in shape)):
            message = f"This statement needs {counted(needed, 'number')}, but has {count:,}."
            each = " and ".join(items.noun for items in shape)
            hint = each and f"Give one for each {each}, or write `: *` for one number in all."
            raise fault(self._source, place, "number-count", message, hint)

    def _read_statement(self, tokens: list[Token]) -> None:
        letter, place = str(tokens[0]), place_of(tokens[0])
        words = [token for token in tokens if token.type == "ITEM"]
        shape, data = self._shape(letter, len(words), place), tokens[len(words) + 1 :]
        head = [self._numbers([letter], axis, [word])[0] for axis, word in enumerate(words)]
        if UNKNOWN in head:
            axis = head.index(UNKNOWN)
            raise self._unknown(letter, axis, words[axis], place_of(words[axis]))
        self._origins.append(Origin(len(self._values), place.offset, 0))
        if data[0].type != "NUMBERS":
            self._read_fill(letter, head, shape, data[0])
            return
        numbers = numbers_in(data)
        self._check_count(len(numbers), shape, place)
        self._add(letter, head, 0.0 if shape else numbers[0])
        if shape:  # the zeros of a row or matrix are covered by the one entry just added
            matrix = numbers.reshape([items.count for items in shape])
            self._add_cells(letter, [*head, *matrix.nonzero()], numbers[numbers != 0])

    def _read_fill(self, letter: str, head: list[int], shape: list[Items], word: Token) -> None:
        if word == "uniform" and letter != "R" and shape:
            self._add(letter, head, 1 / shape[-1].count)
        elif word == "identity" and letter == "T" and len(head) == 1:
            self._add(letter, [*head, EVERY, IDENTITY], 0.0)
        elif word == "reset" and letter == "T" and len(head) == 2:
            if not self._has_start:
                message = "`reset` returns to the start, but the file has no `start`."
                raise fault(self._source, place_of(word), "no-start", message)
            self._add(letter, [*head, RESET], 0.0)
        else:
            hint = f"`{word}` stands for {FILLS[word]}."
            raise fault(
                self._source, place_of(word), "syntax", f"`{word}` cannot stand here.", hint
            )

    def _add(self, letter: str, indices: list[int], value: float) -> None:
        self._letters.append(ord(letter))
        for column, index in zip(self._indices, [*indices, *[EVERY] * AXES], strict=False):
            column.append(index)
        self._values.append(value)

    def _add_cells(self, letter: str, indices: list[int | Wholes], values: Floats) -> None:
        self._letters += letter.encode() * len(values)
        for column, index in zip(self._indices, [*indices, *[EVERY] * AXES], strict=False):
            column.frombytes(np.full(len(values), index, np.int64).tobytes())
        self._values.frombytes(values.tobytes())
