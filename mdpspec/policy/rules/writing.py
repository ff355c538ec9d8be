"""Rules as the text that a person would write."""

import json
import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from mdpspec.model.arrays import Indices
from mdpspec.model.model import Model
from mdpspec.model.names import Scalar, written
from mdpspec.policy.rules.features import Feature, Terms
from mdpspec.policy.rules.lines import Argument, Box, Form, Line, Template, Test
from mdpspec.syntax.printer import quoted

WIDEST_JOINED = 72
MOST_COMPARED = 8
RESERVED = re.compile("if|elif|else|for|in|and|or|not|when|true|false|bool")
QUOTED_TEXT = re.compile(r'"(?:[^"\\\n]|\\.)*"')
MIRRORED = {"<=": ">=", ">=": "<=", "==": "=="}


def state_lines(model: Model, choices: Indices) -> list[str]:
    """The block of a model without variables names each state."""
    actions = [quoted(name) for name in model.action_names]
    taken = np.where(choices < 0, -1, model.choice_actions[choices]).tolist()
    named = zip(model.states, taken, strict=True)
    return [f"{quoted(state)}: {actions[action]}" for state, action in named if action >= 0]


class Writer:
    def __init__(self, model: Model, features: Sequence[Feature]) -> None:
        self._places = {feature: place for place, feature in enumerate(features)}
        # The spec may quote a symbol because the bare word means something else there.
        self._quoted = set(QUOTED_TEXT.findall(model.source.text))

    def lines(self, lines: Sequence[Line]) -> list[str]:
        """Neighbours with one action share a line, as far as that stays easy to read."""
        texts: list[str] = []
        for template, alike in groupby(lines, lambda line: line.template):
            action, boxes = self._action(template), _united([line.box for line in alike])
            if not all(boxes):
                return [*texts, action]
            texts += [f"{action} when {condition}" for condition in self._joined(boxes, action)]
        return texts

    def _joined(self, boxes: Sequence[Box], action: str) -> list[str]:
        groups: list[list[str]] = []
        for text in map(self._box, boxes):
            if groups and len(action + _either([*groups[-1], text])) <= WIDEST_JOINED:
                groups[-1].append(text)
            else:
                groups.append([text])
        return list(map(_either, groups))

    def _action(self, template: Template) -> str:
        arguments = ", ".join(map(self._argument, template.arguments))
        return f"{quoted(template.name)}({arguments})" if arguments else quoted(template.name)

    def _argument(self, argument: Argument) -> str:
        constant, form = argument
        if form is None:
            assert constant is not None
            return self._value(constant)
        return _sum(_terms(form), int(constant or 0))

    def _box(self, box: Box) -> str:
        ordered = sorted(box, key=lambda test: self._places[test.feature])
        return " and ".join(map(self._test, ordered))

    def _test(self, test: Test) -> str:
        feature, ranks = test
        name, count = _sum(feature.terms), len(feature.values)
        if feature.kind == "truth":
            return name if feature.values[ranks[0]] else f"not {name}"
        if len(ranks) == 1:
            return self._comparison(feature, "==", ranks[0])
        if feature.is_ordered and ranks[-1] - ranks[0] + 1 == len(ranks):
            return self._interval(feature, ranks[0], ranks[-1])
        if count - len(ranks) < len(ranks):
            left_out = sorted(set(range(count)).difference(ranks))
            if len(left_out) == 1:
                return f"{name} != {self._values(feature, left_out)}"
            return f"{name} not in {{{self._values(feature, left_out)}}}"
        return f"{name} in {{{self._values(feature, ranks)}}}"

    def _interval(self, feature: Feature, first: int, last: int) -> str:
        if first == 0:
            return self._comparison(feature, "<=", last)
        if last == len(feature.values) - 1:
            return self._comparison(feature, ">=", first)
        low, high = self._values(feature, [first]), self._values(feature, [last])
        return f"{low} <= {_sum(feature.terms)} <= {high}"

    def _comparison(self, feature: Feature, sign: str, rank: int) -> str:
        value = feature.values.item(rank)
        if feature.terms[-1][0] > 0:
            return f"{_sum(feature.terms)} {sign} {self._value(value)}"
        (_, left), (_, right) = feature.terms
        if value < 0:
            left, right, sign, value = right, left, MIRRORED[sign], -value
        if (sign, value) == (">=", 1):
            return f"{left} > {right}"
        return f"{left} {sign} {_sum(((1, right),), value)}"

    def _values(self, feature: Feature, ranks: Sequence[int]) -> str:
        return ", ".join(self._value(feature.values.item(rank)) for rank in ranks)

    def _value(self, value: Scalar) -> str:
        if not isinstance(value, str):
            return written(value)
        text = json.dumps(value, ensure_ascii=not value.isprintable())
        is_word = value.isidentifier() and not RESERVED.fullmatch(value)
        return value if is_word and text not in self._quoted else text


def _united(boxes: Sequence[Box]) -> list[Box]:
    """Boxes that differ only in the few values that they name for one feature become one."""
    united: list[Box] = []
    for box in boxes:
        for place in range(len(united))[-MOST_COMPARED:]:
            if (both := _union(united[place], box)) is not None:
                united[place] = both
                break
        else:
            united.append(box)
    return united


def _union(first: Box, second: Box) -> Box | None:
    odd = [test for test in (*first, *second) if (test in first) != (test in second)]
    if len(odd) != 2 or odd[0].feature is not odd[1].feature:
        return None
    if any(isinstance(test.ranks, range) and len(test.ranks) > 2 for test in odd):
        return None
    feature, ranks = odd[0].feature, tuple(sorted({*odd[0].ranks, *odd[1].ranks}))
    shared = tuple(test for test in first if test.feature is not feature)
    return shared if len(ranks) == len(feature.values) else (*shared, Test(feature, ranks))


def _either(conditions: Sequence[str]) -> str:
    if len(conditions) == 1:
        return conditions[0]
    return " or ".join(f"({each})" if " and " in each else each for each in conditions)


def _terms(form: Form) -> Terms:
    terms = tuple((form.sign * sign, text) for sign, text in form.feature.terms)
    if not (form.halved or form.modulus):
        return terms
    inner = _sum(terms, form.lift)
    inner = f"({inner})" if form.lift or len(terms) > 1 else inner
    return ((1, f"{inner} // 2" if form.halved else f"{inner} % {form.modulus}"),)


def _sum(terms: Terms, constant: int = 0) -> str:
    """What is added comes first: `20 - stock`, `y - x + 3`."""
    added = [text for sign, text in terms if sign > 0]
    taken = [f"- {text}" for sign, text in terms if sign < 0]
    if not added:
        return " ".join([str(constant), *taken]) if constant else "-" + " ".join(taken)[2:]
    last = [f"{'+' if constant > 0 else '-'} {abs(constant)}"] if constant else []
    return " ".join([" + ".join(added), *taken, *last])
