"""`mdpspec fmt`."""

import difflib

import click

from mdpspec.cli.options import limit_option
from mdpspec.cli.terminal import raw_output, say
from mdpspec.diagnostics import MdpspecError, Source, SpecError
from mdpspec.files import STANDARD_INPUT, read_source, replacing
from mdpspec.limits import Limits


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--check", is_flag=True, help="Change nothing; exit with 1 if a file would change.")
@click.option("--diff", is_flag=True, help="Like --check, and print what would change.")
@limit_option
def command(files: tuple[str, ...], check: bool, diff: bool, limits: Limits) -> None:
    """Rewrite each FILE in the one canonical layout. `-` is formatted to standard output."""
    from mdpspec.syntax.formatter import format_text

    failed = False
    for file in files:
        try:
            source = read_source(file, limits)
            formatted = format_text(source.text, source.name, limits=limits)
            if not (check or diff):
                _write(file, source, formatted)
            elif formatted != source.text:
                say(_difference(source, formatted) if diff else f"Would format {source.name}")
                failed = True
        except MdpspecError as error:
            say(f"{error}\n" if isinstance(error, SpecError) else f"error: {error}", error=True)
            failed = True
    if failed:
        raise click.exceptions.Exit(1)


def _write(file: str, source: Source, formatted: str) -> None:
    if file == STANDARD_INPUT:
        with raw_output() as output:
            output.write(formatted.encode())
    elif formatted != source.text:
        with replacing(file) as output:
            output.write(formatted.encode())
        say(f"Formatted {source.name}")


def _difference(source: Source, formatted: str) -> str:
    before, after = source.lines, Source(text=formatted).lines
    if before == after:
        return f"Would change only the line ends of {source.name}"
    if before[-1] == "":
        before, after = before[:-1], after[:-1]
    return "\n".join(difflib.unified_diff(before, after, source.name, source.name, lineterm=""))
