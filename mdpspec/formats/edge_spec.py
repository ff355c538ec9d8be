"""Any model as a `.mdp` spec in the edge form."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from mdpspec.formats import encodings
from mdpspec.formats.lines import Texts, batches, number_texts, texts, write_columns, write_lines
from mdpspec.model.arrays import Floats
from mdpspec.model.model import Model
from mdpspec.syntax.printer import quoted

LINE_WIDTH = 100


def write(model: Model, file: BinaryIO) -> tuple[str, ...]:
    policies, lost = encodings.named_policies(model)
    flat = encodings.unrolled(encodings.exportable(model), lacking=~model.is_terminal)
    states, actions = texts(map(quoted, flat.states)), texts(map(quoted, flat.action_names))
    write_lines(file, [*_criterion(flat), ""])
    write_lines(file, [*_declared("states", states), *_declared("actions", actions)])
    write_lines(file, [*_starts(flat, states), *_terminals(flat, states), ""])
    _write_edges(flat, states, actions, file)
    acting = np.flatnonzero(~flat.is_terminal)
    for name, choices in policies.items():
        if len(acting):
            chosen = actions[model.choice_actions[choices[acting % model.state_count]]]
            write_lines(file, ["", f"policy {name}:"])
            write_columns(file, ["    ", states[acting], ": ", chosen])
    return (*flat.notes, *lost)


def _noun(model: Model) -> str:
    return "cost" if model.criterion.minimize else "reward"


def _criterion(model: Model) -> Iterator[str]:
    criterion = model.criterion
    if criterion.average:
        yield str(criterion)
        return
    yield f"discount {criterion.discount!r}".removesuffix(".0")
    if criterion.horizon is not None:
        yield f"horizon {criterion.horizon}"
    if criterion.minimize:
        yield "minimize cost"


def _declared(keyword: str, names: Texts) -> Iterator[str]:
    widest = max(map(len, names), default=0)
    count = max(1, (LINE_WIDTH - len(keyword)) // (widest + 2))
    for first in range(0, len(names), count):
        yield f"{keyword} {', '.join(names[first : first + count])}"


def _starts(model: Model, states: Texts) -> Iterator[str]:
    if encodings.has_plain_start(model) and not model.is_terminal.all():
        return
    chosen = np.flatnonzero(model.start_probabilities)
    chances = model.start_probabilities[chosen]
    if np.all(chances == chances[0]):
        yield f"start {', '.join(states[chosen])}"
    else:
        yield from "start " + states[chosen] + number_texts(chances, " prob {}")


def _terminals(model: Model, states: Texts) -> Iterator[str]:
    chosen = np.flatnonzero(model.is_terminal)
    yield from "terminal " + states[chosen] + _paid(model, model.terminal_values[chosen])


def _paid(model: Model, rewards: Floats) -> Texts:
    written = number_texts(model.criterion.sign * rewards, f" {_noun(model)} {{}}")
    return np.where(rewards == 0, "", written)


def _write_edges(model: Model, states: Texts, actions: Texts, file: BinaryIO) -> None:
    edges = encodings.edges_of(model)
    arrows = " -" + actions + "-> "
    for rows in batches(len(edges.targets)):
        sources, chosen, targets, chances, rewards = edges.at(rows)
        chance_texts = np.where(chances == 1, "", number_texts(chances, " prob {}"))
        route = [states[sources], arrows[chosen], states[targets]]
        write_columns(file, [*route, chance_texts, _paid(model, rewards)])
