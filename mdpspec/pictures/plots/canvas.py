"""`Plot`: a chart under its caption, which looks the same whatever Matplotlib's settings are."""

import io
import textwrap
import threading
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from mdpspec.diagnostics import display_width
from mdpspec.model.arrays import Floats, Indices
from mdpspec.pictures.captions import Caption
from mdpspec.pictures.colors import FAINT, INK, MUTED, RULE, WARNING
from mdpspec.pictures.embedding import Box
from mdpspec.pictures.plots.fonts import FONT, add_fallback_fonts

MARGIN = 0.18  # inches, as all lengths here
DOTS_AN_INCH = 160
LEGEND_ROW = 0.27
STYLE: dict[Any, Any] = {
    **{name: value for name, value in matplotlib.rcParamsDefault.items() if name != "backend"},
    "font.family": FONT,
    "font.size": 11,
    "text.parse_math": False,
    "text.color": INK,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 12,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "grid.color": RULE,
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "xtick.labelsize": 10,
    "ytick.labelsize": 10,
    "legend.fontsize": 10,
    "legend.frameon": False,
    "agg.path.chunksize": 2_000,
    "svg.hashsalt": "mdpspec",
    "pdf.fonttype": 42,
}
UNDATED: dict[str, dict[str, None]] = {
    "svg": {"Date": None, "Creator": None, "Type": None, "Format": None},
    "pdf": {"CreationDate": None},
}
# Matplotlib takes some settings only from its one shared table, which a plot borrows and restores.
_SETTINGS_LOCK = threading.Lock()


class Panel(NamedTuple):
    """Axes that show `states` in cells with these edges."""

    axes: Axes
    states: Indices
    x_edges: Floats
    y_edges: Floats


Key = Sequence[tuple[Artist, str]]


@dataclass(frozen=True)
class Plot:
    caption: Caption
    size: tuple[float, float]  # without the caption and the key
    draw: Callable[[Figure], tuple[Sequence[Panel], Key]]

    def render(self, image_format: str) -> bytes:
        return self.render_with_boxes(image_format, [])[0]

    def render_with_boxes(
        self, image_format: str, states: Sequence[int]
    ) -> tuple[bytes, list[Box]]:
        content = io.BytesIO()
        with _SETTINGS_LOCK, matplotlib.rc_context(STYLE), warnings.catch_warnings():
            # A character that no installed font has is drawn as a box, which says as much.
            warnings.filterwarnings("ignore", r"Glyph \d+ .* missing|Matplotlib currently does not")
            figure = Figure(figsize=self.size)
            panels, key = self.draw(figure)
            _frame(figure, self.caption, key)
            add_fallback_fonts(figure)
            metadata = UNDATED.get(image_format)
            figure.savefig(content, format=image_format, dpi=DOTS_AN_INCH, metadata=metadata)
        boxes = [box for panel in panels if states for box in _boxes(figure, panel, states)]
        return content.getvalue(), boxes


def _frame(figure: Figure, caption: Caption, key: Key) -> None:
    """Grow the figure by a band for the caption above and one for the key below."""
    width, height = figure.get_size_inches()
    lines = _caption_lines(caption, width - 2 * MARGIN)
    above = MARGIN + sum(size for _, size, _, _ in lines) * 1.45 / 72 + 0.08
    columns = _key_columns([text for _, text in key], width - 2 * MARGIN)
    below = 0.08 + LEGEND_ROW * -(-len(key) // columns)
    total = height + above + below
    figure.set_size_inches(width, total)
    top = total - MARGIN
    for text, size, color, weight in lines:
        top -= size * 1.45 / 72
        figure.text(MARGIN / width, (top + 0.06) / total, text, size=size, c=color, weight=weight)
    if key:
        handles, texts = zip(*key, strict=True)
        figure.legend(handles, texts, loc="lower center", ncols=columns, columnspacing=1.4)
    inside = (0.1 / width, below / total, 1 - 0.2 / width, height / total)
    figure.set_layout_engine(ConstrainedLayoutEngine(rect=inside, wspace=0.04, hspace=0.04))


def _caption_lines(caption: Caption, width: float) -> list[tuple[str, float, str, str]]:
    parts = [
        (caption.title, 15, INK, "bold"),
        (caption.subtitle, 10, MUTED, "normal"),
        (caption.warning, 10, WARNING, "bold"),
        (" ".join(caption.notes), 10, MUTED, "normal"),
    ]
    lines: list[tuple[str, float, str, str]] = []
    for text, size, color, weight in parts:
        letter = size / 72 * (0.66 if weight == "bold" else 0.525)
        room = width / letter * len(text) / max(display_width(text), 1)
        lines += [(each, size, color, weight) for each in textwrap.wrap(text, max(int(room), 10))]
    return lines


def _key_columns(texts: list[str], width: float) -> int:
    """The most columns that fit, spread evenly over their rows."""
    widths = [0.62 + 0.08 * display_width(text) for text in texts]
    for rows in range(1, len(texts)):
        columns = -(-len(texts) // rows)
        if sum(max(each) for each in np.array_split(widths, columns)) <= width:
            return columns
    return 1


def _boxes(figure: Figure, panel: Panel, states: Sequence[int]) -> list[Box]:
    """A state fills one cell, or a whole row or column where the other axis is time."""
    flat = panel.states.ravel()
    cells = np.flatnonzero(np.isin(flat, states))
    found, first = np.unique(flat[cells], return_index=True)
    last = len(cells) - 1 - np.unique(flat[cells[::-1]], return_index=True)[1]
    to_shares = panel.axes.transData + figure.transFigure.inverted()
    corners = []
    for which, past in (cells[first], 0), (cells[last], 1):
        rows, columns = np.unravel_index(which, panel.states.shape)
        points = np.column_stack([panel.x_edges[columns + past], panel.y_edges[rows + past]])
        corners.append(np.array([0, 1]) + [1, -1] * to_shares.transform(points))
    spans = np.hstack([np.minimum(*corners), np.maximum(*corners)]).round(5)
    return [Box(state, *span) for state, span in zip(found.tolist(), spans.tolist(), strict=True)]
