"""`mdpspec lsp`."""

import click

from mdpspec.extras import needing_extra


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # editors pass it unasked
def command() -> None:
    """Run the language server on standard input and output."""
    with needing_extra("lsp"):
        from mdpspec.editor.server import server
    server.start_io()
