"""`mdpspec sweep`."""

from concurrent.futures import Executor

import click

from mdpspec.cli import options as shared
from mdpspec.cli.terminal import print_json, print_table, say
from mdpspec.diagnostics import MdpspecError, counted, printable
from mdpspec.solvers.learning.settings import LEARNERS
from mdpspec.sweeps.point import Point
from mdpspec.sweeps.result import EXTENSIONS, Sweep
from mdpspec.sweeps.sweep import sweep


@click.command()
@shared.model_options
@click.option(
    "--vary",
    multiple=True,
    required=True,
    metavar="NAME=A,B,C|LO:HI:STEP",
    help="A `param`, `discount` or `horizon`, and its values.",
)
@click.option("--policy", metavar="NAME", help="Add this policy's loss at each point.")
@click.option("--method", default="exact", metavar="NAME", help="Any method of `solve`.")
@shared.solver_options
@click.option("--rules/--no-rules", default=True, help="Look for each policy's short rules.")
@shared.output_option(EXTENSIONS)
@shared.json_option
@shared.scheduler_option
def command(
    model_file: shared.ModelFile,
    vary: tuple[str, ...],
    policy: str | None,
    method: str,
    seed: int,
    tolerance: float | None,
    rules: bool,
    outputs: tuple[str, ...],
    as_json: bool,
    executor: Executor | None,
) -> None:
    """Solve FILE at every combination of values. Run again, an interrupted sweep resumes."""
    shared.check_outputs(model_file.path, outputs, EXTENSIONS)
    if policy:
        shared.refuse_overwriting(policy, outputs)
    options = model_file.options
    result = sweep(
        model_file.path,
        shared.assignments("--vary", vary),
        params=options.params,
        discount=options.criterion.discount,
        horizon=options.criterion.horizon,
        average=options.criterion.average,
        reward=options.reward,
        limits=options.limits,
        method=method,
        seed=seed,
        tolerance=tolerance,
        policy=policy,
        rules=rules,
        executor=executor,
    )
    extras = shared.Extras()
    extras.write(outputs, result.save)
    if as_json:
        print_json(result.document())
    else:
        _print(result, method)
        extras.print_written()
    extras.raise_failures()
    if failed := sum(point.error is not None for point in result.points):
        raise MdpspecError(f"{failed:,} of {counted(len(result.points), 'point')} failed.")
    if method not in LEARNERS and not all(point.optimal for point in result.points):
        raise MdpspecError("An answer could not be proved to be within the tolerance.")


def _print(result: Sweep, method: str) -> None:
    if result.resumed:
        say(f"Resumed: an interrupted run had finished {counted(result.resumed, 'point')}.\n")
    kind = "estimated start" if method in LEARNERS else "start"
    titles = [*result.points[0].params, f"{kind} {result.value_name}"]
    if result.policy:
        titles.append(f"loss of {printable(result.policy)}")
    print_table(
        [*titles, "", "policy"],
        (
            [
                *map(_setting, point.params.values()),
                point.start_value,
                *([point.loss] if result.policy else []),
                "*" if point.policy_changed else "",
                _policy(point),
            ]
            for point in result.points
        ),
    )
    first = next(iter(result.points[0].params))
    if any(point.policy_changed for point in result.points):
        say(f"\n* The policy differs from that at the `{first}` before.")
    elif sum(point.error is None for point in result.points) > 1:
        say(f"\nThe policy does not change with `{first}`.")


def _setting(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _policy(point: Point) -> str:
    if point.error is not None:
        return f"error: {point.error}"
    rules = point.rules.replace("\n", "; ") if point.rules else "-"
    return rules if point.optimal else f"NOT proved optimal; {rules}".removesuffix("; -")
