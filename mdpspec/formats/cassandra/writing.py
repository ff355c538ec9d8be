"""A model as an MDP file in Cassandra's format."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np

from mdpspec.formats import encodings
from mdpspec.formats.cassandra.tokens import pattern_of
from mdpspec.formats.common import Numbers
from mdpspec.formats.lines import Texts, batches, number_texts, texts, write_columns, write_lines
from mdpspec.model.arrays import Floats
from mdpspec.model.model import Model


def write(model: Model, file: BinaryIO) -> tuple[str, ...]:
    model = encodings.exportable(model)
    model = encodings.completed(encodings.merged(encodings.without_terminals(model)))
    if model.criterion.kind in {"horizon", "average"}:
        flags = encodings.criterion_flags(model)
        model = encodings.noted(
            model, f"This format holds only a discount: solve it with `{flags}`."
        )
    names = [*model.states, *model.action_names]
    states, actions = _spelled(list(model.states), "s"), _spelled(model.action_names, "a")
    for name, spelling in zip(names, [*states, *actions], strict=True):
        if name != spelling:
            note = f"This format has stricter names: `{name}` is `{spelling}`, and so on."
            model = encodings.noted(model, note)
            break
    write_lines(file, _preamble(model, states, actions))
    _write_statements(model, states, actions, file)
    return model.notes


def _spelled(names: Sequence[str], initial: str) -> Texts:
    """Names that the format allows. A changed one that would clash ends in its number."""
    if all(name == str(number) for number, name in enumerate(names)):
        return texts(names)
    is_allowed = pattern_of("NAME").fullmatch
    plain = [name if is_allowed(name) else _plain(name, initial) for name in names]
    uses = Counter(plain)
    for number, name in enumerate(names):
        while plain[number] != name and uses[plain[number]] > 1:
            plain[number] += f"_{number}"
            uses[plain[number]] += 1
    return texts(plain)


def _plain(name: str, initial: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    word = re.sub(r"[^A-Za-z0-9_-]+", "_", letters).strip("_")
    return word if pattern_of("NAME").fullmatch(word) else f"{initial}_{word}"


def _preamble(model: Model, states: Texts, actions: Texts) -> Iterator[str]:
    yield from (f"# {ascii(note)[1:-1]}" for note in model.notes)
    yield f"discount: {model.criterion.discount!r}"
    yield f"values: {'cost' if model.criterion.minimize else 'reward'}"
    for noun, names in [("states", states), ("actions", actions)]:
        yield f"{noun}: {len(names) if names[0] == '0' else ' '.join(names)}"
    start = model.start_probabilities
    if np.count_nonzero(start) == 1:
        yield f"start: {states[start.argmax()]}"
    elif not encodings.has_plain_start(model):
        yield f"start: {' '.join(number_texts(start))}"
    yield ""


def _write_statements(model: Model, states: Texts, actions: Texts, file: BinaryIO) -> None:
    edges, sign = encodings.edges_of(model), model.criterion.sign

    def statements(
        letter: str, action: Numbers, state: Numbers, target: Texts | str, numbers: Floats
    ) -> None:
        head = [f"{letter}: ", actions[action], " : ", states[state], " : ", target]
        write_columns(file, [*head, number_texts(numbers, " {}")])

    for rows in batches(len(edges.targets)):
        targets, chances = states[edges.targets[rows]], edges.probabilities[rows]
        statements("T", edges.actions[rows], edges.sources[rows], targets, chances.clip(max=1))
    if len(model.outcome_rewards):
        paying = np.flatnonzero(edges.rewards)
        for own in (paying[rows] for rows in batches(len(paying))):
            targets = states[edges.targets[own]]
            statements(
                "R", edges.actions[own], edges.sources[own], targets, sign * edges.rewards[own]
            )
        return
    paying = np.flatnonzero(model.choice_rewards)
    for own in (paying[rows] for rows in batches(len(paying))):
        rewards = sign * model.choice_rewards[own]
        statements("R", model.choice_actions[own], model.choice_states[own], "*", rewards)
