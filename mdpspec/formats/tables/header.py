"""Finding a table's header, its delimiter, and the role of each column."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

DELIMITERS = ",;\t| "
MOST_TITLE_LINES = 100
LONGEST_HEADER = 20_000
MOST_HEADER_LINES = 20  # a quoted cell may hold line breaks
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")

# Names are compared in lower case, without punctuation or a unit in brackets.
SPELLINGS = {
    "state": "state from idstatefrom s source src fromstate statefrom currentstate sourcestate "
    "origin obs observation",
    "action": "action idaction a act decision",
    "next_state": "nextstate to idstateto target next tostate stateto statenext newstate "
    "targetstate destination dest dst successor sprime snext nexts nextobs nextobservation",
    "probability": "probability prob p pr proba chance transitionprobability transitionprob",
    "count": "count n frequency freq visit occurrence",
    "reward": "reward r payoff profit revenue income",
    "cost": "cost expense",
    "done": "terminated done terminal isterminal",
}
ROLES = {word: role for role, words in SPELLINGS.items() for word in words.split()}
USUAL = {words.split()[0] for words in SPELLINGS.values()}


@dataclass(frozen=True)
class Header:
    line: int
    text: str  # with `\n` for any line break within it
    end: int  # the offset of the text that follows
    delimiter: str
    cells: list[str]

    @property
    def words(self) -> list[str]:
        return list(map(_word, self.cells))

    @property
    def roles(self) -> list[str | None]:
        """A role goes to its usual name before any other, and to a single letter last."""
        words = self.words
        ranks = [(word not in USUAL) + (len(word) == 1) for word in words]
        roles = list(map(ROLES.get, words))
        best = {role: rank for rank, role in sorted(zip(ranks, map(str, roles), strict=True))[::-1]}
        return [
            role if rank == best[str(role)] else None
            for role, rank in zip(roles, ranks, strict=True)
        ]


def _word(cell: str) -> str:
    text = re.sub(r"\([^()]*\)|\[[^][]*\]", "", cell).strip().casefold()
    word = re.sub(r"[\W_]", "", re.sub(r"(?<=\w)['’′]$", "next", text))
    return word if word in ROLES else re.sub(r"ies$", "y", word).removesuffix("s")


def find_header(text: str) -> Header | None:
    """The first line that names a column of states and one of next states."""
    return next(
        (each for each in candidates(text) if {"state", "next_state"} <= {*each.roles}), None
    )


def candidates(text: str) -> Iterator[Header]:
    lines = list(islice(LINE.finditer(text), MOST_TITLE_LINES))
    for first, line in enumerate(lines):
        run = lines[first : first + MOST_HEADER_LINES]
        run = [each for each in run if each.end() - line.start() < LONGEST_HEADER]
        for delimiter in DELIMITERS:
            rows = csv.reader((each[0] for each in run), delimiter=delimiter, skipinitialspace=True)
            cells, own = next(rows, []), run[: rows.line_num]
            # Any title has spaces, so they are a delimiter only if each word is a known name.
            is_title = delimiter == " " and not all(_word(cell) in ROLES for cell in cells if cell)
            if len(cells) > 1 and not is_title:
                whole = "\n".join(each[0].rstrip("\r\n") for each in own)
                yield Header(first + 1, whole, own[-1].end(), delimiter, cells)
