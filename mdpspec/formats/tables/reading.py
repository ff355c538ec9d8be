"""A table of transitions, of counts, or of observed steps, as a model."""

import re
from dataclasses import dataclass

import numpy as np

from mdpspec.diagnostics import Diagnostic, Source, SpecError, counted
from mdpspec.formats.common import Edges, Fixed, Numbers, acting, ending, failure, idle_notes
from mdpspec.formats.tables.grid import Grid
from mdpspec.formats.tables.header import Header, candidates, find_header
from mdpspec.formats.tables.names import look_alikes, numbered, refuse_twins
from mdpspec.formats.tables.numbers import NumberReader, reading
from mdpspec.formats.tables.sheet import Column, Sheet
from mdpspec.limits import Limits
from mdpspec.model.arrays import Flags, Floats
from mdpspec.model.assemble import Frame, assemble_edges
from mdpspec.model.criterion import Criterion
from mdpspec.model.names import Action, ListedStates

USUAL_HEADER = "The usual header is: state, action, next_state, probability, reward."
NUMERIC = ["probability", "count", "reward", "cost"]
TRUTHS = dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "0", "0.0", ""], False
)
ONLY_ACTION = "step"


def opened(source: Source, limits: Limits) -> Fixed:
    table = _table(source, limits)
    sheet, columns = table.sheet, table.columns
    names, (sources, targets) = numbered(sheet, [columns["state"], columns["next_state"]])
    action_names, actions = table.actions(names, targets)
    edges = Edges(sources, actions, targets, table.weights(), table.rewards())
    table.refuse_misspellings(names, action_names, sources)
    notes = (*table.notes(), *idle_notes(names, sources[edges.probabilities > 0]))
    names, edges, ending_notes = ending(names, edges, table.ends())
    rows: Numbers = np.arange(len(sheet))
    if "probability" not in columns:
        edges, rows = _estimated(edges, len(action_names))
    frame = Frame(
        criterion=Criterion(minimize="reward" not in columns),
        states=ListedStates(names),
        actions=[Action(name) for name in action_names],
        source=source,
        limits=limits,
        notes=(*notes, *ending_notes),
    )
    blamed = columns.get("probability", columns["state"])
    model = assemble_edges(
        frame, **edges._asdict(), places=lambda edge: sheet.span(rows[edge], blamed)
    )
    return Fixed(model, "a table")


def _table(source: Source, limits: Limits) -> "Table":
    header = find_header(source.text)
    if header is None:
        raise _missing_header(source)
    _check_roles(source, header)
    sheet = Sheet(source, header, limits)
    if not len(sheet):
        raise failure(source, "no-states", "The table has no rows below its header.")
    columns = {
        role: column for role, column in zip(header.roles, sheet.columns, strict=True) if role
    }
    for column in columns.values():
        if sheet.lengths[row := int(sheet.lengths.argmin())] <= column.place:
            raise sheet.error(row, column, f"This row ends before its {column.title}.")
    others = [each for role, each in zip(header.roles, sheet.columns, strict=True) if not role]
    numbers = NumberReader(
        sheet, [columns[role] for role in NUMERIC if role in columns], columns.get("probability")
    )
    return Table(sheet, columns, [each for each in others if not each.is_blank.all()], numbers)


def _header_error(source: Source, header: Header, place: int, message: str) -> SpecError:
    span = Grid(header.text, header.delimiter, header.line).span(place)
    return SpecError([Diagnostic("table-header", message, span, USUAL_HEADER)], source)


def _missing_header(source: Source) -> SpecError:
    nearest = max(
        candidates(source.text), key=lambda each: len({*each.roles} - {None}), default=None
    )
    if nearest is None or len({*nearest.roles} - {None}) < 2:
        return failure(
            source, "table-header", "No line of this table names its columns.", USUAL_HEADER
        )
    missing = "next_state" if "state" in nearest.roles else "state"
    return _header_error(source, nearest, 0, f"The table has no column `{missing}`.")


def _check_roles(source: Source, header: Header) -> None:
    roles = header.roles
    for place, role in enumerate(roles):
        if role and (first := roles.index(role)) != place:
            both = f"`{header.cells[first]}` and `{header.cells[place]}`"
            raise _header_error(source, header, place, f"The columns {both} both give the {role}.")
    if {"reward", "cost"} <= {*roles} and header.words[roles.index("reward")] == "profit":
        message = "Is the cost already taken from the profit? If so, delete this column."
        message += " If not, call the profit `reward`."
        raise _header_error(source, header, roles.index("cost"), message)
    if not {"reward", "cost"} & {*roles}:
        raise _header_error(source, header, 0, "The table has no column `reward` or `cost`.")


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    columns: dict[str, Column]
    unused: list[Column]
    reader: NumberReader

    def _doubt(self, column: Column, message: str) -> SpecError:
        return _header_error(self.sheet.source, self.sheet.header, column.place, message)

    def actions(self, states: list[str], targets: Numbers) -> tuple[list[str], Numbers]:
        if "action" in self.columns:
            names, (actions,) = numbered(self.sheet, [self.columns["action"]])
            return names, actions
        for column in self.unused:
            raise self._doubt(column, f"The table has no column `action`. Is it `{column.title}`?")
        if {"probability", "count"} & {*self.columns}:
            return [ONLY_ACTION], np.zeros(len(targets), np.int32)
        reached, actions = np.unique(targets, return_inverse=True)
        return [states[state] for state in reached.tolist()], actions

    def weights(self) -> Floats:
        if column := self.columns.get("probability"):
            has_signs = "%" in "".join(column.texts)
            in_percent = re.search("%|percent", column.title.casefold()) and not has_signs
            return self.reader.numbers(column) / (100 if in_percent else 1)
        if column := self.columns.get("count"):
            return self._counts(column)
        for column in filter(_holds_probabilities, self.unused):
            message = f"The table has no column `probability` or `count`. Is it `{column.title}`?"
            raise self._doubt(column, f"{message} If this is a log of steps, delete that column.")
        return np.ones(len(self.sheet))

    def _counts(self, column: Column) -> Floats:
        counts = self.reader.numbers(column)
        if counts[row := int(counts.argmin())] < 0:
            raise self.sheet.error(row, column, "A count cannot be negative.")
        return counts

    def rewards(self) -> Floats:
        paying = [self.columns[role] for role in ("reward", "cost") if role in self.columns]
        if all(column.is_blank.all() for column in paying):
            raise self._doubt(paying[0], f"The column `{paying[0].title}` is empty.")
        rewards, costs = (
            self.reader.numbers(self.columns[role], blank=0.0) if role in self.columns else 0.0
            for role in ("reward", "cost")
        )
        with np.errstate(over="ignore"):
            return np.asarray(rewards - costs)

    def ends(self) -> Flags:
        column = self.columns.get("done")
        if column is None:
            return np.zeros(len(self.sheet), bool)
        truths = [TRUTHS.get(text.casefold()) for text in column.texts]
        if None in truths:
            text = column.texts[truths.index(None)]
            message = f"`{column.title}` must be true or false, not `{text[:80]}`."
            raise self.sheet.error(column.first_row(text), column, message)
        return np.array(truths, bool)[column.codes]

    def refuse_misspellings(self, states: list[str], actions: list[str], sources: Numbers) -> None:
        """Those that no total would show: in a terminal state, or anywhere in an estimate."""
        columns, hint = self.columns, "Spell them alike, or else less alike."
        places = [columns["state"], columns["next_state"]]
        acts, listed = acting(len(states), sources), np.array(states, object)
        twins = look_alikes(listed[~acts].tolist(), listed[acts].tolist())
        refuse_twins(self.sheet, places, twins, f"Only the second acts. {hint}")
        if "action" in columns and "probability" not in columns:
            refuse_twins(self.sheet, places, look_alikes(states, states), hint)
            refuse_twins(self.sheet, [columns["action"]], look_alikes(actions, actions), hint)

    def notes(self) -> list[str]:
        notes, roles = [], {*self.columns}
        if "count" in roles and "probability" not in roles:
            notes.append(
                f"Probabilities are estimated from the column `{self.columns['count'].title}`."
            )
        elif "action" in roles and "probability" not in roles:
            steps = counted(len(self.sheet), "observed step")
            notes.append(f"Probabilities are estimated from {steps}, one in each row.")
        elif not roles & {"action", "probability"}:
            notes.append("The table has no actions: each is a move to the state it is named after.")
        if titles := [f"`{column.title}`" for column in self.unused if column.title]:
            notes.append(f"Columns not used: {', '.join(titles)}.")
        return notes


def _holds_probabilities(column: Column) -> bool:
    has_fraction = False
    for text in column.texts:
        value = reading(text.replace(",", "."), ".")
        if value is None or not 0 <= value <= 1:
            return False
        has_fraction |= 0 < value < 1
    return has_fraction


def _estimated(edges: Edges, action_count: int) -> tuple[Edges, Numbers]:
    """Equal steps as one outcome, with its share of the choice's weight; and the row of each."""
    pairs = edges.sources.astype(np.int64) * action_count + edges.actions
    order = np.lexsort((edges.rewards, edges.targets, pairs))
    same_pair, same_target, same_reward = (
        np.append(False, keys[1:] == keys[:-1])
        for keys in (pairs[order], edges.targets[order], edges.rewards[order])
    )
    firsts = np.flatnonzero(~(same_pair & same_target & same_reward))
    choices = np.cumsum(~same_pair[firsts]) - 1
    with np.errstate(all="ignore"):
        weights = np.add.reduceat(edges.probabilities[order], firsts)
        shares = (weights / np.bincount(choices, weights)[choices])[weights > 0]
    rows = order[firsts][weights > 0]
    return edges.at(rows)._replace(probabilities=shares), rows
