"""Reading a policy back from the files that a solution writes. Numba is never loaded."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import orjson

from mdpspec.cells import unguarded
from mdpspec.diagnostics import MdpspecError
from mdpspec.files import FilePath, decoded, read_bytes, source_name
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.memory import collector_paused
from mdpspec.model.names import ListedStates, composed
from mdpspec.policy.document import FORMAT
from mdpspec.policy.exports import OWN_COLUMNS, STEPS_LEFT
from mdpspec.policy.policy import ByState, Policy

Row = Mapping[str, Any]
MOST_LINES_ABOVE_TITLES = 20
THOUSANDS_OR_DECIMAL = re.compile(r"-?[1-9]\d{0,2},\d{3}")


class SavedPolicy(Policy):
    """A policy from a file, with what else the file holds. What it lacks is None, or empty.

    `heading` has the file's own keys, such as `stages`, and `rows` each state's entry.
    """

    def __init__(self, heading: Row, states: ListedStates, row_of: Callable[[int], Row]) -> None:
        steps = len(row_of(0).get("schedule") or ()) or None
        super().__init__(states, partial(_action_at, row_of), steps)
        self.heading = heading
        self.rows = ByState(states, row_of)
        self.state_values = ByState(states, lambda state: _number(row_of(state).get("value")))
        self.q = ByState(states, lambda state: _numbers(row_of(state).get("q", {})))
        self.optimal: bool | None = heading.get("optimal")
        self.error_bound = _number(heading.get("error_bound"))
        self.loss_bound = _number(heading.get("loss_bound"))
        self.start_value = _number(heading.get("start_value"))


def load_policy(path: FilePath, *, limits: Limits = DEFAULT_LIMITS) -> SavedPolicy:
    """Read a `.json`, `.csv` or `.npz` policy."""
    content, name = read_bytes(path, limits), source_name(path)
    readers = {".npz": _from_arrays, **dict.fromkeys([".csv", ".tsv", ".txt"], _from_table)}
    reader = readers.get(Path(name).suffix.lower(), _from_json)
    try:
        with collector_paused():
            return reader(content, name)
    except _NotAPolicyError as error:
        cause = str(error)
    except orjson.JSONDecodeError as error:
        cause = f"it is not JSON from line {error.lineno}, column {error.colno} on"
    except KeyError as error:
        cause = f"it lacks `{error.args[0]}`"
    except (ValueError, TypeError, AttributeError, IndexError, EOFError, BadZipFile, csv.Error):
        cause = "it is damaged, or is not laid out as `mdpspec solve -o` writes it"
    raise MdpspecError(f"Cannot read a policy from `{name}`: {cause}.")


class _NotAPolicyError(Exception):
    pass


def _action_at(row_of: Callable[[int], Row], step: int, state: int) -> str | None:
    row = row_of(state)
    action = row["schedule"][step] if step else row["action"]
    return None if action is None else composed(action)


def _number(value: str | float | None) -> float | None:
    return None if value is None else float(value)


def _numbers(values: Row) -> dict[str, float]:
    return {action: float(value) for action, value in values.items()}


def _checked_heading(heading: Any) -> dict[str, Any]:
    stated = heading.get("format") if isinstance(heading, dict) else None
    if stated != FORMAT:
        found = "it names no format" if stated is None else f"its format is `{stated}`"
        raise _NotAPolicyError(f"{found}, and this version of mdpspec reads `{FORMAT}`")
    return dict(heading)


def _from_rows(heading: Row, rows: Sequence[Row], variables: Sequence[str]) -> SavedPolicy:
    if not rows:
        raise _NotAPolicyError("it has no states")
    actions: dict[str, object] = {}
    for row in rows:
        state = composed(row["state"])
        if state in actions:
            raise _NotAPolicyError(f"it lists the state `{state}` twice")
        if len(row.get("schedule") or ()) != len(rows[0].get("schedule") or ()):
            raise _NotAPolicyError(f"the schedule of `{state}` is not as long as the first")
        if (schedule := row.get("schedule")) and schedule[0] != row["action"]:
            raise _NotAPolicyError(
                f"the action of `{state}` is `{row['action']}`, but its schedule begins with "
                f"`{schedule[0]}`. Change both, or neither"
            )
        actions[state] = row["action"]
    return SavedPolicy(heading, ListedStates(actions, variables), rows.__getitem__)


def _from_json(content: bytes, name: str) -> SavedPolicy:
    heading = _checked_heading(orjson.loads(decoded(content, name).text))
    rows = heading.pop("states")
    return _from_rows(heading, rows, list(rows[0].get("variables", ())) if rows else [])


def _from_table(content: bytes, name: str) -> SavedPolicy:
    titles, lines = _table(decoded(content, name).text)
    steps = _step_titles(titles)
    rows = []
    for line in lines:
        if any(line[len(titles) :]) and "=" in line[titles.index("state")]:
            raise _NotAPolicyError(
                f"the row that begins `{line[0]}` has more cells than there are titles. "
                "Put quotes around a name that holds a comma"
            )
        cells = dict(zip_longest(titles, map(unguarded, line), fillvalue=""))
        row: dict[str, Any] = {"state": cells["state"], "action": cells["action"] or None}
        for title in ("value", "bias"):
            if title in cells:
                row[title] = _cell_number(cells[title])
        if steps:
            row["schedule"] = [cells[step] or None for step in steps]
        rows.append(row)
    slots = titles[titles.index("state") + 1 : titles.index("action")]
    variables = dict.fromkeys(slot.removeprefix("var ").partition("[")[0] for slot in slots)
    return _from_rows({}, rows, list(variables))


def _step_titles(titles: Sequence[str]) -> list[str]:
    """The columns of a schedule from the first step to the last, wherever they now stand."""
    count = sum(title.startswith(STEPS_LEFT) for title in titles)
    steps = [f"{STEPS_LEFT}{left}" for left in range(count, 0, -1)]
    present = set(titles)
    for title in (title for title in steps if title not in present):
        raise KeyError(title)
    return steps


def _cell_number(cell: str) -> float | None:
    """A spreadsheet may show a value as `#NAME?`, `$5` or `1,234`. The actions still serve."""
    with suppress(ValueError):
        return None if THOUSANDS_OR_DECIMAL.fullmatch(cell) else float(cell.replace(",", "."))
    return None


def _table(text: str) -> tuple[list[str], Iterator[list[str]]]:
    """The titles and the rows below them, also after a spreadsheet has saved the file its way."""
    for delimiter in ",;\t":
        lines = filter(any, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
        for line in islice(lines, MOST_LINES_ABOVE_TITLES):
            titles = [cell.strip() for cell in line]
            for own in set(OWN_COLUMNS).difference(titles):
                titles = [own if title.lower() == own else title for title in titles]
            if "state" in titles and "action" in titles:
                return titles, lines
    raise _NotAPolicyError("it has no columns named `state` and `action`")


def _from_arrays(content: bytes, name: str) -> SavedPolicy:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        if "policy" not in archive:
            raise _NotAPolicyError("it has no array named `policy`")
        heading = _checked_heading(orjson.loads(archive["heading"].item()))
        arrays = dict(archive)
    labels = np.array([*arrays["actions"].tolist(), None], object)
    actions, offered = labels[arrays["policy"]], labels[arrays["choice_actions"]]
    starts, names = arrays["choice_starts"], arrays["states"].tolist()

    def row_of(state: int) -> Row:
        own = slice(starts[state], starts[state + 1])
        action = actions[state]
        row = {"state": names[state], "action": action, "value": arrays["values"].item(state)}
        row["ties"] = [tie for tie in offered[own][arrays["tied"][own]] if tie != action]
        for key in {"q", "frequencies"} & arrays.keys():
            row[key] = dict(zip(offered[own], arrays[key][own].tolist(), strict=True))
        if "bias" in arrays:
            row["bias"] = arrays["bias"].item(state)
        if "schedule" in arrays:
            steps = arrays["schedule"][:, state]
            row["schedule"] = [None] * len(steps) if action is None else list(offered[own][steps])
        return row

    row_of(len(names) - 1)  # arrays that were cut short fail now, not on a later lookup
    return SavedPolicy(heading, ListedStates(names, arrays["variables"].tolist()), row_of)
