"""Finding a table's header, its delimiter, and the role of each column."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

DELIMITERS = ",;\t| "
MOST_TITLE_LINES = 100
LONGEST_HEADER = 20_000
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")

# Names are compared in lower case, without punctuation or a unit in brackets.
SPELLINGS = {
    "state": "state from idstatefrom s source src fromstate statefrom currentstate sourcestate "
    "origin obs observation",
    "action": "action idaction a act decision",
    "next_state": "nextstate to idstateto target next tostate stateto statenext newstate "
    "targetstate destination dest dst successor sprime snext nexts nextobs nextobservation",
    "probability": "probability prob p pr proba chance transitionprobability transitionprob",
    "count": "count n frequency freq",
    "reward": "reward r payoff profit",
    "cost": "cost",
    "done": "done terminated terminal isterminal",
}
ROLES = {word: role for role, words in SPELLINGS.items() for word in words.split()}


@dataclass(frozen=True)
class Header:
    line: int
    text: str
    end: int  # the offset of the text that follows
    delimiter: str
    cells: list[str]

    @property
    def roles(self) -> list[str | None]:
        """A one-letter name has its role only where no column has a full name for it."""
        roles = list(map(role_of, self.cells))
        is_full = [len(cell.strip()) > 1 for cell in self.cells]
        taken = {role for role, full in zip(roles, is_full, strict=True) if full}
        if taken & {"probability", "count"}:
            taken |= {"probability", "count"}
        return [
            role if full or role not in taken else None
            for role, full in zip(roles, is_full, strict=True)
        ]


def role_of(cell: str) -> str | None:
    text = re.sub(r"\([^()]*\)|\[[^][]*\]", "", cell).strip().casefold()
    word = re.sub(r"[\W_]", "", re.sub(r"(?<=\w)['’′]$", "next", text))
    return ROLES.get(word) or ROLES.get(re.sub(r"ies$", "y", word).removesuffix("s"))


def find_header(text: str) -> Header | None:
    """The first line that names a column of states and one of next states."""
    return next(
        (each for each in candidates(text) if {"state", "next_state"} <= {*each.roles}), None
    )


def candidates(text: str) -> Iterator[Header]:
    for number, line in enumerate(islice(LINE.finditer(text), MOST_TITLE_LINES), 1):
        for delimiter in DELIMITERS:
            if delimiter in line[0] and len(line[0]) < LONGEST_HEADER:
                cells = next(csv.reader([line[0]], delimiter=delimiter, skipinitialspace=True))
                header = Header(number, line[0].rstrip("\r\n"), line.end(), delimiter, cells)
                # Any title has spaces, so they are a delimiter only if each word is a known name.
                if delimiter != " " or all(role_of(cell) for cell in cells if cell):
                    yield header
