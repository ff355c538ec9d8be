"""Tables in which the last entry that covers a cell wins, read without filling in wildcards."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mdpspec.formats.common import counting
from mdpspec.model.arrays import Flags, Floats, Indices

Wholes = NDArray[np.int64]

# Each of these covers every column. They differ in the value that they give it.
EVERY, IDENTITY, RESET = -1, -2, -3
CELLS_PER_BATCH = 2_000_000


@dataclass(frozen=True)
class Entries:
    """All entries of a file, in order. Entry 0 belongs to every table, and sets all of it to 0."""

    letters: NDArray[np.uint8]
    actions: Wholes
    states: Wholes
    columns: Wholes
    observations: Wholes
    values: Floats


@dataclass(frozen=True)
class Table:
    """Some of the entries, as a table with row `state * action_count + action`."""

    entries: Entries
    members: Wholes
    state_count: int
    action_count: int
    width: int

    @property
    def row_count(self) -> int:
        return self.state_count * self.action_count

    @cached_property
    def _groups(self) -> list[tuple[Wholes, Wholes, Wholes]]:
        """For each way to place wildcards: weights that make keys, the keys, their last entries."""
        entries, latest_first = self.entries, self.members[::-1]
        parts = np.stack(
            [each[latest_first] for each in (entries.states, entries.actions, entries.columns)]
        )
        shapes = np.array([4, 2, 1]) @ (parts >= 0)
        groups = []
        for shape in np.flatnonzero(np.bincount(shapes)):
            weights = np.array([self.action_count * self.width, self.width, 1])
            weights *= (shape & np.array([4, 2, 1])) > 0
            keys, firsts = np.unique(weights @ parts[:, shapes == shape], return_index=True)
            groups.append((weights, keys, latest_first[shapes == shape][firsts]))
        return groups

    def winners(self, rows: Wholes, columns: Wholes) -> Wholes:
        """The last entry that covers each cell."""
        states, actions = np.divmod(rows, self.action_count)
        winners = np.zeros(len(rows), np.int64)
        for weights, keys, last in self._groups:
            wanted = states * weights[0] + actions * weights[1] + columns * weights[2]
            places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            np.maximum(winners, last[places] * (keys[places] == wanted), out=winners)
        return winners

    @cached_property
    def backgrounds(self) -> Indices:
        """For each row, the last entry that covers all of it."""
        latest = np.zeros((self.state_count, self.action_count), np.int32)
        for weights, _, last in self._groups:
            if not weights[2]:
                shape = np.where(weights[:2], latest.shape, 1)
                own = np.zeros(shape, np.int32)  # along a wildcard, -1 is its only place
                own[self.entries.states[last], self.entries.actions[last]] = last
                np.maximum(latest, own, out=latest)
        return latest.ravel()

    def empty_rows(self) -> Flags:
        """The rows that no entry gives anything but 0."""
        entries, members = self.entries, self.members
        members = members[(entries.values[members] != 0) | (entries.columns[members] < EVERY)]
        empty = np.ones((self.state_count + 1, self.action_count + 1), np.bool_)
        empty[entries.states[members], entries.actions[members]] = False  # a wildcard is the last
        empty[~empty[:, EVERY]] = False
        empty[:, ~empty[EVERY]] = False
        return empty[:-1, :-1].ravel()

    def last_in_row(self, row: int) -> int:
        """The last entry that covers any of a row, or 0."""
        state, action = divmod(row, self.action_count)
        in_state = np.isin(self.entries.states[self.members], [EVERY, state])
        in_action = np.isin(self.entries.actions[self.members], [EVERY, action])
        return int(self.members[in_state & in_action].max(initial=0))

    def naming_columns(self, with_zeros: bool) -> Wholes:
        """The entries that name one column, without those that a later one repeats."""
        named = [last for weights, _, last in self._groups if weights[2]]
        chosen = np.concatenate([np.zeros(0, np.int64), *named])
        return chosen if with_zeros else chosen[self.entries.values[chosen] != 0]

    def reach(self, chosen: Wholes) -> Wholes:
        """How many rows each of these entries covers."""
        states = np.where(self.entries.states[chosen] == EVERY, self.state_count, 1)
        return states * np.where(self.entries.actions[chosen] == EVERY, self.action_count, 1)

    def cells_of(self, chosen: Wholes) -> Wholes:
        """The cells of these entries, in order and once each, as `row * width + column`."""
        reach = self.reach(chosen)
        steps, chosen = counting(reach), np.repeat(chosen, reach)
        states, actions = self.entries.states[chosen], self.entries.actions[chosen]
        steps, action_steps = np.divmod(steps, np.where(actions == EVERY, self.action_count, 1))
        rows = np.maximum(states, steps) * self.action_count + np.maximum(actions, action_steps)
        return _distinct(rows * self.width + self.entries.columns[chosen])


def _distinct(keys: Wholes) -> Wholes:
    keys.sort(kind="stable")  # fast on the sorted runs that files have
    return keys[np.flatnonzero(np.diff(keys, prepend=-1))]


@dataclass(frozen=True)
class Moves:
    """The `T` table, whose rows may also be `identity` or `reset`."""

    table: Table
    start: Floats

    @cached_property
    def background_sizes(self) -> Wholes:
        """How many cells of each row its background makes positive."""
        table = self.table
        fills, values = table.entries.columns, table.entries.values
        cases = [fills == IDENTITY, fills == RESET, values != 0]
        return np.select(cases, [1, np.count_nonzero(self.start), table.width])[table.backgrounds]

    def batches(self) -> Iterator[tuple[Wholes, Wholes, Floats]]:
        """The row, column and value of each positive cell, in order."""
        table = self.table
        named = table.cells_of(table.naming_columns(with_zeros=False))
        named_starts = np.searchsorted(named, np.arange(table.row_count + 1) * table.width)
        batch_of_row = (np.cumsum(self.background_sizes) + named_starts[1:]) // CELLS_PER_BATCH
        cuts = [0, *(np.flatnonzero(np.diff(batch_of_row)) + 1), table.row_count]
        for first, stop in pairwise(cuts):
            background = self._background_cells(np.arange(first, stop))
            keys = np.concatenate([background, named[named_starts[first] : named_starts[stop]]])
            rows, columns = np.divmod(_distinct(keys), table.width)
            values = self._values(rows, columns)
            yield rows[values > 0], columns[values > 0], values[values > 0]

    def _background_cells(self, rows: Wholes) -> Wholes:
        table, sizes = self.table, self.background_sizes[rows]
        rows, columns = np.repeat(rows, sizes), counting(sizes)
        fills = table.entries.columns[table.backgrounds[rows]]
        columns[fills == IDENTITY] = rows[fills == IDENTITY] // table.action_count
        columns[fills == RESET] = np.flatnonzero(self.start)[columns[fills == RESET]]
        return rows * table.width + columns

    def _values(self, rows: Wholes, columns: Wholes) -> Floats:
        table = self.table
        winners = table.winners(rows, columns)
        fills = table.entries.columns[winners]
        values: Floats = np.select(
            [fills == IDENTITY, fills == RESET],
            [rows // table.action_count == columns, self.start[columns]],
            table.entries.values[winners],
        )
        return values
