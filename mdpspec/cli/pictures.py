"""The options that shape a picture."""

import functools
import re
from collections.abc import Callable
from typing import Any

import click

from mdpspec.cli.options import Command, assignments
from mdpspec.pictures.options import VIEWS, PictureOptions

Options = dict[str, Callable[[Command], Command]]

GRAPH_OPTIONS: Options = {
    "around": click.option("--around", metavar="STATE", help="Draw the graph near this state."),
    "depth": click.option(
        "--depth", type=click.IntRange(0), metavar="N", help="How many steps out to draw."
    ),
    "max_states": click.option(
        "--max-states", type=click.IntRange(1), metavar="N", help="The most states in a graph."
    ),
    "title": click.option("--title", metavar="TEXT", help="The title of the picture."),
}


def _conditions(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    words = [word for text in given for word in re.split(r",(?=[^,=]+=)", text)]
    return assignments("--where", words) or None


PLOT_OPTIONS: Options = {
    "view": click.option(
        "--view", type=click.Choice(VIEWS), help="The kind of picture; by default, the best fit."
    ),
    "axes": click.option("--axes", metavar="X[,Y]", help="The variables to plot along."),
    "where": click.option(
        "--where",
        metavar="NAME=VALUE",
        multiple=True,
        callback=_conditions,
        help="Hold a variable, or steps_left, at a value; or narrow an axis to LO..HI.",
    ),
}


def picture_options(command: Command) -> Command:
    """Add the options of all pictures; the command gets those given as `picture`."""
    return _gathering({**PLOT_OPTIONS, **GRAPH_OPTIONS}, command)


def graph_options(command: Command) -> Command:
    """As `picture_options`, for a command that draws only graphs."""
    return _gathering(GRAPH_OPTIONS, command)


def _gathering(options: Options, command: Command) -> Command:
    @functools.wraps(command)
    def with_picture(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in options}
        PictureOptions.of(**given)  # refuse a bad combination before any long work
        command(picture={k: value for k, value in given.items() if value is not None}, **arguments)

    decorated: Command = with_picture
    for option in reversed(options.values()):
        decorated = option(decorated)
    return decorated
