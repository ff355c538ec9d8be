"""The options of the learners, for the commands that run them."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from mdpspec.diagnostics import UsageError
from mdpspec.solvers.learning.settings import DEFAULTS, LEARNERS

Command = Callable[..., None]

_OPTIONS = {
    "updates": (int, "Make exactly this many updates."),
    "episodes": (int, "Walk this many episodes from the start, as textbooks do."),
    "max_steps": (int, "Cut an episode short after this many steps."),
    "alpha": (float, "The step size."),
    "epsilon": (float, "How often to try a random action."),
    "alpha_decay": (float, "Multiply the step size by this after each episode."),
    "epsilon_decay": (float, "Multiply epsilon by this after each episode."),
    "initial_q": (float, "Start each Q-value here; an optimistic one makes a learner explore."),
    "lambda_": (float, "How slowly the eligibility traces of q-lambda fade."),
    "planning_steps": (int, "How many remembered steps dyna-q replays after each real one."),
}

trace_option = click.option(
    "--trace",
    type=int,
    metavar="N",
    help="Walk episodes, and print the first N updates with their numbers.",
)
history_option = click.option(
    "--history",
    metavar="FILE.csv",
    help="Write a learner's return, true loss and Q-table error at each checkpoint.",
)


def learning_options(command: Command) -> Command:
    """Pass the settings that were given as `learning`, with that of `trace_option`, if any."""

    @wraps(command)
    def gathering(**arguments: Any) -> None:
        settings = {name: arguments.pop(name, None) for name in [*_OPTIONS, "trace"]}
        given = {name: value for name, value in settings.items() if value is not None}
        command(learning=given, **arguments)

    for name, (kind, purpose) in reversed(_OPTIONS.items()):
        flag = "--" + name.rstrip("_").replace("_", "-")
        default = f"  [in episodes: {DEFAULTS[name]:g}]" if name in DEFAULTS else ""
        metavar = "N" if kind is int else "X"
        click.option(flag, name, type=kind, metavar=metavar, help=purpose + default)(gathering)
    return gathering


def check_history(path: str | None, method: str | None) -> None:
    """Refuse `--history` before the work, if there would be none to write."""
    if path is not None and method not in LEARNERS:
        raise UsageError(
            "`--history` follows a learner that runs alone: add `--method q-learning`."
        )
