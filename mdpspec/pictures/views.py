"""Which picture suits a model, and making it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mdpspec.diagnostics import UsageError
from mdpspec.model.model import Model
from mdpspec.pictures.captions import caption_of
from mdpspec.pictures.graphs.dot import Drawing, drawing_of
from mdpspec.pictures.graphs.excerpt import ON_A_PAGE
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.shapes.board import board_of
from mdpspec.pictures.shapes.coordinates import is_numbered
from mdpspec.pictures.shapes.section import Section, section_of
from mdpspec.policy.solution import Solution

if TYPE_CHECKING:
    from mdpspec.pictures.plots.canvas import Plot

MOST_STATES_BEST_AS_A_GRAPH = 3


def picture_of(subject: Model | Solution, options: PictureOptions) -> Drawing | Plot:
    if isinstance(subject, Model):
        if options.view not in {"auto", "graph"} or options.shapes_a_plot:
            raise UsageError("A model that is not solved can only be drawn as a graph.")
    elif options.view == "curve":
        from mdpspec.pictures.plots.curves import own_curve

        return own_curve(subject, options.title)
    elif options.view != "graph" and not options.shapes_a_graph:
        plot = _plot(section_of(subject, options), options)
        if plot is not None:
            return plot
    return drawing_of(subject, options, ON_A_PAGE)


def _plot(section: Section, options: PictureOptions) -> Plot | None:
    """The plot asked for, or the one that fits; None where a graph says more."""
    solution, view = section.solution, options.view
    board = board_of(section, bool(options.axes)) if view in {"auto", "grid"} else None
    if view == "auto":
        if board and board.looks_like_a_grid:
            view = "grid"
        elif not options.shapes_a_plot and _is_best_as_a_graph(section):
            return None
        else:
            view = "steps" if section.y is None else "heatmap"
    caption = caption_of(solution, options.title).noting(*section.notes)
    if view == "steps":
        if section.y is not None:
            raise UsageError("A step chart has one axis. For two, use `--view heatmap`.")
        from mdpspec.pictures.plots.steps import step_chart

        return step_chart(section, caption)
    if view == "heatmap" and section.y is not None:
        from mdpspec.pictures.plots.heatmap import heat_map

        return heat_map(section, caption)
    if board is None:
        raise UsageError(
            f"The `{view}` view needs two axes that hold states to act in"
            f"{', neither of them the steps left' * (view == 'grid')}. "
            "Name them with `--axes X,Y`, or use `--view steps` or `--view graph`."
        )
    from mdpspec.pictures.plots.grid import grid_plot

    return grid_plot(board, caption)


def _is_best_as_a_graph(section: Section) -> bool:
    model, schedule = section.solution.model, section.solution.schedule
    is_small = model.state_count <= ON_A_PAGE.states
    if schedule is not None and (schedule != schedule[0])[:, ~model.is_terminal].any():
        return False  # a graph would show only the first step
    if model.states.variables:
        is_slice = section.filled.sum() < len(section.x.coordinate.places) and not section.has_clock
        most = ON_A_PAGE.part_states if is_slice else MOST_STATES_BEST_AS_A_GRAPH
        return model.state_count <= most
    return is_small or not is_numbered(model.states, model.state_count)
