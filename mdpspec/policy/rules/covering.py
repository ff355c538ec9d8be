"""A short list of rules that makes a good choice in every state."""

from collections.abc import Iterator, Sequence

import numpy as np

from mdpspec import progress
from mdpspec.model.arrays import Flags, Indices, entries_of
from mdpspec.policy.rules.boxes import Boxes, Effort
from mdpspec.policy.rules.catalogue import Catalogue
from mdpspec.policy.rules.lines import Line, Template, inside
from mdpspec.policy.rules.table import tabulated

EFFORT = 400_000_000
POLISHING_EFFORT = 40_000_000
SUGGESTION_COST = 200_000
TEMPLATES_TRIED = 4
DEFAULTS_TRIED = 2
MOST_PRUNED = 5_000_000


def covering(
    catalogue: Catalogue, good: Flags, most_lines: int
) -> tuple[list[Line], Indices] | None:
    """The lines, and their choice in each row; None if more than `most_lines` were needed.

    Each line is the one that settles most of the states left. If that ends within the effort, other
    ways of going about it are tried too; if not, the states left are listed as in a table.
    """
    effort = Effort(EFFORT)
    search = _Search(catalogue, Boxes(catalogue.features, len(catalogue.rows), effort), good)
    lines, rest = search.run(None, most_lines)
    if len(rest):
        table = tabulated(catalogue, rest, search.good_choices(rest), most_lines - len(lines))
        if table is None:
            return None
        choices = catalogue.followed(lines, catalogue.rows)
        choices[rest] = table[1]
        return lines + table[0], choices
    # What was found easily on a large model deserves as much again, several times.
    effort.left = min(effort.left, max(POLISHING_EFFORT, 4 * (EFFORT - effort.left)))
    best = min(_alternatives(search, search.pruned(lines)), key=_length)
    best = search.grouped(best)
    return best, catalogue.followed(best, catalogue.rows)


def _length(lines: Sequence[Line]) -> tuple[float, float]:
    """Among equals, a plain last line reads best: it says what to do as a rule."""
    return sum(line.length for line in lines), lines[-1].template.length


def _alternatives(search: "_Search", lines: list[Line]) -> Iterator[list[Line]]:
    catalogue, effort = search.catalogue, search.boxes.effort
    plain = [feature for feature in search.boxes.features if not feature.is_derived]
    searches = [search]
    if len(plain) < len(search.boxes.features):
        searches.insert(
            0, _Search(catalogue, Boxes(plain, len(catalogue.rows), effort), search.good)
        )
    defaults = catalogue.suggested(search.good_choices(catalogue.rows), DEFAULTS_TRIED)
    for each in searches:
        for default in defaults if each is search else [*defaults, None]:
            found, rest = each.run(default, 2 * len(lines))
            if not len(rest):
                yield each.pruned(found)
    yield lines


class _Search:
    def __init__(self, catalogue: Catalogue, boxes: Boxes, good: Flags) -> None:
        self.catalogue = catalogue
        self.boxes = boxes
        self.good = good

    def good_choices(self, rows: Indices) -> Indices:
        choices = entries_of(self.catalogue.starts, rows)
        self.boxes.effort.spend(len(choices))
        return choices[self.good[choices]]

    def suits(self, template: Template, rows: Indices) -> Flags:
        self.boxes.effort.spend(4 * len(rows))
        choices = self.catalogue.choices(template, rows)
        return (choices >= 0) & self.good[choices]

    def run(self, default: Template | None, most_lines: int) -> tuple[list[Line], Indices]:
        """Lines, and the rows that they leave. A `default` is kept for the last line."""
        rows = self.catalogue.rows
        lines: list[Line] = []
        needy = ~self.suits(default, rows) if default else np.ones(len(rows), np.bool_)
        while needy.any():
            if self.boxes.effort.is_spent or len(lines) >= most_lines:
                return lines, rows
            progress.report(f"Finding rules: {len(lines):,}, with {len(rows):,} states left")
            lines.append(self._next_line(rows, needy))
            left = ~inside(lines[-1].box, rows)
            rows, needy = rows[left], needy[left]
        return [*lines, Line(default)] if default and len(rows) else lines, rows[:0]

    def _next_line(self, rows: Indices, needy: Flags) -> Line:
        self.boxes.effort.spend(SUGGESTION_COST)
        templates = self.catalogue.suggested(self.good_choices(rows[needy]), TEMPLATES_TRIED)
        suited = {template: self.suits(template, rows) for template in templates}
        best, most = Line(templates[0]), 0.0
        for template in sorted(suited, key=lambda each: -np.count_nonzero(suited[each] & needy)):
            wanted = rows[suited[template] & needy]
            if len(wanted) <= most:
                break
            line = Line(template, self.boxes.pure(wanted, rows[~suited[template]]))
            merit = self._merit(line, wanted[inside(line.box, wanted)], int(needy.sum()))
            if merit > most:
                best, most = line, merit
        return best

    def _merit(self, line: Line, settled: Indices, needed: int) -> float:
        template = line.template
        if template.action is None:
            actions = self.catalogue.model.choice_actions[self.catalogue.choices(template, settled)]
            if not template.is_borne_out(actions):
                return 0.0
        plainness = 1 / (1 + line.length / 100)
        return needed + plainness if len(settled) == needed else len(settled) * plainness

    def pruned(self, lines: list[Line]) -> list[Line]:
        """Without the lines whose states the lines below them would settle as well."""
        rows = self.catalogue.rows
        if len(lines) * len(rows) > MOST_PRUNED:
            return lines
        holds = np.array([inside(line.box, rows) for line in lines])
        first = holds.argmax(axis=0)
        kept = lines[-1:]
        suited_below = self.suits(lines[-1].template, rows)
        for place in reversed(range(len(lines) - 1)):
            reaching = holds[place] & (first == place)
            if not suited_below[reaching].all():
                kept.append(lines[place])
                suited = self.suits(lines[place].template, rows)
                suited_below = np.where(holds[place], suited, suited_below)
        return kept[::-1]

    def grouped(self, lines: list[Line]) -> list[Line]:
        """Each line moved up to the last one with its action, where that does no harm."""
        rows = self.catalogue.rows
        if len(lines) * len(rows) > MOST_PRUNED:
            return lines
        placed: list[Line] = []
        deciding = np.full(len(rows), len(lines))  # the place of the line that each row follows
        for line in lines[:-1]:
            held, place = inside(line.box, rows), len(placed)
            alike = [at + 1 for at, other in enumerate(placed) if other.template == line.template]
            if alike and self.suits(line.template, rows[held & (deciding >= alike[-1])]).all():
                place = alike[-1]
            placed.insert(place, line)
            deciding += deciding >= place
            deciding[held & (deciding > place)] = place
        return self.pruned([*placed, lines[-1]])
