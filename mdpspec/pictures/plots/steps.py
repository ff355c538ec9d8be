"""One variable: the action as a step chart, above the value."""

import math
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mdpspec.model.arrays import Floats, entries_of
from mdpspec.pictures.captions import Caption, number
from mdpspec.pictures.choices import drawn_weights
from mdpspec.pictures.colors import CATEGORIES, INK, MUTED, WHITE, Shading
from mdpspec.pictures.plots.actions import ActionScale
from mdpspec.pictures.plots.canvas import Key, Panel, Plot
from mdpspec.pictures.plots.scales import axis_title, cell_ticks, number_ticks
from mdpspec.pictures.shapes.section import Section

WIDTH = 8.0
MOST_MARKERS = 40
MOST_TIES = 3_000
MOST_NAMED_ACTIONS = 12
MOST_NAMED_SWITCHES = 3
ACTION, VALUE = CATEGORIES[0], CATEGORIES[2]


def step_chart(section: Section, caption: Caption) -> Plot:
    return Plot(caption, (WIDTH, 4.8 if section.is_first_step else 3.0), partial(_draw, section))


def _draw(section: Section, figure: Figure) -> tuple[list[Panel], Key]:
    rows = figure.subplots(1 + section.is_first_step, sharex=True, squeeze=False)[:, 0]
    numbers = section.x.numbers
    is_counted = numbers is not None and bool(np.all(np.diff(numbers) > 0))
    x = np.asarray(numbers if is_counted else np.arange(len(section.x)), np.float64)
    reach = np.diff(x) / 2 if len(x) > 1 else np.array([0.5])
    edges = np.concatenate([x[:1] - reach[0], x[:-1] + reach[: len(x) - 1], x[-1:] + reach[-1]])
    key = [*_actions(rows[0], section, x, edges)]
    if section.is_first_step:
        key += _values(rows[1], section, x)
    if is_counted:
        number_ticks(rows[-1].xaxis, axis_title(section.x), bool(np.all(x % 1 == 0)), most=10)
    else:
        cell_ticks(rows[-1].xaxis, section.x, WIDTH - 1.5)
    slack = (edges[-1] - edges[0]) / 100
    rows[-1].set_xlim(edges[0] - slack, edges[-1] + slack)
    for axes in rows:
        axes.grid(axis="y")
    figure.align_ylabels(rows)
    return [Panel(axes, section.states, edges, np.array(axes.get_ylim())) for axes in rows], key


def _actions(axes: Axes, section: Section, x: Floats, edges: Floats) -> Key:
    tied_cells, tied_choices = _ties(section)
    model = section.solution.model
    scale = ActionScale.of(model, np.concatenate([section.choices[0], tied_choices]))
    levels, tied_levels = np.split(scale.levels, [len(x)])
    changes = np.flatnonzero(np.diff(levels, prepend=np.nan) != 0)
    line = Line2D(
        np.repeat(np.append(edges[changes], edges[-1]), 2)[1:-1], levels[changes].repeat(2)
    )
    axes.add_line(line).set(color=ACTION, linewidth=2.2, solid_joinstyle="miter")
    if len(x) <= MOST_MARKERS:
        axes.plot(x, levels, "o", color=ACTION, markersize=5)
    key = []
    if len(tied_cells):
        (dots,) = axes.plot(x[tied_cells], tied_levels, "o", color=MUTED, mfc=WHITE, zorder=1.9)
        dots.set(markersize=5 if len(x) <= MOST_MARKERS else 3, markeredgewidth=0.8)
        other = "drawn at random" if section.drawn.any() else "tied with the chosen action"
        key += [(line, "chosen action"), (dots, other)]
    axes.autoscale_view()
    if scale.amount:
        number_ticks(axes.yaxis, scale.amount, bool(np.nansum(levels % 1) == 0), most=6)
    else:
        stride = max(1, math.ceil(len(scale.names) / MOST_NAMED_ACTIONS))
        axes.set_yticks(range(0, len(scale.names), stride), scale.names[::stride])
        axes.set(ylabel="action", ylim=(-0.5, max(len(scale.names), 1) - 0.5))
    _name_switches(axes, section, levels, edges)
    return key


def _ties(section: Section) -> tuple[np.ndarray, np.ndarray]:
    """The cells and choices that the policy draws or that tie with its own, unless too many."""
    solution, cells = section.solution, np.flatnonzero(section.filled[0])
    states, starts = section.states[0, cells], solution.model.choice_starts
    choices = entries_of(starts, states)
    cells = np.repeat(cells, starts[states + 1] - starts[states])
    weights = drawn_weights(solution)
    marked = solution.tied[choices] if weights is None else weights[choices] > 0
    others = marked & (choices != section.choices[0, cells])
    others &= section.is_first_step and others.sum() <= MOST_TIES
    return cells[others], choices[others]


def _name_switches(axes: Axes, section: Section, levels: Floats, edges: Floats) -> None:
    """A threshold is what a reader wants, and on a long axis it cannot be read off."""
    jumps = np.nan_to_num(np.abs(np.diff(levels)))
    switches = np.flatnonzero(jumps > jumps.max(initial=0) / 4) + 1
    if len(levels) <= MOST_MARKERS // 2 or len(switches) > MOST_NAMED_SWITCHES:
        return
    shares = (edges[switches] - edges[0]) / (edges[-1] - edges[0])
    if section.x.numbers is None or (np.diff(shares) < 0.25).any():
        return
    for cell, share in zip(switches, shares, strict=True):
        side = 1 if share < 0.7 else -1
        axes.annotate(
            f"from {axis_title(section.x)} {number(section.x.numbers[cell], 12)}",
            (edges[cell], (levels[cell - 1] + levels[cell]) / 2),
            xytext=(6 * side, 0),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            size=10,
        )


def _values(axes: Axes, section: Section, x: Floats) -> Key:
    shading = Shading.of(section.solution, section.states[section.filled])
    values = np.where(section.filled[0], shading.values[section.states[0]], np.nan)
    finite = np.where(np.isfinite(values), values, np.nan)
    if shading.low == shading.high:
        finite = finite * 0 + shading.low  # not the solver's noise, magnified
    is_lonely = np.isnan(np.diff(finite, prepend=np.nan)) & np.isnan(np.diff(finite, append=np.nan))
    marked = np.flatnonzero(is_lonely | (len(x) <= MOST_MARKERS))[:MOST_TIES].tolist()
    axes.plot(x, finite, "o-", color=VALUE, linewidth=2.2, markersize=5, markevery=marked)
    key = []
    ends = _thinned(section.terminal[0] & np.isfinite(values))
    if len(ends):
        (squares,) = axes.plot(x[ends], finite[ends], "s", color=INK, mfc=WHITE, markersize=7)
        key.append((squares, "terminal"))
    for infinity, height, marker in (np.inf, 0.97, "^"), (-np.inf, 0.03, "v"):
        cells = _thinned(values == infinity)
        if len(cells):
            at_edge = axes.get_xaxis_transform()
            (marks,) = axes.plot(x[cells], [height] * len(cells), marker, c=INK, transform=at_edge)
            key.append((marks, f"{shading.name} {number(infinity)}"))
            axes.margins(y=0.15)
    number_ticks(axes.yaxis, shading.name, most=6)
    return key


def _thinned(flags: np.ndarray) -> np.ndarray:
    cells = np.flatnonzero(flags)
    return cells[:: len(cells) // 500 + 1]
