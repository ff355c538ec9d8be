"""`mdpspec check`."""

from dataclasses import asdict
from typing import Any

import click

from mdpspec.cli.options import ModelFile, json_option, load_options
from mdpspec.cli.summary import describe_model
from mdpspec.cli.terminal import print_json, say, say_failure
from mdpspec.diagnostics import Diagnostic, MdpspecError, SpecError
from mdpspec.files import source_name
from mdpspec.formats.loading import load_with
from mdpspec.model.options import LoadOptions

SIZES = ("states", "choices", "stored_outcomes")


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@load_options
@json_option
def command(files: tuple[str, ...], options: LoadOptions, as_json: bool) -> None:
    """Build and validate each FILE, and print its sizes."""
    if as_json:
        reports = [_report(file, options) for file in files]
        print_json(reports[0] if len(reports) == 1 else reports)
        passed = [report["ok"] for report in reports]
    else:
        passed = [_print_verdict(file, options) for file in files]
    if not all(passed):
        raise click.exceptions.Exit(1)


def _print_verdict(file: str, options: LoadOptions) -> bool:
    try:
        model = ModelFile(file, options).load()
    except MdpspecError as error:
        say_failure(error)
        say(error=True)
        return False
    say(describe_model(model))
    return True


def _report(file: str, options: LoadOptions) -> dict[str, Any]:
    sizes: tuple[int | None, ...] = (None,) * len(SIZES)
    notes: tuple[str, ...] = ()
    try:
        model = load_with(file, options)
    except SpecError as error:
        found = error.diagnostics
    except MdpspecError as error:
        found = (Diagnostic("unreadable", str(error)),)
    else:
        found, notes = model.warnings, model.notes
        sizes = (model.state_count, model.choice_count, model.stored_outcomes)
    return {
        "file": source_name(file),
        "ok": sizes[0] is not None,
        **dict(zip(SIZES, sizes, strict=True)),
        "notes": notes,
        "diagnostics": [
            {**asdict(each), "span": each.span and each.span._asdict()} for each in found
        ],
    }
