"""Laying out a run of edges in columns."""

from collections.abc import Sequence

from mdpspec.diagnostics import display_width

INDENT = "    "
GAP = 2
WIDEST_ALIGNED = 60  # a wider cell would push all the others off the screen


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """One line for each row. A column in which every cell is empty takes no room."""
    columns = []
    for cells in zip(*rows, strict=True):
        if any(cells):
            widths = list(map(display_width, cells))
            widest = max((width for width in widths if width <= WIDEST_ALIGNED), default=0)
            pairs = zip(cells, widths, strict=True)
            columns.append([cell + " " * (max(widest - width, 0) + GAP) for cell, width in pairs])
    return ["".join(cells).rstrip(" ") for cells in zip(*columns, strict=True)]
