"""Between choices and templates: which templates fit some choices, and what a template chooses."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np

from mdpspec.model.arrays import Indices, owners_of
from mdpspec.model.model import Model
from mdpspec.model.names import Scalar
from mdpspec.policy.rules.features import Feature, Integers, kind_of
from mdpspec.policy.rules.lines import Argument, Form, Line, Template, inside

MOST_SAMPLED = 600
FORMS_KEPT = 3  # for each argument
MOST_COMBINATIONS = 12
MODULI = range(2, 8)
NO_CODE = -(2**62)


class _Family:
    """The actions of one name, with their arguments as integers."""

    def __init__(self, model: Model, actions: list[int], features: Sequence[Feature]) -> None:
        self.name = model.actions[actions[0]].name
        columns = list(zip(*(model.actions[each].arguments for each in actions), strict=True))
        # An argument that is not always an integer is coded by its place among its values.
        self.symbols = [
            None if kind_of(column) == "integer" else list(dict.fromkeys(column))
            for column in columns
        ]
        codes = np.array([self._coded(place, column) for place, column in enumerate(columns)])
        self._salt = np.random.default_rng(0).integers(2**62, size=len(columns)) | 1
        order = np.argsort(self._salt @ codes)
        self.actions, self.codes = np.array(actions, np.int32)[order], codes[:, order]
        self._keys = self._salt @ self.codes
        self.forms = [list(self._forms(place, features)) for place in range(len(columns))]

    def _coded(self, place: int, values: Sequence[Scalar]) -> Integers:
        symbols = self.symbols[place]
        if symbols is None:
            return np.array(values, np.int64)
        codes = {(type(symbol) is bool, symbol): code for code, symbol in enumerate(symbols)}
        return np.array([codes.get((type(each) is bool, each), NO_CODE) for each in values])

    def _forms(self, place: int, features: Sequence[Feature]) -> Iterator[Form]:
        symbols = self.symbols[place]
        if symbols is not None:
            alike = (each for each in features if each.kind == kind_of(symbols))
            yield from map(Form, alike)
            return
        integers = [feature for feature in features if feature.kind == "integer"]
        for feature in integers:
            yield from (Form(feature), Form(feature, -1))
            for lift in (0, 1):
                yield Form(feature, halved=True, lift=lift)
                if feature.terms[-1][0] < 0:
                    yield Form(feature, -1, halved=True, lift=lift)
        if len(integers) == 1:  # take-away games
            for modulus in MODULI:
                yield from (Form(integers[0], lift=-lift, modulus=modulus) for lift in (0, 1))

    def read(self, place: int, form: Form | None, rows: Indices) -> Integers:
        """The code of a form's value in each row."""
        if form is None:
            return np.zeros(len(rows), np.int64)
        if self.symbols[place] is None:
            return form.at(rows)
        return self._coded(place, form.feature.values.tolist())[form.feature.ranks[rows]]

    def actions_at(self, template: Template, rows: Indices) -> Indices:
        """The action that a template names in each row; -1 where the model has no such action."""
        codes = np.array(
            [
                self.read(place, form, rows)
                + (0 if constant is None else self._coded(place, [constant]))
                for place, (constant, form) in enumerate(template.arguments)
            ]
        )
        found = np.minimum(np.searchsorted(self._keys, self._salt @ codes), len(self._keys) - 1)
        return np.where((self.codes[:, found] == codes).all(axis=0), self.actions[found], -1)

    def fitting(self, rows: Indices, members: Indices) -> Iterator[tuple[float, Template]]:
        """Templates that read the state, with how many of these uses of the family each fits."""
        codes = self.codes[:, members]
        likely = [self._likely(place, rows, wanted) for place, wanted in enumerate(codes)]
        for forms in islice(filter(any, product(*likely)), MOST_COMBINATIONS):
            read = np.array([self.read(place, form, rows) for place, form in enumerate(forms)])
            offsets = codes - read
            for place, form in enumerate(forms):
                if form and self.symbols[place] is not None:
                    offsets[place, offsets[place] != 0] = NO_CODE
            usable = np.flatnonzero((offsets != NO_CODE).all(axis=0))
            keys = self._salt @ offsets[:, usable]
            _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
            for group in np.argsort(-counts, kind="stable")[:2]:
                alike = members[usable[keys == keys[firsts[group]]]]
                template = self._template(forms, offsets[:, usable[firsts[group]]].tolist())
                if template.is_borne_out(alike):
                    yield counts[group] / (1 + template.length / 10), template

    def _likely(self, place: int, rows: Indices, wanted: Integers) -> list[Form | None]:
        """No form, and those that most often leave one constant to add."""

        def support(form: Form) -> float:
            offsets = wanted - self.read(place, form, rows)
            if self.symbols[place] is not None:
                return float(np.count_nonzero(offsets == 0))
            return float(np.unique(offsets, return_counts=True)[1].max() / (1 + form.length / 10))

        return [None, *sorted(self.forms[place], key=support, reverse=True)[:FORMS_KEPT]]

    def _template(self, forms: Sequence[Form | None], offsets: Sequence[int]) -> Template:
        arguments = (
            Argument(offset if symbols is None else None if form else symbols[offset], form)
            for form, offset, symbols in zip(forms, offsets, self.symbols, strict=True)
        )
        return Template(self.name, tuple(arguments))


class Catalogue:
    def __init__(self, model: Model, features: Sequence[Feature]) -> None:
        self.model = model
        self.features = features
        self.rows = np.arange(np.count_nonzero(~model.is_terminal), dtype=np.int32)
        self.starts = np.append(model.choice_starts[:-1][~model.is_terminal], model.choice_count)
        self.choice_rows = owners_of(self.starts)
        keys = self.choice_rows * np.int64(len(model.actions)) + model.choice_actions
        self._order = np.argsort(keys, kind="stable").astype(np.int32)
        self._keys = keys[self._order]
        by_name = defaultdict(list)
        for number, action in enumerate(model.actions):
            if action.arguments:
                by_name[action.name].append(number)
        self._families = {name: _Family(model, own, features) for name, own in by_name.items()}

    def constant(self, action: int) -> Template:
        name, arguments = self.model.actions[action]
        return Template(name, tuple(map(Argument, arguments)), action)

    def choices(self, template: Template, rows: Indices) -> Indices:
        """What a template chooses in each row; -1 where that is not offered."""
        actions: Indices | int | None = template.action
        if actions is None:
            actions = self._families[template.name].actions_at(template, rows)
        keys = rows * np.int64(len(self.model.actions)) + actions
        found = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where((self._keys[found] == keys) & (actions >= 0), self._order[found], -1)

    def followed(self, lines: Sequence[Line], rows: Indices) -> Indices:
        """What the first line that holds chooses in each row; -1 where that fails."""
        choices = np.full(len(rows), -1, np.int32)
        waiting = np.arange(len(rows))
        for line in lines:
            held = inside(line.box, rows[waiting])
            choices[waiting[held]] = self.choices(line.template, rows[waiting[held]])
            waiting = waiting[~held]
        return choices

    def suggested(self, choices: Indices, count: int) -> list[Template]:
        """The templates that make most of these choices: `count` constant, and as many not."""
        if len(choices) > MOST_SAMPLED:
            choices = np.random.default_rng(0).choice(choices, MOST_SAMPLED)
        actions, rows = self.model.choice_actions[choices], self.choice_rows[choices]
        common = Counter(actions.tolist()).most_common()
        names = Counter(self.model.actions[action].name for action, _ in common)
        fitting: list[tuple[float, Template]] = []
        for name in (name for name, distinct in names.items() if distinct > 1):
            family = self._families[name]
            own = np.isin(actions, family.actions)
            order = np.argsort(family.actions).astype(np.int32)
            members = order[np.searchsorted(family.actions, actions[own], sorter=order)]
            fitting += family.fitting(rows[own], members)
        fitting.sort(key=lambda found: -found[0])
        constants = [self.constant(action) for action, _ in common[:count]]
        return constants + [template for _, template in fitting[:count]]
