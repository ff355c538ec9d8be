"""Learning curves: the median over seeds, in a band."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mdpspec.diagnostics import UsageError
from mdpspec.model.arrays import Floats
from mdpspec.pictures.captions import Caption, caption_of, label
from mdpspec.pictures.colors import INK
from mdpspec.pictures.plots.canvas import Key, Panel, Plot
from mdpspec.pictures.plots.scales import line_style, number_ticks, ratio_ticks
from mdpspec.policy.solution import Solution

History = Sequence[Mapping[str, float | None]]
MEASURES = {
    "mean_return": "Return while learning",
    "start_loss": "Loss of the policy, from the start",
    "q_error": "Largest error of a Q-value",
}
LEFT_OUT_A_SIDE = 0.1
MOST_SEEDS_IN_FULL = 5  # of this many or fewer, the band's quantiles are the least and the greatest
MOST_POINTS = 400
OWN_SEEDS = 5


class Band(NamedTuple):
    x: Floats
    low: Floats
    middle: Floats
    high: Floats


def own_curve(solution: Solution, title: str | None = None, seeds: int = OWN_SEEDS) -> Plot:
    """The curve of a solution's learner, which trains again for the other seeds of the band."""
    runs = [solution.history] if solution.history else []
    if solution.retrain is not None:
        runs += [solution.retrain(later) for later in range(len(runs), seeds)]
    if not runs:
        raise UsageError(
            "There is no learning curve, since nothing learned. "
            "Name a learner, as in `--method q-learning`."
        )
    plot = learning_curves({str(solution.stages[0]["method"]): runs})
    notes = [plot.caption.subtitle]
    if len(solution.stages) > 1:
        notes.append("The verdict is on the policy after the exact steps that followed.")
    elif len(runs) > 1:
        notes.append("The verdict is on the first seed.")
    return replace(plot, caption=caption_of(solution, title, "learning curve").noting(*notes))


def learning_curves(histories: Mapping[str, Sequence[History]]) -> Plot:
    runs = [run for seeds in histories.values() for run in seeds if run]
    measures = [
        measure
        for measure in MEASURES
        if any(point.get(measure) is not None for run in runs for point in run)
    ]
    if not measures:
        raise UsageError("There is no learning curve to draw: name a learner among the methods.")
    clock = "episodes" if all(run[-1].get("episodes") for run in runs) else "updates"
    seeds = max(map(len, histories.values()))
    spread = "all of them" if seeds <= MOST_SEEDS_IN_FULL else "the middle 80%"
    subtitle = f"Each line is the median of {seeds:,} seeds, and its band holds {spread}."
    size = (max(7.0, 4.2 * len(measures)), 3.7)
    caption = Caption("Learning curves", subtitle if seeds > 1 else "One seed.")
    return Plot(caption, size, partial(_draw, histories, measures, clock))


def band_of(runs: Sequence[History], clock: str, measure: str) -> Band | None:
    """Seeds may be measured at different times: each counts with its latest measure."""
    series = [
        np.array([(each[clock], each[measure]) for each in run if each.get(measure) is not None])
        for run in runs
    ]
    series = [each.astype(np.float64) for each in series if len(each)]
    if not series:
        return None
    x = np.unique(np.concatenate([each[:, 0] for each in series]))
    x = x[x >= max(each[0, 0] for each in series)]
    x = x[np.unique(np.linspace(0, len(x) - 1, MOST_POINTS).astype(int))]
    table = np.sort([each[np.searchsorted(each[:, 0], x, "right") - 1, 1] for each in series], 0)
    # Picking seeds, not interpolating between them, keeps an infinite loss meaningful.
    edge = int(LEFT_OUT_A_SIDE * (len(table) - 1) + 0.5)
    middle = (table[(len(table) - 1) // 2] + table[len(table) // 2]) / 2
    return Band(x, table[edge], middle, table[-1 - edge])


def _draw(
    histories: Mapping[str, Sequence[History]], measures: list[str], clock: str, figure: Figure
) -> tuple[list[Panel], Key]:
    learners = {method: runs for method, runs in histories.items() if any(runs)}
    key = [(Line2D([], [], **line_style(rank)), label(each)) for rank, each in enumerate(learners)]
    has_infinity = False
    for axes, measure in zip(
        figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True
    ):
        found = enumerate(band_of(runs, clock, measure) for runs in learners.values())
        bands = {rank: band for rank, band in found if band}
        for rank, band in bands.items():
            has_infinity |= _draw_band(axes, band, rank)
        _scale(axes, list(bands.values()), clock, measure)
    if has_infinity:
        key.append((Line2D([], [], marker="^", color=INK, ls=""), "infinite"))
    return [], key


def _draw_band(axes: Axes, band: Band, rank: int) -> bool:
    """Returns whether the line was infinite anywhere."""
    style = line_style(rank)
    axes.fill_between(band.x, band.low, band.high, color=style["color"], alpha=0.18, linewidth=0)
    beyond = band.x[np.isinf(band.middle)]
    is_broken = len(beyond) > 0 or len(band.x) < 4  # a lone point makes no line
    axes.plot(band.x, band.middle, marker="o" * is_broken, markersize=3, **style)
    if len(beyond):
        axes.margins(y=0.15)
    top, edge = np.full(len(beyond), 0.98 - 0.03 * rank), axes.get_xaxis_transform()
    axes.plot(beyond, top, "^", color=style["color"], markersize=4, transform=edge)
    return bool(len(beyond))


def _scale(axes: Axes, bands: list[Band], clock: str, measure: str) -> None:
    """Early episodes are often far worse than late ones, which an even scale would flatten."""
    axes.set_title(MEASURES[measure], size=11)
    axes.grid(axis="y")
    x = np.concatenate([band.x for band in bands])
    if 0 < x.min() * 100 < x.max() and np.median(x) < x.max() / 8:
        ratio_ticks(axes, "x", x.min())
    else:
        number_ticks(axes.xaxis, clock, whole=True, most=4)
    axes.set_xlabel(clock)
    sizes = _sizes([band.middle for band in bands])
    largest = _sizes([part for band in bands for part in band[1:]]).max(initial=0)
    if len(sizes) and largest > 20 * np.median(sizes):
        least = np.median(sizes) if measure == "mean_return" else max(sizes.min(), largest / 1e6)
        ratio_ticks(axes, "y", float(least))
    elif not largest:
        axes.set(ylim=(-0.05, 1), yticks=[0], yticklabels=["0"])
    else:
        number_ticks(axes.yaxis, "", most=6)
        if measure != "mean_return":
            axes.update_datalim([(x.min(), 0), (x.min(), largest)])
            axes.autoscale_view()


def _sizes(parts: list[Floats]) -> Floats:
    sizes: Floats = np.abs(np.concatenate(parts))
    return sizes[np.isfinite(sizes) & (sizes > 0)]
