"""A Cassandra file as a model. A POMDP becomes its fully observable MDP."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpspec.diagnostics import Diagnostic, Source, Span, SpecError
from mdpspec.formats.cassandra.cells import EVERY, Entries, Moves, Table, Wholes
from mdpspec.formats.cassandra.preamble import Preamble, read_preamble, read_start
from mdpspec.formats.cassandra.statements import EntryReader
from mdpspec.formats.cassandra.tokens import span_of, statements_of
from mdpspec.formats.common import POMDP_NOTE, Fixed
from mdpspec.limits import Limits
from mdpspec.model.arrays import Floats, starts_of
from mdpspec.model.assemble import Frame, Transitions, assemble
from mdpspec.model.criterion import Criterion, CriterionChoice
from mdpspec.model.names import Action
from mdpspec.model.validation import PROBABILITY_TOLERANCE

PREAMBLE = {"discount", "values", "names"}
MOST_ROWS_REPORTED = 20
MOST_EMPTY_ROWS_TOTALLED = 10_000


def opened(source: Source, limits: Limits) -> Fixed:
    statements = statements_of(source)
    preamble = read_preamble([each for each in statements if each.kind in PREAMBLE], source, limits)
    count, is_pomdp = preamble.states.count, preamble.observations is not None
    initial = [each.tokens for each in statements if each.kind == "initial"]
    start = (
        read_start(initial[0], preamble.states, source) if initial else np.full(count, 1 / count)
    )
    reader = EntryReader(preamble, is_pomdp or bool(initial), source)
    entries = reader.read(each for each in statements if each.kind not in {*PREAMBLE, "initial"})
    transitions = Problem(preamble, entries, start, reader, source, limits).transitions()
    frame = Frame(
        criterion=Criterion(minimize=preamble.minimize),
        states=preamble.states.names,
        actions=[Action(name) for name in preamble.actions.names],
        start_probabilities=start,
        source=source,
        limits=limits,
        notes=(POMDP_NOTE,) if is_pomdp else (),
    )
    stated = CriterionChoice(preamble.discount)
    return Fixed(assemble(frame, transitions), "a Cassandra file", stated)


@dataclass(frozen=True)
class Problem:
    preamble: Preamble
    entries: Entries
    start: Floats
    reader: EntryReader
    source: Source
    limits: Limits

    def transitions(self) -> Transitions:
        table = self._table("T")
        sights = None if self.preamble.observations is None else self._table("O")
        moves = Moves(table, self.start)
        self._refuse_if_large(table, moves.background_sizes.sum(), with_zeros=False)
        lengths, totals = np.zeros(table.row_count, np.int32), np.zeros(table.row_count)
        observed = None if sights is None else self._observed(sights)
        parts = []
        for rows, columns, chances in moves.batches():
            np.add.at(lengths, rows, np.int32(1))
            np.add.at(totals, rows, chances)
            parts.append(
                (columns.astype(np.int32), chances, self._rewards(rows, columns, observed))
            )
        self._check_totals("T", table, totals)
        targets, probabilities, rewards = map(np.concatenate, zip(*parts, strict=True))
        states, actions = np.divmod(np.arange(table.row_count, dtype=np.int32), table.action_count)
        return Transitions(
            choice_states=states,
            choice_actions=actions,
            choice_rewards=np.zeros(table.row_count),
            outcome_starts=starts_of(lengths),
            targets=targets,
            probabilities=probabilities,
            rewards=0.0 - rewards if self.preamble.minimize else rewards,
        )

    def _table(self, letter: str) -> Table:
        entries = self.entries
        is_member = (entries.letters == ord(letter)) & (entries.observations == EVERY)
        columns = self.preamble.observations if letter == "O" else self.preamble.states
        assert columns is not None
        table = self._table_of(np.flatnonzero(is_member), columns.count)
        if letter != "R":
            self._refuse_if_hollow(letter, table)
        return table

    def _refuse_if_hollow(self, letter: str, table: Table) -> None:
        """A few lines can declare millions of rows, which are slow to total if never filled."""
        empty = table.empty_rows()
        if (count := np.count_nonzero(empty)) > MOST_EMPTY_ROWS_TOTALLED:
            notes = (f"{count:,} of the {table.row_count:,} rows are empty.",)
            first = self._wrong_total(letter, table, int(empty.argmax()), 0.0, notes)
            raise SpecError([first], self.source)

    def _table_of(self, members: Wholes, width: int) -> Table:
        states, actions = self.preamble.states, self.preamble.actions
        return Table(self.entries, members, states.count, actions.count, width)

    @cached_property
    def _plain_rewards(self) -> Table:
        return self._table("R")

    @cached_property
    def _rewards_by_observation(self) -> dict[int, Table]:
        named = np.flatnonzero(self.entries.observations != EVERY)
        named = named[np.argsort(self.entries.observations[named], kind="stable")]
        observations, firsts = np.unique(self.entries.observations[named], return_index=True)
        width = self.preamble.states.count
        tables = (self._table_of(members, width) for members in np.split(named, firsts[1:]))
        return dict(zip(observations.tolist(), tables, strict=False))

    def _observed(self, table: Table) -> tuple[Table, Floats]:
        """The `O` table, and the total of each of its rows."""
        values = self.entries.values
        backgrounds = values[table.backgrounds]
        self._refuse_if_large(table, 0, with_zeros=bool(backgrounds.any()))
        named = table.cells_of(table.naming_columns(with_zeros=bool(backgrounds.any())))
        rows, columns = np.divmod(named, table.width)
        totals = backgrounds * (table.width - np.bincount(rows, minlength=table.row_count))
        np.add.at(totals, rows, values[table.winners(rows, columns)])
        self._check_totals("O", table, totals)
        return table, totals

    def _rewards(
        self, rows: Wholes, targets: Wholes, observed: tuple[Table, Floats] | None
    ) -> Floats:
        """The reward of each move, averaged over what may be observed after it."""
        values = self.entries.values
        plain = self._plain_rewards.winners(rows, targets)
        if observed is None or not self._rewards_by_observation:
            return values[plain]
        table, totals = observed
        arrivals = targets * table.action_count + rows % table.action_count
        distinct, inverse = np.unique(arrivals, return_inverse=True)
        if len(rows) * len(self._rewards_by_observation) > self.limits.outcomes:
            cause = "Rewards depend on too many pairs of a move and an observation."
            raise SpecError([self.limits.refusal("outcomes", cause)], self.source)
        rewards, unnamed = np.zeros(len(rows)), np.ones(len(rows))
        for observation, named in self._rewards_by_observation.items():
            weights = values[table.winners(distinct, np.full(len(distinct), observation))]
            chances = (weights / totals[distinct])[inverse]
            rewards += chances * values[np.maximum(plain, named.winners(rows, targets))]
            unnamed -= chances
        # What rounding leaves of a total of 1 must not let an overridden reward back in.
        unnamed[unnamed < len(self._rewards_by_observation) * np.finfo(float).eps] = 0.0
        return rewards + unnamed * values[plain]

    def _refuse_if_large(self, table: Table, background_size: int, with_zeros: bool) -> None:
        named = table.naming_columns(with_zeros)
        reach = table.reach(named)
        size = int(background_size) + int(reach.sum(dtype=np.float64))
        if size > self.limits.outcomes:
            by_name = size > 2 * background_size
            entry = named[reach.argmax()] if by_name else table.backgrounds.max()
            cause = f"With `*`, `uniform` and `reset` filled in, the table has {size:,} entries."
            raise SpecError(
                [self.limits.refusal("outcomes", cause, self._span(entry))], self.source
            )

    def _check_totals(self, letter: str, table: Table, totals: Floats) -> None:
        wrong = np.flatnonzero(np.abs(totals - 1) > PROBABILITY_TOLERANCE)
        notes = (f"{len(wrong):,} rows are wrong in all.",) * (len(wrong) > MOST_ROWS_REPORTED)
        found = [
            self._wrong_total(letter, table, row, totals[row], notes)
            for row in wrong[:MOST_ROWS_REPORTED].tolist()
        ]
        if found:
            raise SpecError(found, self.source)

    def _wrong_total(
        self, letter: str, table: Table, row: int, total: float, notes: tuple[str, ...]
    ) -> Diagnostic:
        state, action = divmod(row, table.action_count)
        name = (
            f"{letter}: {self.preamble.actions.names[action]} : {self.preamble.states.names[state]}"
        )
        hint = "A statement replaces only the cells that it covers: erase the others with a 0."
        if total < 1:
            hint = "Cells that are never set are 0, and every action needs a row in every state."
        return Diagnostic(
            "probability-total",
            f"The probabilities of `{name}` add up to {total:.12g}, not 1.",
            self._span(table.last_in_row(row)),
            hint,
            notes=notes,
        )

    def _span(self, entry: int) -> Span | None:
        return span_of(self.source, self.reader.place(int(entry))) if entry else None
