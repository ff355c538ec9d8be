"""The `%%mdp` cell magic of IPython and Jupyter."""

import argparse
import shlex
import sys
from functools import partial
from typing import Any, NoReturn

from IPython.core.error import UsageError as MagicError

from mdpspec.diagnostics import MdpspecError, SpecError, UsageError, render_all
from mdpspec.formats.loading import loads
from mdpspec.policy.solution import Solution
from mdpspec.solvers.solve import solve


class _Arguments(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(prog="%%mdp", add_help=False)
        self.add_argument("name", nargs="?")
        self.add_argument("--set", action="append", default=[], type=_assignment)
        self.add_argument("--discount", type=float)
        self.add_argument("--horizon", type=int)
        self.add_argument("--average", action="store_true")
        self.add_argument("--method")
        self.add_argument("--seed", type=int, default=0)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{self.format_usage()}")


def _assignment(word: str) -> tuple[str, str]:
    name, _, value = word.partition("=")
    if not value:
        raise argparse.ArgumentTypeError(f"`{word}` is not of the form NAME=VALUE")
    return name.strip(), value


def load_ipython_extension(shell: Any) -> None:
    magic = partial(_mdp, shell.user_ns)
    magic.__doc__ = _mdp.__doc__
    shell.register_magic_function(magic, "cell", "mdp")


def _mdp(variables: dict[str, object], line: str, cell: str) -> Solution:
    """Solve the spec in this cell and show its policy.

    %%mdp [NAME] [--set NAME=VALUE]... [--discount D] [--horizon N] [--average]
          [--method M] [--seed N]

    With NAME, the solution is also kept in that Python variable.
    """
    try:
        options = _Arguments().parse_args(shlex.split(line))
        if options.name and not options.name.isidentifier():
            raise UsageError(f"`{options.name}` cannot name a Python variable.")
        solution = _solved(cell, options)
    except SpecError as error:
        raise MagicError(f"The spec has mistakes.\n\n{error}") from None  # shown without traceback
    except (MdpspecError, ValueError) as error:
        raise MagicError(str(error)) from None
    if options.name:
        variables[options.name] = solution
    return solution


def _solved(cell: str, options: argparse.Namespace) -> Solution:
    model = loads(
        "\n" + cell,  # so that lines count as in the cell, whose first is the magic's
        name="<cell>",
        params=dict(options.set),
        discount=options.discount,
        horizon=options.horizon,
        average=options.average,
    )
    if model.warnings:
        print(render_all(model.warnings, model.source), file=sys.stderr)
    return solve(model, options.method, options.seed)
