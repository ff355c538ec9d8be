"""Two variables, or one and the steps left: the action and the value side by side."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba, to_rgba_array
from matplotlib.figure import Figure

from mdpspec.diagnostics import counted
from mdpspec.model.arrays import Floats
from mdpspec.pictures import colors
from mdpspec.pictures.captions import Caption, number, value_name
from mdpspec.pictures.colors import CATEGORIES, Shading
from mdpspec.pictures.plots import scales
from mdpspec.pictures.plots.actions import ActionScale
from mdpspec.pictures.plots.canvas import Key, Panel, Plot
from mdpspec.pictures.shapes.section import Section

MOST_WRITTEN_CELLS = 700
MOST_MARKERS = 30
SIDE = 4.0  # inches
Inches = tuple[float, float]


def heat_map(section: Section, caption: Caption) -> Plot:
    height = min(SIDE, max(1.8, 0.55 * len(section.states)))
    is_turned = section.x.numbers is None
    width = 10.8 if section.is_first_step else 9.6 if section.steps.shape[1] > 1 else 8.0
    inches = (SIDE if section.is_first_step else 6.0, height)
    size = (width + 0.5 * is_turned, height + 0.85 + 0.45 * is_turned)
    return Plot(caption, size, partial(_draw, section, inches))


def _draw(section: Section, inches: Inches, figure: Figure) -> tuple[list[Panel], Key]:
    is_timeline = section.steps.shape[1] > 1
    widths = [1, 1] if section.is_first_step else [3, 1] if is_timeline else [1]
    columns = figure.subplots(1, len(widths), squeeze=False, width_ratios=widths)[0]
    panel, key = _actions(columns[0], section, inches)
    panels, key = [panel], [*key]
    if section.is_first_step:
        panel, value_key = _values(columns[1], section, inches)
        panels, key = [*panels, panel], [*key, *value_key]
    elif is_timeline:
        _first_values(columns[1], section)
    if section.terminal.any():
        key.append(scales.swatch(colors.TERMINAL, "terminal"))
    if section.drawn.any():
        key.append(scales.swatch(colors.DRAWN, "drawn at random"))
    if not section.filled.all():
        key.append(scales.swatch(colors.WALL, "never reached"))
    return panels, key


def _actions(axes: Axes, section: Section, inches: Inches) -> tuple[Panel, Key]:
    scale = ActionScale.of(section.solution.model, section.choices)
    levels = scale.levels
    is_ramp = scale.amount is not None and len(scale.names) > 1
    paint, key = _by_amount(axes, scale, inches) if is_ramp else _by_kind(scale)
    paint[section.terminal] = to_rgba(colors.TERMINAL)
    paint[section.drawn] = to_rgba(colors.DRAWN)
    panel = scales.show_cells(axes, section, paint, inches)
    if levels.size <= MOST_WRITTEN_CELLS:
        texts = {
            (row, column): _narrow(level) if scale.amount else scale.names[int(level)]
            for (row, column), level in np.ndenumerate(levels)
            if not np.isnan(level)
        }
        scales.write_in_cells(axes, texts, paint, _cell(section, inches))
    axes.set_title("Action")
    return panel, key


def _narrow(amount: float) -> str:
    """The font's minus sign is wider than a digit, and would join neighbouring cells."""
    return number(amount).replace("−", "–")


def _by_amount(axes: Axes, scale: ActionScale, inches: Inches) -> tuple[Floats, Key]:
    low, high = float(np.nanmin(scale.levels)), float(np.nanmax(scale.levels))
    ramp: tuple[str, ...] = colors.AMOUNTS
    if low < 0 < high:
        # Zero stays in the pale middle, so the two signs read as two hues.
        shares = 0.5 + np.linspace(low, high, 64) / (2 * max(high, -low))
        ramp = tuple(colors.blend(colors.SIGNED_AMOUNTS, share) for share in shares)
    mapping = scales.ramp_scale(ramp, low, high)
    paint = np.array(mapping.to_rgba(scale.levels))
    if len(scale.names) <= 6:  # a few swatches are easier to match than a bar
        amounts = np.unique(scale.levels[~np.isnan(scale.levels)])
        name = str(scale.amount).removesuffix("(·)")
        hues = [colors.blend(ramp, (each - low) / (high - low)) for each in amounts]
        texts = [f"{name}({number(each, 12)})" for each in amounts]
        return paint, list(map(scales.swatch, hues, texts))
    is_whole = bool(np.nansum(scale.levels % 1) == 0)
    scales.color_bar(axes, mapping, str(scale.amount), inches[0], is_whole)
    return paint, []


def _by_kind(scale: ActionScale) -> tuple[Floats, Key]:
    """A colour for each of the commonest actions, and grey for the rest."""
    acts = ~np.isnan(scale.levels)
    kinds = np.where(acts & (scale.amount is None), scale.levels, 0).astype(np.int64)
    counts = np.bincount(kinds[acts], minlength=1)
    common = np.sort(np.argsort(-counts, kind="stable")[: min(len(CATEGORIES), len(scale.names))])
    palette = np.tile(to_rgba(colors.FAINT), (len(counts), 1))
    palette[common] = to_rgba_array(CATEGORIES)[: len(common)]
    key = list(map(scales.swatch, CATEGORIES, [scale.names[each] for each in common]))
    if len(common) < len(scale.names):
        rest = len(scale.names) - len(common)
        key.append(scales.swatch(colors.FAINT, counted(rest, "other action")))
    return palette[kinds], key


def _values(axes: Axes, section: Section, inches: Inches) -> tuple[Panel, Key]:
    shading = Shading.of(section.solution, section.states[section.filled])
    paint, key = scales.shade_values(axes, section, shading, inches[0])
    panel = scales.show_cells(axes, section, paint, inches)
    if section.states.size <= MOST_WRITTEN_CELLS:
        texts = {
            (row, column): shading.text(shading.values[section.states[row, column]])
            for row, column in np.argwhere(section.filled)
        }
        scales.write_in_cells(axes, texts, paint, _cell(section, inches))
    axes.set_title(shading.name.capitalize())
    return panel, key


def _first_values(axes: Axes, section: Section) -> None:
    """Beside a timeline, the values with all steps left: a solution keeps no others."""
    states, solution = section.states[:, 0], section.solution
    values = np.where(section.filled[:, 0], solution.state_values[states], np.nan)
    marker = "o" if len(states) <= MOST_MARKERS else ""
    line = "" if section.y and section.y.numbers is None and marker else "-"
    axes.plot(values, range(len(states)), marker=marker, ls=line, color=CATEGORIES[2], markersize=5)
    axes.set(ylim=(-0.5, len(states) - 0.5), yticks=[], xmargin=0.1)
    axes.set_title(value_name(solution).capitalize())
    left = counted(solution.model.criterion.horizon or 0, "step")
    scales.number_ticks(axes.xaxis, f"with {left} left", most=3)
    axes.grid(axis="x")


def _cell(section: Section, inches: Inches) -> Inches:
    rows, columns = section.states.shape
    return inches[0] / columns, inches[1] / rows
