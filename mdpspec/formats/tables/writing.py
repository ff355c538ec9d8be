"""A model as a table with a row for each outcome."""

from typing import BinaryIO

import numpy as np

from mdpspec.cells import guarded, write_rows
from mdpspec.diagnostics import MdpspecError
from mdpspec.formats import encodings
from mdpspec.formats.common import acting
from mdpspec.formats.lines import batches, number_texts, texts
from mdpspec.formats.tables.names import SPREADSHEET_ERRORS, look_alikes
from mdpspec.model.arrays import Flags
from mdpspec.model.model import Model
from mdpspec.model.names import END


def write(model: Model, file: BinaryIO) -> tuple[str, ...]:
    model = encodings.unrolled(encodings.exportable(model), np.ones(model.state_count, bool))
    model = encodings.paid_out(model, also=_needing_rows(model), action=END)
    states, actions = texts(map(_cell, model.states)), texts(map(_cell, model.action_names))
    edges, sign = encodings.edges_of(model), model.criterion.sign
    paid = "cost" if model.criterion.minimize else "reward"
    write_rows(file, [["state", "action", "next_state", "probability", paid]])
    for rows in batches(len(edges.targets)):
        sources, chosen, targets, chances, rewards = edges.at(rows)
        names = [states[sources], actions[chosen], states[targets]]
        numbers = [number_texts(chances), number_texts(sign * rewards)]
        write_rows(file, zip(*(column.tolist() for column in [*names, *numbers]), strict=True))
    notes = [f"A table holds no criterion: solve it with `{encodings.criterion_flags(model)}`."]
    if not encodings.has_plain_start(model):
        notes.append("A table holds no start: it is read as any state that acts, equally likely.")
    return (*model.notes, *notes)


def _cell(name: str) -> str:
    cell = guarded(name)
    if not cell or cell != cell.strip() or "\r" in cell or cell in SPREADSHEET_ERRORS:
        raise MdpspecError(
            f"A table cannot hold the name {name!r}, which would not read back. "
            "Rename it, or write a `.mdp` or `.npz` file."
        )
    return cell


def _needing_rows(model: Model) -> Flags:
    """The terminal states that a reader would miss, or take for a misspelling."""
    names = texts(model.states)
    is_reached = acting(model.state_count, model.outcome_targets)
    is_bare = model.is_terminal & is_reached & (model.terminal_values == 0)
    doubtful = look_alikes(list(names[is_bare]), list(names[~is_bare]))
    needs: Flags = ~is_bare | np.array([name in doubtful for name in names], bool)
    return model.is_terminal & needs
