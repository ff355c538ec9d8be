"""`mdpspec convert`."""

import click

from mdpspec.cli.options import ModelFile, check_outputs, model_options, refuse_overwriting
from mdpspec.cli.terminal import raw_output, say
from mdpspec.diagnostics import UsageError
from mdpspec.formats.saving import WRITERS, write_as, write_model

STANDARD_OUTPUT = "-"


@click.command()
@model_options
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    required=True,
    metavar="OUT",
    help=f"Write here, by extension: {' '.join(WRITERS)}. `-` is standard output.",
)
@click.option(
    "--to",
    type=click.Choice([extension.removeprefix(".") for extension in WRITERS]),
    help="Write this format, whatever the extension.",
)
def command(model_file: ModelFile, outputs: tuple[str, ...], to: str | None) -> None:
    """Write FILE's model in another format, and say what that format cannot hold."""
    paths = [output for output in outputs if output != STANDARD_OUTPUT]
    if to:
        refuse_overwriting(model_file.path, paths)
    elif STANDARD_OUTPUT in outputs:
        raise UsageError("Name the format for standard output, as in `-o - --to csv`.")
    else:
        check_outputs(model_file.path, paths, WRITERS)
    model = model_file.load()
    _tell(model.source.name, model.notes)
    for output in outputs:
        if output == STANDARD_OUTPUT:
            with raw_output() as file:
                notes = write_as(model, file, f".{to}")
        else:
            notes = write_model(model, output, to and f".{to}")
        _tell(output, notes)


def _tell(name: str, notes: tuple[str, ...]) -> None:
    for note in notes:
        say(f"{name}: note: {note}", error=True)
