"""The `mdpspec` command: finds the subcommand, and turns every failure into a message."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from mdpspec import __version__
from mdpspec.cli.terminal import say, say_failure, showing_progress
from mdpspec.diagnostics import MdpspecError, UsageError, did_you_mean, printable

COMMANDS = (
    *("solve", "check", "examples", "evaluate", "simulate", "explain", "compare", "sweep"),
    *("draw", "convert", "fmt", "parse", "lsp"),
)
FAULT, WRONG_USAGE, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


class _Commands(click.Group):
    """Imports a command only to run it, so that each starts with just what it needs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            meant = f"To solve it, run `mdpspec solve {cmd_name}`."
            hint = meant if os.path.isfile(cmd_name) else did_you_mean(cmd_name, COMMANDS)
            ctx.fail(printable(f"There is no command `{cmd_name}`. {hint}".strip()))
        command: click.Command = import_module(f"mdpspec.cli.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                with showing_progress():
                    return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except MdpspecError as error:
            say_failure(error)
            ctx.exit(WRONG_USAGE if isinstance(error, UsageError) else FAULT)
        except MemoryError:
            _quit(FAULT, "error: There is not enough memory for this model.")
        except KeyboardInterrupt:
            atexit._run_exitfuncs()  # frees the locks of worker processes, which have been ended
            _quit_interrupted()
        except BrokenPipeError:
            _quit(PIPE_CLOSED)
        except OSError as error:
            _quit(FAULT, f"error: Cannot write `{error.filename or '<stdout>'}`: {error.strerror}.")


def _quit(status: int, message: str = "") -> NoReturn:
    """Leave at once: a normal exit would wait for running threads, and flush a broken output."""
    with suppress(OSError):
        if message:
            say(message, error=True)
            sys.stderr.flush()
    os._exit(status)


def _quit_interrupted() -> NoReturn:
    _quit(INTERRUPTED, "Interrupted.")


@contextmanager
def _heeding_ctrl_c() -> Iterator[None]:
    """An import can turn Ctrl-C into another error, and a callback from C can swallow it."""
    pressed, usual_hook = False, sys.unraisablehook

    def note(*_: object) -> None:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, note)
    sys.unraisablehook = lambda lost: _quit_interrupted() if pressed else usual_hook(lost)
    try:
        yield
    finally:
        if pressed:
            _quit_interrupted()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mdpspec", message="%(prog)s %(version)s")
def commands() -> None:
    """Write a Markov decision process as text; get a policy that is proved optimal.

    To begin: mdpspec examples rooms > rooms.mdp && mdpspec solve rooms.mdp
    """


def main() -> None:
    # Imports make many objects and no garbage, and a short run is mostly imports.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # nor is a last collection of any use
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with _heeding_ctrl_c():
        commands(prog_name="mdpspec")
