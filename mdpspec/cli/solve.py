"""`mdpspec solve`."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

import click

from mdpspec import progress
from mdpspec.cli import learning as learning_cli
from mdpspec.cli.options import (
    Extras,
    ModelFile,
    check_outputs,
    json_option,
    model_options,
    output_option,
    solver_options,
)
from mdpspec.cli.pictures import picture_options
from mdpspec.cli.summary import FIRST_ROWS, print_policy, print_q_table, print_summary
from mdpspec.cli.terminal import raw_output, say
from mdpspec.diagnostics import MdpspecError, UsageError, counted, printable
from mdpspec.files import extension_of
from mdpspec.outputs import EXTENSIONS, WRITERS
from mdpspec.policy.document import write_document
from mdpspec.policy.solution import Solution
from mdpspec.solvers.learning.history import write_history
from mdpspec.solvers.learning.settings import LEARNERS
from mdpspec.solvers.solve import METHODS, check_request, solve

MOST_RULES_TEXT = 50_000  # characters
WIDEST_RULE = 100

SMALLEST_GRID = 4


@click.command()
@model_options
@click.option("--method", metavar="NAME", help=f"Run just one of: {', '.join(METHODS)}.")
@solver_options
@output_option(EXTENSIONS)
@click.option("--q-table", is_flag=True, help="Print the Q-table.")
@click.option(
    "--all", "everything", is_flag=True, help="Print all of a long policy, or of long rules."
)
@click.option("--rules", is_flag=True, help="Print the policy as a short `policy` block.")
@click.option("--max-rules", type=click.IntRange(1), metavar="N", help="At most N rules.")
@json_option
@click.option("-q", "--quiet", is_flag=True, help="Print only errors and warnings.")
@learning_cli.history_option
@learning_cli.trace_option
@learning_cli.learning_options
@picture_options
def command(
    model_file: ModelFile,
    method: str | None,
    seed: int,
    tolerance: float | None,
    outputs: tuple[str, ...],
    q_table: bool,
    everything: bool,
    rules: bool,
    max_rules: int | None,
    as_json: bool,
    quiet: bool,
    history: str | None,
    learning: dict[str, Any],
    picture: dict[str, Any],
) -> None:
    """Find the best policy for the model in FILE, and prove it.

    By default Q-learning trains, its result is checked, and exact steps finish where it fell short.
    """
    check_request(method, seed, tolerance, learning)
    learning_cli.check_history(history, method)
    check_outputs(model_file.path, outputs, EXTENSIONS)
    check_outputs(model_file.path, [history] if history else [], [".csv"])
    if history and os.path.realpath(history) in map(os.path.realpath, outputs):
        raise UsageError(f"`{history}` cannot hold both the policy and the history.")
    if picture and all(extension_of(output, EXTENSIONS) in WRITERS for output in outputs):
        flag = next(iter(picture)).replace("_", "-")
        raise UsageError(f"`--{flag}` shapes a picture: add one, as with `-o policy.svg`.")
    if quiet:
        click.get_current_context().with_resource(progress.listening(None))

    solution, remark = solve(model_file.load(), method, seed, tolerance, **learning), ""
    extras = Extras()
    if rules or max_rules:
        from mdpspec.solvers.short_rules import find_rules

        with extras.attempt():
            found = find_rules(solution, max_rules)
            solution, remark = replace(solution, rules=found.text), found.remark
    extras.write(outputs, partial(solution.save, **picture))
    extras.write([history] if history else [], partial(write_history, solution.history))

    if as_json:
        with raw_output() as output_stream:
            write_document(solution, output_stream)
    elif not quiet:
        _print(solution, q_table, everything, remark)
        extras.print_written()
    extras.raise_failures()
    if method not in LEARNERS and not solution.is_exact:
        raise MdpspecError("The answer could not be proved to be within the tolerance.")


def _print(solution: Solution, q_table: bool, everything: bool, remark: str) -> None:
    if solution.trace:
        say("\n".join(map(printable, solution.trace)) + "\n")
    print_summary(solution)
    say()
    if solution.model.state_count >= SMALLEST_GRID:
        from mdpspec.pictures.arrows import grid_arrows

        if arrows := grid_arrows(solution):
            say(arrows + "\n")
    print_policy(solution, everything)
    if q_table:
        say()
        print_q_table(solution)
    if solution.rules is not None:
        say(f"\n{solution.rules.rstrip() if everything else _abridged(solution.rules)}\n\n{remark}")


def _abridged(rules: str) -> str:
    """What is cut does not parse, so a part is never taken for the whole policy."""
    if len(rules) <= MOST_RULES_TEXT:
        return rules.rstrip()
    header, *lines = rules.rstrip().split("\n")
    shown = (
        line if len(line) <= WIDEST_RULE else f"{line[:WIDEST_RULE]} ..."
        for line in lines[:FIRST_ROWS]
    )
    rest = f"... of {counted(len(lines), 'line')} in all: see them with --all, or -o policy.json"
    return "\n".join([header, *shown, rest])
