"""`mdpspec compare`: learners side by side."""

from __future__ import annotations

from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

import click

from mdpspec.cli.learning import learning_options
from mdpspec.cli.options import (
    ModelFile,
    check_outputs,
    json_option,
    model_options,
    output_option,
    scheduler_option,
    solver_options,
)
from mdpspec.cli.terminal import number, print_json, print_table, say
from mdpspec.solvers.learning.history import COMPARISON_EXTENSIONS
from mdpspec.solvers.learning.settings import LEARNERS, Q_LEARNING, Settings

if TYPE_CHECKING:
    from mdpspec.solvers.learning.compare import Runs

TITLES = ("method", "optimal", "loss", "95% interval", "start loss", "return", "updates to optimum")
LEGEND = """
loss: how far the greedy policy ends below the best, in its worst state; the mean over runs.
return: what the last episodes earned, exploration included.
updates to optimum: when the policy became optimal for good; the median over optimal runs."""
NO_EPISODES = (
    "q-learning sampled every action in turn, so it has no return. "
    "With --episodes N it walks from the start, as in textbooks."
)


@click.command("compare")
@model_options
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAME",
    help=f"A learner; repeat for more. By default all: {', '.join(LEARNERS)}.",
)
@click.option("--seeds", type=int, default=10, show_default=True, help="Runs of each learner.")
@solver_options
@learning_options
@output_option(COMPARISON_EXTENSIONS)
@json_option
@scheduler_option
def command(
    model_file: ModelFile,
    methods: tuple[str, ...],
    seeds: int,
    seed: int,
    tolerance: float | None,
    learning: dict[str, Any],
    outputs: tuple[str, ...],
    as_json: bool,
    executor: Executor | None,
) -> None:
    """Run learners side by side over many seeds, and judge each run."""
    from mdpspec.solvers.learning.compare import compare

    check_outputs(model_file.path, outputs, COMPARISON_EXTENSIONS)
    model = model_file.load()
    comparison = compare(
        model, methods, seeds, seed=seed, tolerance=tolerance, executor=executor, **learning
    )
    for output in outputs:
        comparison.save(output)
    if as_json:
        print_json(comparison.document())
        return
    say("".join(f"{note}\n" for note in (*model.notes, f"{model.source.name}: {model.criterion}")))
    print_table(TITLES, [(method, *_cells(runs)) for method, runs in comparison.items()])
    say(LEGEND)
    if Q_LEARNING in comparison and not Settings(**learning).walks_episodes(Q_LEARNING):
        say(NO_EPISODES)
    if not methods and (left_out := [each for each in LEARNERS if each not in comparison]):
        say(f"Left out, as they do not fit: {', '.join(left_out)}. Name one to see why.")


def _cells(runs: Runs) -> tuple[object, ...]:
    interval, needed = runs.loss_interval, runs.updates_to_optimum
    return (
        f"{sum(runs.optimal)} of {len(runs.optimal)}",
        number(runs.loss, 3),
        "-" if interval is None else " to ".join(number(end, 3) for end in interval),
        number(runs.start_loss, 3),
        number(runs.mean_return, 4),
        "-" if needed is None else f"{needed:,}",
    )
