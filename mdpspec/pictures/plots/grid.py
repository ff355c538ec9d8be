"""A grid world: cells shaded by value, with arrows, walls, terminals and the start."""

import math
from functools import partial
from typing import Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch, Rectangle

from mdpspec.model.arrays import Floats
from mdpspec.pictures import colors
from mdpspec.pictures.captions import Caption, label, payment
from mdpspec.pictures.colors import INK, Shading
from mdpspec.pictures.plots import scales
from mdpspec.pictures.plots.canvas import Key, Panel, Plot
from mdpspec.pictures.plots.glyphs import STILL_MARKERS, arrow
from mdpspec.pictures.shapes.board import STILL, Board
from mdpspec.pictures.shapes.landmarks import Cell, entry_rewards, jumps_of
from mdpspec.pictures.visits import marked_starts

LARGEST_CELL = 1.15  # inches
SMALLEST_WRITTEN_CELL = 0.42
SMALLEST_CELL_WITH_TIES = 0.3
SMALLEST_ARROW = 0.17
BOARD = (8.6, 6.0)
MOST_MARKED_CELLS = 400
JUMP = "#a3164f"


def grid_plot(board: Board, caption: Caption) -> Plot:
    rows, columns = board.section.states.shape
    cell = min(LARGEST_CELL, BOARD[0] / columns, BOARD[1] / rows)
    stride = math.ceil(SMALLEST_ARROW / cell)
    if stride > 1:
        caption = caption.noting(f"Arrows show one cell in every {stride} by {stride}.")
    size = (max(cell * columns + 1.9, 6.4), max(cell * rows, 1.2) + 0.65)
    return Plot(caption, size, partial(_draw, board, cell, stride))


def _draw(board: Board, cell: float, stride: int, figure: Figure) -> tuple[list[Panel], Key]:
    section, axes = board.section, figure.subplots()
    rows, columns = section.states.shape
    shading = None
    shade_key: Key = []
    paint = np.tile(to_rgba(colors.UNSHADED), (rows, columns, 1))
    if section.is_first_step:
        shading = Shading.of(section.solution, section.states[section.filled])
        paint, shade_key = scales.shade_values(axes, section, shading, cell * columns)
    panel = scales.show_cells(axes, section, paint, (cell * columns, cell * rows), downward=True)
    axes.set(aspect="equal", autoscale_on=False)
    inks, is_written = scales.inks_on(paint), cell >= SMALLEST_WRITTEN_CELL
    is_written &= shading is not None
    key = [*_arrows(axes, board, inks, cell, stride, is_written)]
    key += _borders(axes, board, inks, cell, stride)
    if shading and is_written:
        _write_values(axes, board, shading, inks, cell)
        key += _jumps(axes, board, cell)
    if not section.filled.all():
        key.append(scales.swatch(colors.WALL, "wall, or never reached"))
    return [panel], [*key, *shade_key]


def _arrows(
    axes: Axes, board: Board, inks: Floats, cell: float, stride: int, is_written: bool
) -> Key:
    """Draw each glyph in all its cells at once. Tied actions fan out from the cell's middle."""
    model, (rows, columns) = board.section.solution.model, board.section.states.shape
    still = [action for action, way in board.action_headings.items() if way == STILL]
    markers = dict(zip(still, STILL_MARKERS, strict=False))
    groups: dict[tuple[int, str, str], list[Cell]] = {}
    for row in range(min(stride // 2, rows - 1), rows, stride):
        for column in range(min(stride // 2, columns - 1), columns, stride):
            roles = board.choices_in(row, column)
            if cell < SMALLEST_CELL_WITH_TIES:
                roles = {choice: role for choice, role in roles.items() if role == "chosen"}
            for choice, role in roles.items():
                marker = markers.get(int(model.choice_actions[choice]), STILL_MARKERS[0])
                part = "whole" if len(roles) == 1 else "tie" if role == "tied" else "half"
                glyph = int(board.headings[choice]), marker, part
                groups.setdefault(glyph, []).append((row, column))
    points = 72 * cell * stride * (0.62 if is_written else 0.85)
    for (heading, marker, part), cells in groups.items():
        ys, xs = np.array(cells).T
        shape = marker if heading == STILL else arrow(heading, part)
        size = points * (1 if heading != STILL else 0.2 if part == "tie" else 0.45)
        size *= 0.88 if is_written and part != "whole" else 1
        lift = 0.11 * is_written
        axes.scatter(xs, ys - lift, size**2, inks[ys, xs], marker=shape, lw=0, zorder=3)
    key = [
        (_glyph(markers.get(action) or arrow(way, "whole"), way), label(str(model.actions[action])))
        for action, way in board.action_headings.items()
    ]
    if any(part == "tie" for _, _, part in groups):
        key.append((_glyph(arrow(0, "tie"), 0), "tied with the chosen action"))
    return key


def _glyph(marker: object, heading: int) -> Artist:
    size = 8 if heading == STILL else 17
    return Line2D([], [], marker=marker, markersize=size, color=INK, ls="", mew=0)  # type: ignore[arg-type]


def _borders(axes: Axes, board: Board, inks: Floats, cell: float, stride: int) -> Key:
    section = board.section
    starts = np.isin(section.states, marked_starts(section.solution.model))
    key = []
    for name, flags in ("start", starts), ("terminal", section.terminal):
        style: Literal["--", "-"] = "--" if name == "start" else "-"
        cells = np.argwhere(flags)
        if not 0 < len(cells) <= MOST_MARKED_CELLS * (1 if stride > 1 else 10):
            continue
        half = 0.43 * stride
        frames = [Rectangle((x - half, y - half), 2 * half, 2 * half) for y, x in cells]
        width = min(2.2, max(1.0, 4 * cell * stride))
        edges = inks[flags] if stride == 1 else INK
        axes.add_collection(
            PatchCollection(
                frames, fc="none", ec=edges, lw=width, ls=style, clip_on=False, zorder=4
            )
        ).set_in_layout(False)
        key.append((Patch(facecolor="none", edgecolor=INK, linewidth=1.5, linestyle=style), name))
    return key


def _write_values(axes: Axes, board: Board, shading: Shading, inks: Floats, cell: float) -> None:
    section = board.section
    texts = {
        (row, column): shading.text(shading.values[section.states[row, column]])
        for row, column in np.argwhere(section.filled)
    }
    size = min(12, 72 * cell * 0.2, 72 * cell * 0.8 / (0.62 * max(map(len, texts.values()))))
    entries = entry_rewards(section)
    for (row, column), text in texts.items():
        if not section.terminal[row, column]:
            written = axes.text(column, row + 0.29, text, size=size, va="center_baseline")
        elif (row, column) in entries:
            lines = [text] * (text != "0") + [
                payment(entries[row, column], section.solution.model),
                "on entry",
            ]
            small = min(size, 72 * cell * 0.15)
            written = axes.text(column, row, "\n".join(lines), size=small, va="center", weight=700)
        else:
            written = axes.text(column, row, text, size=size, va="center_baseline", weight=700)
        written.set(ha="center", color=inks[row, column], in_layout=False)


def _jumps(axes: Axes, board: Board, cell: float) -> Key:
    """Each runs along the edge of its cells, clear of their arrows and values."""
    jumps, model = jumps_of(board.section), board.section.solution.model
    for source, target, reward in jumps:
        start, end = np.array(source[::-1]), np.array(target[::-1])
        aside = 0.4 * np.array([1, -1]) * (end - start)[::-1] / np.hypot(*(end - start))
        curve = FancyArrowPatch(tuple(start + aside), tuple(end + aside), mutation_scale=16 * cell)
        curve.set(arrowstyle="-|>", connectionstyle="arc3,rad=-0.06", color=JUMP, lw=1.8, zorder=5)
        axes.add_patch(curve)
        if reward:
            x, y = start + 1.2 * aside + 0.5 * (end - start) / np.hypot(*(end - start))
            plate = {"boxstyle": "round,pad=0.2", "fc": colors.WHITE, "ec": JUMP}
            text = axes.text(x, y, payment(reward, model), size=9, weight=700, c=JUMP, bbox=plate)
            text.set(ha="center", va="center", zorder=6, in_layout=False)
    return [(Line2D([], [], color=JUMP, lw=1.8), "jump")] * bool(jumps)
