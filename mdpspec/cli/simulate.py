"""`mdpspec simulate`."""

import click

from mdpspec.cli.evaluate import POLICY_HELP
from mdpspec.cli.options import ModelFile, json_option, model_options
from mdpspec.cli.summary import describe_model
from mdpspec.cli.terminal import number, print_json, print_table, say
from mdpspec.diagnostics import UsageError, counted, printable
from mdpspec.policy.simulation import CONFIDENCE, Simulation, Step
from mdpspec.solvers.simulate import DEFAULT_EPISODES, simulate

QUANTILE_NAMES = {0.0: "least", 0.5: "median", 1.0: "most"}


@click.command()
@model_options
@click.option("--policy", metavar="P", help=f"{POLICY_HELP} Default: the optimal one.")
@click.option(
    "--episodes",
    type=click.IntRange(1),
    metavar="N",
    help=f"How many to run. Default: {DEFAULT_EPISODES}.",
)
@click.option("--trace", is_flag=True, help="Run one episode, and print each step.")
@click.option("--start", metavar="STATE", help="Start every episode here.")
@click.option("--max-steps", type=click.IntRange(1), metavar="N", help="Cut episodes off here.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="The random seed.")
@json_option
def command(
    model_file: ModelFile,
    policy: str | None,
    episodes: int | None,
    trace: bool,
    start: str | None,
    max_steps: int | None,
    seed: int,
    as_json: bool,
) -> None:
    """Run episodes of a policy on the model in FILE: a trace of one, or statistics of many."""
    if trace and episodes not in (None, 1):
        raise UsageError("`--trace` shows one episode. Leave out `--episodes`.")
    episodes = episodes or (1 if trace else DEFAULT_EPISODES)
    model = model_file.load()
    found = simulate(model, policy, episodes=episodes, seed=seed, max_steps=max_steps, start=start)
    if as_json:
        print_json(found.document())
        return
    say(describe_model(model) + "\n")
    say(printable(f"{counted(episodes, 'episode')} of the policy `{found.policy}`, seed {seed}"))
    if found.trace is None:
        _print_statistics(found)
    else:
        _print_trace(found, found.trace)
    for note in found.notes:
        say(note)
    if found.is_cut_short:
        say("Allow more steps with --max-steps.")


def _print_statistics(found: Simulation) -> None:
    interval = ""
    if found.interval:
        low, high = map(number, found.interval)
        interval = f" ({CONFIDENCE:.0%} interval {low} to {high})"
    say(f"Mean {found.measure}: {number(found.mean)}{interval}\n")
    titles = [QUANTILE_NAMES.get(share, f"{share:.0%}") for share in found.quantiles]
    print_table(titles, [list(found.quantiles.values())])
    say()
    ended = found.lengths[~found.stopped]
    if len(ended):
        which = "Those that ended" if found.cut_off else "Episodes"
        mean, most = number(ended.mean(), 4), number(ended.max())
        say(f"{which} took {mean} steps on average, and {most} at most.")


def _print_trace(found: Simulation, trace: tuple[Step, ...]) -> None:
    noun = "cost" if found.model.criterion.minimize else "reward"
    say()
    rows = ([step, *taken] for step, taken in enumerate(trace, 1))
    print_table(["step", "state", "action", noun, "next state"], rows)
    say()
    if not found.cut_off:
        say(printable(_ending(found, trace)))
    say(f"{found.measure.capitalize()}: {number(found.mean)}")


def _ending(found: Simulation, trace: tuple[Step, ...]) -> str:
    if not trace:
        return "The episode began in a terminal state."
    model, last = found.model, trace[-1].next_state
    state = model.states.find(last)
    how = "The episode ended" if model.is_terminal[state] else "Time ran out"
    if model.criterion.average:
        return f"{how} in `{last}`, so its long-run average is 0."
    worth = model.criterion.sign * model.final_values.item(state)
    return f"{how} in `{last}`" + (f", which is worth {number(worth)}." if worth else ".")
