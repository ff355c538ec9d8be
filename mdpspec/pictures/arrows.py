"""A small grid world's policy as text, for the terminal."""

import sys
from collections.abc import Sequence

from mdpspec.diagnostics import display_width
from mdpspec.model.names import written
from mdpspec.pictures.captions import label
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.shapes.board import ARROWS, STILL, Board, board_of
from mdpspec.pictures.shapes.section import Axis, section_of
from mdpspec.policy.solution import Solution

MOST_STATES = 1_000
MOST_ROWS = 30
MOST_COLUMNS = 24
PLAIN_ARROWS = (">", "NE", "^", "NW", "<", "SW", "v", "SE")
STILL_MARKS = "o*+x=~%&$@?!"
WALL = "#"
TERMINAL = "T"


def grid_arrows(solution: Solution) -> str | None:
    """The policy's arrows and their key; None unless the model is a small grid.

    The arrows are ASCII if standard output lacks any of the true ones.
    """
    if solution.model.state_count > MOST_STATES:
        return None
    board = board_of(section_of(solution, PictureOptions()))
    if board is None or not board.looks_like_a_grid:
        return None
    section = board.section
    rows, columns = section.states.shape
    if section.y is None or section.drawn.any() or rows > MOST_ROWS or columns > MOST_COLUMNS:
        return None
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    is_encodable = ARROWS.encode(encoding, "ignore").decode(encoding) == ARROWS
    arrows = ARROWS if is_encodable else PLAIN_ARROWS
    marks = _action_marks(board, arrows)
    cells = [[_mark(board, arrows, marks, y, x) for x in range(columns)] for y in range(rows)]
    key = [f"{mark} {label(str(solution.model.actions[each]))}" for each, mark in marks.items()]
    key += [f"{TERMINAL} terminal"] * bool(section.terminal.any())
    key += [f"{WALL} wall or never reached"] * (not section.filled.all())
    return "\n".join([*_table(cells, section.x, section.y), "   ".join(key), *section.notes])


def _action_marks(board: Board, arrows: Sequence[str]) -> dict[int, str]:
    spare = iter(STILL_MARKS)
    return {
        action: next(spare) if heading == STILL else arrows[heading]
        for action, heading in board.action_headings.items()
    }


def _mark(board: Board, arrows: Sequence[str], marks: dict[int, str], row: int, column: int) -> str:
    section = board.section
    choice = section.choices[row, column]
    if choice < 0:
        return TERMINAL if section.filled[row, column] else WALL
    action = int(section.solution.model.choice_actions[choice])
    return marks.get(action, [*arrows, *STILL_MARKS][board.headings[choice]])


def _table(cells: list[list[str]], x: Axis, y: Axis) -> list[str]:
    heads = [f"{y.name} \\ {x.name}", *(written(y[row]) for row in range(len(y)))]
    rows = [[written(x[column]) for column in range(len(x))], *cells]
    margin, width = max(map(display_width, heads)), max(map(len, rows[0])) + 1
    return [
        " " * (margin - display_width(head))
        + f"{head} "
        + "".join(cell.rjust(max(width, 3)) for cell in row)
        for head, row in zip(heads, rows, strict=True)
    ]
