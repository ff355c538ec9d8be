"""The options that several commands share."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, fields
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from mdpspec import progress
from mdpspec.cli.terminal import say, say_failure
from mdpspec.diagnostics import MdpspecError, UsageError, did_you_mean, printable, render_all
from mdpspec.files import STANDARD_INPUT, FilePath, extension_of
from mdpspec.limits import Limits
from mdpspec.model.criterion import CriterionChoice
from mdpspec.model.options import LoadOptions

if TYPE_CHECKING:
    from mdpspec.model.model import Model

Command = Callable[..., Any]
LIMIT_NAMES = [limit.name for limit in fields(Limits)]


@dataclass(frozen=True)
class ModelFile:
    path: str
    options: LoadOptions

    def load(self) -> Model:
        """Build the model, and print its warnings."""
        from mdpspec.formats.loading import load_with

        progress.report("Reading the model")
        model = load_with(self.path, self.options)
        if model.warnings:
            say(render_all(model.warnings, model.source) + "\n", error=True)
        return model


def assignments(flag: str, words: Iterable[str]) -> dict[str, str]:
    """The `NAME=VALUE` words of a repeated flag."""
    assigned: dict[str, str] = {}
    for word in words:
        name, _, value = (part.strip() for part in word.partition("="))
        if not name or not value:
            raise UsageError(f"`{flag} {word}` is not of the form `{flag} NAME=VALUE`.")
        if name in assigned:
            raise UsageError(f"`{flag}` names `{name}` twice.")
        assigned[name] = value
    return assigned


def _limits(words: Iterable[str]) -> Limits:
    changed = {}
    for name, value in assignments("--limit", words).items():
        if name not in LIMIT_NAMES:
            hint = did_you_mean(name, LIMIT_NAMES, f"The limits are: {', '.join(LIMIT_NAMES)}.")
            raise UsageError(f"There is no limit `{name}`. {hint}")
        try:
            changed[name] = int(float(value.replace(",", "")))
        except (ValueError, OverflowError):
            raise UsageError(f"The limit `{name}` must be a number, not `{value}`.") from None
    return Limits(**changed)


def limit_option(command: Command) -> Command:
    """Passes `limits`."""
    return click.option(
        "--limit",
        "limits",
        multiple=True,
        metavar="NAME=N",
        callback=lambda _context, _option, words: _limits(words),
        help=f"Change a limit: {', '.join(LIMIT_NAMES)}.",
    )(command)


def load_options(command: Command) -> Command:
    """Passes `options`, a `LoadOptions`."""

    @click.option("--set", "params", multiple=True, metavar="NAME=VALUE", help="Set a `param`.")
    @click.option("--discount", type=float, help="Use this discount, from 0 to 1.")
    @click.option("--horizon", type=int, help="Stop after this many steps.")
    @click.option("--average", is_flag=True, help="Optimise the long-run average per step.")
    @click.option(
        "--reward", metavar="NAME", help="A PRISM or JANI reward model; min:NAME for a cost."
    )
    @limit_option
    @wraps(command)
    def gathered(
        params: tuple[str, ...],
        discount: float | None,
        horizon: int | None,
        average: bool,
        reward: str | None,
        limits: Limits,
        **others: Any,
    ) -> Any:
        criterion = CriterionChoice(discount, horizon, average)
        options = LoadOptions(assignments("--set", params), criterion, limits, reward)
        return command(options=options, **others)

    return gathered


def model_options(command: Command) -> Command:
    """The argument FILE and all that shapes its model. Passes `model_file`."""

    @click.argument("file")
    @load_options
    @wraps(command)
    def gathered(file: str, options: LoadOptions, **others: Any) -> Any:
        return command(model_file=ModelFile(file, options), **others)

    return gathered


def scheduler_option(command: Command) -> Command:
    """Passes `executor`, which is None for the local cores."""

    @click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    @wraps(command)
    def connected(scheduler: str | None, **others: Any) -> Any:
        from mdpspec.executors import dask_executor

        with dask_executor(scheduler) if scheduler else nullcontext() as executor:
            return command(executor=executor, **others)

    return connected


def solver_options(command: Command) -> Command:
    """Passes `seed` and `tolerance`."""
    seed = click.option("--seed", type=int, default=0, help="The same seed gives the same output.")
    tolerance = click.option("--tolerance", type=float, help="How much loss counts as optimal.")
    return seed(tolerance(command))


def output_option(extensions: Iterable[str]) -> Callable[[Command], Command]:
    """Passes `outputs`."""
    purpose = f"Write a file, by its extension: {' '.join(extensions)}"
    return click.option("-o", "--output", "outputs", multiple=True, metavar="OUT", help=purpose)


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def refuse_overwriting(source: FilePath, outputs: Iterable[FilePath]) -> None:
    """Stop before an output takes the place of the input, under any of its names."""
    for output in outputs:
        with suppress(OSError):  # one of them does not exist
            read = os.fstat(0) if source == STANDARD_INPUT else os.stat(source)
            if os.path.samestat(read, os.stat(output)):
                raise UsageError(f"`{output}` is the input itself. Write to another file.")


def check_outputs(source: FilePath, outputs: Collection[str], known: Collection[str]) -> None:
    """Refuse, before the long work, the outputs that could not be written after it."""
    refuse_overwriting(source, outputs)
    for output in outputs:
        extension_of(output, known)
        folder = os.path.dirname(output) or "."
        if not os.path.isdir(folder):
            raise MdpspecError(f"Cannot write `{output}`: there is no folder `{folder}`.")
        if os.path.isdir(output):
            raise MdpspecError(f"Cannot write `{output}`: it is a folder.")


class Extras:
    """The steps after the long work. One that fails costs neither that work nor the others."""

    def __init__(self) -> None:
        self.written: list[str] = []
        self._failures: list[MdpspecError] = []

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except MdpspecError as error:
            self._failures.append(error)

    def write(self, outputs: Iterable[str], save: Callable[[str], None]) -> None:
        for output in outputs:
            with self.attempt():
                save(output)
                self.written.append(output)

    def print_written(self) -> None:
        if self.written:
            say(f"\nWrote {printable(', '.join(self.written))}")

    def raise_failures(self) -> None:
        for failure in self._failures[:-1]:
            say_failure(failure)
        if self._failures:
            raise self._failures[-1]
