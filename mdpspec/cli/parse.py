"""`mdpspec parse`."""

import click

from mdpspec.cli.options import limit_option
from mdpspec.cli.terminal import print_json, raw_output
from mdpspec.diagnostics import UsageError, raise_errors
from mdpspec.files import read_source
from mdpspec.limits import Limits


@click.command()
@click.argument("file", required=False)
@click.option("--schema", is_flag=True, help="Print the tree's JSON Schema instead.")
@click.option("--recover", is_flag=True, help="Print the sound statements of a faulty file too.")
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
@limit_option
def command(file: str | None, schema: bool, recover: bool, limits: Limits) -> None:
    """Print the syntax tree of FILE as JSON."""
    from mdpspec.syntax.parser import parse_recovering
    from mdpspec.syntax.tree import Spec

    if schema == (file is not None):
        raise UsageError("Give either a FILE or `--schema`.")
    if file is None:
        print_json(Spec.model_json_schema())
        return
    source = read_source(file, limits)
    spec, mistakes = parse_recovering(source, limits)
    if recover or not mistakes:
        with raw_output() as output:
            output.write(spec.model_dump_json().encode() + b"\n")
    raise_errors(mistakes, source)
