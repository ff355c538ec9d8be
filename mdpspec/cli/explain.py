"""`mdpspec explain`."""

from collections.abc import Iterator

import click

from mdpspec.cli.options import ModelFile, json_option, model_options
from mdpspec.cli.summary import describe_model, value_name
from mdpspec.cli.terminal import number, print_json, print_table, say
from mdpspec.diagnostics import MdpspecError, counted, printable
from mdpspec.model.model import Model
from mdpspec.policy.explanation import OUTCOMES_SHOWN, Explanation, Option, explain
from mdpspec.policy.lookup import find_state
from mdpspec.solvers.optimize import conclude, optimize

ACTIONS_SHOWN = 8


@click.command()
@model_options
@click.argument("state", nargs=-1, required=True)
@click.option(
    "--outcomes",
    type=click.IntRange(0),
    default=OUTCOMES_SHOWN,
    metavar="N",
    help=f"How many outcomes of each action to list. Default: {OUTCOMES_SHOWN}.",
)
@click.option("--all", "everything", is_flag=True, help="Print every action.")
@json_option
def command(
    model_file: ModelFile, state: tuple[str, ...], outcomes: int, everything: bool, as_json: bool
) -> None:
    """Show why the best action in STATE is best, for the model in FILE.

    A state with variables is written like `x=3 y=0`, in any order.
    """
    model = model_file.load()
    name = model.states[find_state(model.states, " ".join(state))]
    solution = conclude(model, optimize(model), [{"method": "exact"}])
    found = explain(solution, name, outcomes)
    if as_json:
        print_json(found.document())
    else:
        _print(model, found, found.actions if everything else found.actions[:ACTIONS_SHOWN])
    if not solution.is_exact:
        raise MdpspecError("The answer could not be proved to be within the tolerance.")


def _print(model: Model, found: Explanation, shown: tuple[Option, ...]) -> None:
    horizon = model.criterion.horizon
    when = f", with {counted(horizon, 'step')} left" if horizon else ""
    say(describe_model(model) + "\n")
    worth = f"Expected {value_name(model)} from `{found.state}`{when}: {number(found.value)}"
    say(printable(worth))
    say(printable(found.verdict))
    if not shown:
        return
    noun = "cost" if model.criterion.minimize else "reward"
    worth = "bias" if model.criterion.average else value_name(model)
    whole = "long-run average" if model.criterion.average else "Q"
    say()
    print_table(
        ["action", whole, f"{noun} now", f"{worth} later", "worse by"],
        ([each.action, each.q, each.now, each.later, each.regret or None] for each in shown),
    )
    if left_out := len(found.actions) - len(shown):
        say(f"... and {counted(left_out, 'more action')}: see them with --all")
    if shown[0].outcomes:
        titles = ["action", "leads to", "chance", noun, *([] if horizon else [f"{worth} there"])]
        say()
        print_table(titles, (row[: len(titles)] for each in shown for row in _outcome_rows(each)))


def _outcome_rows(option: Option) -> Iterator[list[object]]:
    for place, each in enumerate(option.outcomes):
        action = "" if place else option.action
        yield [action, each.state, each.probability, each.reward, each.value]
    if others := option.outcome_count - len(option.outcomes):
        rest = max(1 - sum(each.probability for each in option.outcomes), 0.0)
        yield ["", f"({others:,} more)", rest, None, None]
