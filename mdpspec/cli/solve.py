"""`mdpspec solve`."""

from dataclasses import replace
from typing import Any

import click

from mdpspec import progress
from mdpspec.cli import learning as learning_cli
from mdpspec.cli.options import (
    ModelFile,
    check_outputs,
    json_option,
    model_options,
    output_option,
    solver_options,
)
from mdpspec.cli.pictures import picture_options
from mdpspec.cli.summary import print_policy, print_q_table, print_summary
from mdpspec.cli.terminal import raw_output, say
from mdpspec.diagnostics import MdpspecError, UsageError, printable
from mdpspec.files import extension_of
from mdpspec.outputs import EXTENSIONS, WRITERS
from mdpspec.policy.document import write_document
from mdpspec.policy.solution import Solution
from mdpspec.solvers.learning.history import write_history
from mdpspec.solvers.solve import LEARNERS, METHODS, check_request, solve


@click.command()
@model_options
@click.option("--method", metavar="NAME", help=f"Run just one of: {', '.join(METHODS)}.")
@solver_options
@output_option(EXTENSIONS)
@click.option("--q-table", is_flag=True, help="Print the Q-table.")
@click.option("--all", "everything", is_flag=True, help="Print every row of a long policy.")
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
    if picture and all(extension_of(output, EXTENSIONS) in WRITERS for output in outputs):
        flag = next(iter(picture)).replace("_", "-")
        raise UsageError(f"`--{flag}` shapes a picture: add one, as with `-o policy.svg`.")
    if quiet:
        click.get_current_context().with_resource(progress.listening(None))

    solution, remark = solve(model_file.load(), method, seed, tolerance, **learning), ""
    if rules or max_rules:
        from mdpspec.solvers.short_rules import find_rules

        found = find_rules(solution, max_rules)
        solution, remark = replace(solution, rules=found.text), found.remark
    for output in outputs:
        solution.save(output, **picture)
    if history:
        write_history(solution.history, history)

    if as_json:
        with raw_output() as output_stream:
            write_document(solution, output_stream)
    elif not quiet:
        _print(solution, q_table, everything, remark)
        if written := [*outputs, *filter(None, [history])]:
            say(f"\nWrote {printable(', '.join(written))}")
    if method not in LEARNERS and not solution.is_exact:
        raise MdpspecError("The answer could not be proved to be within the tolerance.")


def _print(solution: Solution, q_table: bool, everything: bool, remark: str) -> None:
    if solution.trace:
        say("\n".join(map(printable, solution.trace)) + "\n")
    print_summary(solution)
    say()
    if solution.model.states.variables:
        from mdpspec.pictures.arrows import grid_arrows

        if arrows := grid_arrows(solution):
            say(arrows + "\n")
    print_policy(solution, everything)
    if q_table:
        say()
        print_q_table(solution)
    if solution.rules is not None:
        say(f"\n{solution.rules.rstrip()}\n\n{remark}")
