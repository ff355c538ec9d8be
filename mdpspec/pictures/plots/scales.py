"""Ticks, and the colouring of cells by value."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Ruler
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.patches import Patch
from matplotlib.ticker import Formatter, MaxNLocator, NullLocator

from mdpspec.diagnostics import display_width
from mdpspec.model.arrays import Floats
from mdpspec.model.names import written
from mdpspec.pictures import colors
from mdpspec.pictures.captions import label, number
from mdpspec.pictures.colors import Shading
from mdpspec.pictures.plots.canvas import Key, Panel
from mdpspec.pictures.shapes.section import STEPS_LEFT, Axis, Section

LONGEST_TICK = 20
DIGIT = 0.092  # inches
LINE = 0.2
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
SMALLEST_WRITING = 6.5  # points; long texts need one more


class PlainNumbers(Formatter):
    """Ticks such as 20,000, with as many digits as tell them apart and no offset in a corner."""

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        gaps, largest = np.abs(np.diff(values)), max(map(abs, values), default=0)
        if not len(gaps) or not gaps.min() > 0:
            return [number(value) for value in values]
        digits = min(2 + math.ceil(math.log10(largest / gaps.min())), 16)
        return [number(value * (abs(value) > gaps.min() / 1e6), digits) for value in values]

    def __call__(self, x: float, pos: int | None = None) -> str:
        return number(x)


def number_ticks(ruler: Ruler, title: str, whole: bool = False, most: int = 7) -> None:
    ruler.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1))
    ruler.set_major_formatter(PlainNumbers())
    ruler.set_label_text(title)


def axis_title(axis: Axis) -> str:
    return "steps left" if axis.name == STEPS_LEFT else label(axis.name)


def cell_ticks(ruler: Ruler, axis: Axis, inches: float) -> None:
    """Label as many cells as fit, at round numbers where the axis counts evenly."""
    is_across = ruler.axis_name == "x"  # type: ignore[attr-defined]
    sample = np.linspace(0, len(axis) - 1, min(len(axis), 200)).astype(int)
    longest = max(display_width(_tick(axis, index)) for index in sample)
    room = DIGIT * longest + 0.12 if is_across else LINE
    is_turned = is_across and axis.numbers is None and room * len(axis) > inches
    most = max(int(inches / (LINE if is_turned else room)), 2)
    indices = np.arange(len(axis))[:: math.ceil(len(axis) / most)]
    numbers = axis.numbers
    if numbers is not None and len(axis) > min(most, 16):
        locator = MaxNLocator(min(most, 7), steps=[1, 2, 5, 10], integer=True)
        rounds = np.flatnonzero(np.isin(numbers, locator.tick_values(numbers.min(), numbers.max())))
        is_spread = len(rounds) > 1 and np.abs(np.diff(rounds)).min() >= len(axis) / (most + 1)
        indices = rounds if is_spread else indices[:: math.ceil(len(indices) / 8)]
    ruler.set_ticks(indices, [_tick(axis, each) for each in indices], rotation=90 * is_turned)
    ruler.set_label_text(axis_title(axis))


def _tick(axis: Axis, index: int) -> str:
    value = axis[index]
    return (
        label(written(value), LONGEST_TICK) if isinstance(value, str | bool) else number(value, 12)
    )


def show_cells(
    axes: Axes, section: Section, paint: Floats, inches: tuple[float, float], downward: bool = False
) -> Panel:
    """Fill each cell with its RGBA colour, but for those that hold no state."""
    assert section.y is not None
    paint[~section.filled] = to_rgba(colors.WALL)
    origin = "upper" if downward else "lower"
    axes.imshow(paint, origin=origin, aspect="auto", interpolation="nearest")  # type: ignore[arg-type]
    cell_ticks(axes.xaxis, section.x, inches[0])
    cell_ticks(axes.yaxis, section.y, inches[1])
    axes.tick_params(length=0 if max(paint.shape) <= 16 else 3)
    axes.spines[:].set_visible(True)
    x_edges, y_edges = (
        np.arange(-0.5, len(each), dtype=np.float64) for each in (section.x, section.y)
    )
    if min(inches[0] / len(section.x), inches[1] / len(section.y)) > 0.15:
        axes.vlines(x_edges, y_edges[0], y_edges[-1], colors=colors.WHITE, lw=0.8, alpha=0.6)
        axes.hlines(y_edges, x_edges[0], x_edges[-1], colors=colors.WHITE, lw=0.8, alpha=0.6)
    return Panel(axes, section.states, x_edges, y_edges)


def ramp_scale(ramp: tuple[str, ...], low: float, high: float) -> ScalarMappable:
    return ScalarMappable(Normalize(low, high), LinearSegmentedColormap.from_list("ramp", ramp))


def color_bar(
    axes: Axes, scale: ScalarMappable, title: str, width: float, whole: bool = False
) -> None:
    """`width` is that of the axes, in inches."""
    place = axes.inset_axes((1 + 0.12 / width, 0, 0.16 / width, 1))
    bar = axes.figure.colorbar(scale, cax=place)
    bar.outline.set_visible(False)
    number_ticks(bar.ax.yaxis, title, whole, most=8)


def shade_values(
    axes: Axes, section: Section, shading: Shading, width: float
) -> tuple[Floats, Key]:
    """Each cell's colour, with a bar beside the axes and a key for what the bar cannot show."""
    values = np.where(section.filled, shading.values[section.states], shading.low)
    key = []
    if shading.low < shading.high:
        scale = ramp_scale(shading.ramp, shading.low, shading.high)
        paint = np.array(scale.to_rgba(values))
        color_bar(axes, scale, shading.name, width)
        special = [np.inf, -np.inf]
    else:
        paint = np.tile(to_rgba(shading.color(shading.low)), (*values.shape, 1))
        special = [np.inf, -np.inf, *values[section.filled & np.isfinite(values)][:1]]
    for value in special:
        if (values == value).any():
            paint[values == value] = to_rgba(shading.color(value))
            key.append(swatch(shading.color(value), f"{shading.name} {shading.text(value)}"))
    return paint, key


def swatch(color: str, text: str) -> tuple[Patch, str]:
    return Patch(facecolor=color, edgecolor=colors.FAINT, linewidth=0.5), text


def inks_on(paint: Floats) -> Floats:
    """The colour of writing in each cell."""
    is_light = colors.is_light(paint[..., :3])
    return np.where(is_light[..., None], to_rgba(colors.INK), to_rgba(colors.WHITE))


def write_in_cells(
    axes: Axes, texts: dict[tuple[int, int], str], paint: Floats, cell: tuple[float, float]
) -> None:
    """Write in every cell, given by row and column, or in none if that would not be legible."""
    longest = max(map(display_width, texts.values()), default=1)
    size = min(11, 72 * cell[1] * 0.65, 72 * cell[0] / (0.66 * longest + 0.3))
    if size < SMALLEST_WRITING + (longest > 2):
        return
    inks = inks_on(paint)
    for (row, column), text in texts.items():
        written_text = axes.text(column, row, text, size=size, color=inks[row, column])
        written_text.set(ha="center", va="center_baseline", in_layout=False)


def line_style(rank: int) -> dict[str, Any]:
    """Lines differ in their dashes too, so that they can be told apart in grey."""
    color = colors.CATEGORIES[rank % len(colors.CATEGORIES)]
    dashes = ("-", "--", "-.", ":")[(rank + rank // 20) % 4]
    return {"color": color, "linestyle": dashes, "linewidth": 2}


def ratio_ticks(axes: Axes, which: str, least: float) -> None:
    """A logarithmic scale, which turns linear below `least` so as to show 0 and negatives too."""
    ruler = axes.xaxis if which == "x" else axes.yaxis
    threshold = 10.0 ** math.floor(math.log10(least))
    getattr(axes, f"set_{which}scale")("symlog", linthresh=threshold, linscale=0.6)
    ruler.set_major_formatter(lambda value, _: _power_of_ten(value))
    ruler.set_minor_locator(NullLocator())
    axes.autoscale_view()


def _power_of_ten(value: float) -> str:
    if value == 0 or 0.001 <= abs(value) <= 1000:
        return number(value)
    exponent = str(round(math.log10(abs(value)))).translate(SUPERSCRIPTS)
    return f"{'−' * bool(value < 0)}10{exponent}"
