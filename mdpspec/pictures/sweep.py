"""The plot of a sweep: the start value against the first parameter, a line for each of the rest."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mdpspec.diagnostics import UsageError
from mdpspec.files import FilePath, extension_of
from mdpspec.model.arrays import Floats
from mdpspec.model.names import written
from mdpspec.pictures import colors
from mdpspec.pictures.captions import Caption, label, number
from mdpspec.pictures.plots.canvas import Key, Panel, Plot
from mdpspec.pictures.plots.scales import line_style, number_ticks, ratio_ticks
from mdpspec.pictures.saving import IMAGE_EXTENSIONS, write

Point = Mapping[str, Any]
MOST_NAMED_LINES = 20
MOST_MARKERS = 60
MARKS: dict[str, dict[str, Any]] = {
    "the policy changed": {"marker": "D", "markersize": 7, "mfc": colors.WHITE, "mew": 1.6},
    "not proved optimal": {"marker": "s", "markersize": 12, "mfc": "none", "mec": colors.WARNING},
    "failed": {"marker": "x", "markersize": 7, "mew": 1.6},
    "∞": {"marker": "^", "markersize": 7},
    "−∞": {"marker": "v", "markersize": 7},
}


def save_sweep(points: Sequence[Point], path: FilePath, *, value_name: str = "value") -> None:
    """Each point has `params`, `start_value` (None if it failed) and `policy_changed`.

    It may also have the `loss` of a given policy, and `optimal`, which is marked where false.
    """
    extension = extension_of(path, IMAGE_EXTENSIONS)
    if not points or not points[0]["params"]:
        raise UsageError("A sweep's plot needs at least one point and one varied parameter.")
    first = next(iter(points[0]["params"]))
    lines: dict[str, list[Point]] = {}
    for point in points:
        others = (
            f"{name}={_text(each)}" for name, each in point["params"].items() if name != first
        )
        lines.setdefault(", ".join(others), []).append(point)
    measures = {"start_value": label(value_name)}
    if any(point.get("loss") is not None for point in points):
        measures["loss"] = "loss of the given policy"
    unproved = sum(_is_unproved(point) for point in points)
    solved = sum(point["start_value"] is not None for point in points)
    proof = f"Proved optimal at every point{' that did not fail' * (solved < len(points))}."
    caption = Caption(
        f"{label(value_name[:1].upper() + value_name[1:])} by {label(first)}",
        f"From the start. {proof * (solved > 0 and not unproved)}".strip(),
        warning=f"Not proved optimal at {unproved:,} of {len(points):,} points." * bool(unproved),
    )
    if len(lines) > MOST_NAMED_LINES:
        caption = caption.noting(f"The key names {MOST_NAMED_LINES} of {len(lines):,} lines.")
    plot = Plot(caption, (8.0, 2.2 + 1.7 * len(measures)), partial(_draw, first, lines, measures))
    write(plot.render(extension[1:]), path)


def _text(value: Any) -> str:
    return number(value, 12) if isinstance(value, float) else label(written(value), 20)


def _is_unproved(point: Point) -> bool:
    return point["start_value"] is not None and not point.get("optimal", True)


def _draw(
    first: str, lines: Mapping[str, list[Point]], measures: Mapping[str, str], figure: Figure
) -> tuple[list[Panel], Key]:
    rows = figure.subplots(len(measures), sharex=True, squeeze=False)[:, 0]
    settings = [point["params"][first] for points in lines.values() for point in points]
    places = _places(settings)
    key, marked = [], set()
    for rank, (name, points) in enumerate(lines.items()):
        points = sorted(points, key=lambda point: places[_text(point["params"][first])])
        x = np.array([places[_text(point["params"][first])] for point in points])
        for axes, measure in zip(rows, measures, strict=True):
            marked |= _draw_line(axes, x, points, measure, rank)
        if name and rank < MOST_NAMED_LINES:
            key.append((Line2D([], [], **line_style(rank)), label(name, 60)))
    for axes, title in zip(rows, measures.values(), strict=True):
        number_ticks(axes.yaxis, title, most=6)
        axes.grid(axis="y")
        axes.margins(y=0.12)
    _x_ticks(rows[-1], places, all(map(_is_number, settings)))
    rows[-1].set_xlabel(label(first))
    figure.align_ylabels(rows)
    for name in (name for name in MARKS if name in marked):
        key.append((Line2D([], [], color=colors.INK, ls="", **MARKS[name]), name))
    return [], key


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _places(settings: list[Any]) -> dict[str, float]:
    """Where each value of the first parameter goes: at itself, or else in its turn."""
    if all(map(_is_number, settings)):
        return {_text(value): float(value) for value in settings}
    return {text: float(turn) for turn, text in enumerate(dict.fromkeys(map(_text, settings)))}


def _x_ticks(axes: Axes, places: Mapping[str, float], are_numbers: bool) -> None:
    x = np.array(list(places.values()))
    if not are_numbers:
        stride, is_crowded = math.ceil(len(x) / 30), sum(map(len, places)) + 2 * len(x) > 70
        axes.set_xticks(x[::stride], list(places)[::stride], rotation=90 * is_crowded)
    elif 0 < x.min() * 50 < x.max() and np.median(x) < x.max() / 5:
        ratio_ticks(axes, "x", x.min())
    else:
        number_ticks(axes.xaxis, "", whole=bool(np.all(x % 1 == 0)), most=9)


def _draw_line(axes: Axes, x: Floats, points: list[Point], measure: str, rank: int) -> set[str]:
    """Returns the names of the marks that it used."""
    y, style = np.array([point.get(measure) for point in points], np.float64), line_style(rank)
    axes.plot(x, y, marker="o" * (len(x) <= MOST_MARKERS), markersize=4, **style)
    axes.update_datalim(np.column_stack([x, x]), updatey=False)
    marks: dict[str, tuple[Any, float | None]] = {
        "∞": (y == np.inf, 0.97),
        "−∞": (y == -np.inf, 0.03),
    }
    if measure == "start_value":
        marks["the policy changed"] = [bool(point["policy_changed"]) for point in points], None
        marks["not proved optimal"] = list(map(_is_unproved, points)), None
        marks["failed"] = np.isnan(y), 0.03
    for name, (flags, height) in marks.items():
        heights = y if height is None else np.full(len(x), height)
        frame = axes.transData if height is None else axes.get_xaxis_transform()
        look = {"color": style["color"], "ls": "", "transform": frame, **MARKS[name]}
        axes.plot(x[flags], heights[flags], **look)
    return {name for name, (flags, _) in marks.items() if any(flags)}
