"""`mdpspec draw`: the graph of a model, unsolved."""

from typing import Any

import click

from mdpspec.cli.options import ModelFile, check_outputs, model_options
from mdpspec.cli.pictures import graph_options
from mdpspec.cli.terminal import say


@click.command("draw")
@model_options
@click.option(
    "-o",
    "--output",
    "outputs",
    metavar="OUT",
    multiple=True,
    required=True,
    help="Where to write: .svg, .png, .pdf, .dot or .html.",
)
@graph_options
def command(model_file: ModelFile, outputs: tuple[str, ...], picture: dict[str, Any]) -> None:
    """Draw the states and actions of a model, without solving it."""
    from mdpspec.pictures.saving import PICTURE_EXTENSIONS, save_picture

    check_outputs(model_file.path, outputs, PICTURE_EXTENSIONS)
    model = model_file.load()
    for path in outputs:
        save_picture(model, path, **picture)
        say(f"Wrote {path}")
