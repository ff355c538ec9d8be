"""`mdpspec evaluate`."""

import click
import numpy as np

from mdpspec.cli.options import (
    Extras,
    ModelFile,
    check_outputs,
    json_option,
    model_options,
    output_option,
    refuse_overwriting,
)
from mdpspec.cli.summary import FIRST_ROWS, bound, describe_model, print_policy, value_name
from mdpspec.cli.terminal import number, print_table, raw_output, say
from mdpspec.diagnostics import MdpspecError, counted, printable
from mdpspec.outputs import EXTENSIONS
from mdpspec.policy.document import write_document
from mdpspec.policy.evaluation import Evaluation
from mdpspec.solvers.evaluate import evaluate

POLICY_HELP = "A policy's name in the spec, a saved policy file, `random` or `optimal`."


@click.command()
@model_options
@click.option("--policy", required=True, metavar="P", help=POLICY_HELP)
@click.option("--tolerance", type=float, help="The loss that still counts as optimal.")
@output_option(EXTENSIONS)
@click.option("--all", "everything", is_flag=True, help="Print every state.")
@json_option
def command(
    model_file: ModelFile,
    policy: str,
    tolerance: float | None,
    outputs: tuple[str, ...],
    everything: bool,
    as_json: bool,
) -> None:
    """Find the exact value of a policy for the model in FILE, and its loss against the best."""
    check_outputs(model_file.path, outputs, EXTENSIONS)
    refuse_overwriting(policy, outputs)
    evaluation = evaluate(model_file.load(), policy, tolerance)
    extras = Extras()
    extras.write(outputs, evaluation.save)
    if as_json:
        with raw_output() as stream:
            write_document(evaluation, stream)
    else:
        _print_summary(evaluation)
        _print_states(evaluation, everything)
        extras.print_written()
    extras.raise_failures()
    if evaluation.loss_bound is None or (evaluation.error_bound or 0.0) > evaluation.tolerance:
        raise MdpspecError("The answer could not be proved to be within the tolerance.")


def _print_summary(evaluation: Evaluation) -> None:
    model, best = evaluation.model, evaluation.best
    say(describe_model(model) + "\n")
    say(printable(evaluation.verdict))
    own, least = number(evaluation.start_value), number(best.start_value)
    say(f"Expected {value_name(model)} from the start: {own} (best: {least})")
    if evaluation.error_bound is not None:
        say(f"The values are within {bound(evaluation.error_bound)} of the policy's true ones.")
    for note in evaluation.notes:
        say(printable(note))
    say()


def _print_states(evaluation: Evaluation, everything: bool) -> None:
    """Where the policy differs, most costly first; all its states if it differs nowhere."""
    differing = np.flatnonzero(evaluation.differing)
    if not len(differing):
        print_policy(evaluation, everything)
        return
    if everything:
        shown = np.arange(evaluation.model.state_count)
    else:
        say("Where it differs, by its loss from there:")
        order = np.argsort(-evaluation.state_losses[differing], kind="stable")
        shown = differing[order[:FIRST_ROWS]]
    name = value_name(evaluation.model)
    titles = ["state", "action", "best action", name, f"best {name}", "loss"]
    print_table(titles, (_row(evaluation, state) for state in shown.tolist()))
    if len(differing) > len(shown):
        say(f"... and {counted(len(differing) - len(shown), 'more state')}: see them with --all")


def _row(evaluation: Evaluation, state: int) -> list[object]:
    model, best = evaluation.model, evaluation.best
    action = evaluation.policy.item_of(state)
    return [
        model.states[state],
        action or ("(terminal)" if model.is_terminal[state] else "(random)"),
        _better_action(evaluation, state) if evaluation.differing[state] else "",
        evaluation.state_values.item(state),
        best.state_values.item(state),
        evaluation.state_losses.item(state),
    ]


def _better_action(evaluation: Evaluation, state: int) -> str | None:
    """Under a horizon the two policies may part only later."""
    own, best = evaluation.policy, evaluation.best.policy
    horizon = best.horizon or 1
    steps = (
        step for step in range(horizon) if own.action_at(step, state) != best.action_at(step, state)
    )
    step = next(steps, 0)
    action = best.action_at(step, state)
    return f"{action} with {counted(horizon - step, 'step')} left" if step else action
