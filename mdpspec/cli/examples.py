"""`mdpspec examples`."""

from pathlib import Path

import click

from mdpspec.cli.terminal import print_table, raw_output, say
from mdpspec.shipped import example, examples


@click.command()
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the example specs, or print the one called NAME."""
    if name is None:
        print_table(
            ["example", "lesson"], [(each, _title(path)) for each, path in examples().items()]
        )
        say("\nTo save one: mdpspec examples rooms > rooms.mdp")
        return
    with raw_output() as output:
        output.write(example(name).read_bytes())


def _title(path: Path) -> str:
    return path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
