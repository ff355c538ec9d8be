"""`sweep`: solve every combination of some settings."""

import os
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace

from mdpspec import progress
from mdpspec.diagnostics import UsageError, did_you_mean
from mdpspec.executors import spread
from mdpspec.files import FilePath
from mdpspec.formats.loading import opened
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.model.criterion import CriterionChoice
from mdpspec.model.options import LoadOptions
from mdpspec.solvers.solve import check_request
from mdpspec.sweeps.grid import Grid
from mdpspec.sweeps.journal import Journal
from mdpspec.sweeps.point import Point, Task, solve_point
from mdpspec.sweeps.result import Sweep

CRITERION_NAMES = frozenset({"discount", "horizon"})
# Each point starts from the answer before it, in runs that the grid alone fixes. So the answers
# are the same on any number of workers.
LONGEST_RUN = 8
FEWEST_RUNS = 8


def sweep(
    path: FilePath,
    vary: Mapping[str, str | Iterable[object]],
    *,
    params: Mapping[str, object] | None = None,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    reward: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    method: str = "exact",
    seed: int = 0,
    tolerance: float | None = None,
    policy: FilePath | None = None,
    rules: bool = True,
    executor: Executor | None = None,
) -> Sweep:
    """Solve the model in `path` at every combination of the values in `vary`.

    Its keys are `param`s, `discount` or `horizon`; a value is a list, or text as after `--vary`.
    `policy` names one whose loss to add. An interrupted sweep resumes when it is called again.
    """
    if not isinstance(path, str | os.PathLike):
        raise UsageError("`sweep` builds the model anew at each point, so give it the file's path.")
    if not isinstance(vary, Mapping):
        raise UsageError('`vary` maps names to their values, as in {"discount": [0.9, 0.99]}.')
    if not isinstance(policy, str | os.PathLike | None):
        raise UsageError("The `policy` of a sweep is a name in the spec, or a saved file.")
    policy = None if policy is None else os.fspath(policy)
    check_request(method, seed, tolerance, {})
    options = LoadOptions(params or {}, CriterionChoice(discount, horizon, average), limits, reward)
    grid = Grid(vary, limits)
    request = (grid.values, options, method, seed, tolerance, policy, rules)
    journal = Journal(path, policy, request)
    build = opened(path, limits)
    task = Task(
        build=build,
        options=options,
        criterion_names=_criterion_names(vary, build.parameters, options),
        method=method,
        seed=seed,
        tolerance=tolerance,
        policy=policy,
        rules=rules,
        setting={},
    )
    points = journal.finished()
    resumed = len(points)
    with closing(_solve_rest(task, grid, frozenset(points), executor)) as finishing:
        for index, point in finishing:
            points[index] = point
            if point.error is None:
                journal.add(index, point)
            progress.report(f"Sweeping: {len(points):,} of {len(grid.settings):,} points")
    journal.remove()
    in_order = [points[index] for index in range(len(points))]
    return Sweep(tuple(_with_changes(in_order, grid.line_length)), policy, resumed)


def _criterion_names(
    varied: Collection[str], parameters: Collection[str], options: LoadOptions
) -> frozenset[str]:
    known = [*parameters, *sorted(CRITERION_NAMES.difference(parameters))]
    for name in [*varied, *options.params]:
        if name not in known:
            hint = did_you_mean(name, known, f"The model has: {', '.join(known)}.")
            raise UsageError(f"There is no parameter `{name}`. {hint}")
    names = frozenset(varied).difference(parameters)
    for name in varied:
        fixed = options.criterion.average or getattr(options.criterion, name, None) is not None
        if name in options.params or (name in names and fixed):
            raise UsageError(f"`{name}` is varied, so no other option may fix it.")
    return names


def _solve_rest(
    task: Task, grid: Grid, done: frozenset[int], executor: Executor | None
) -> Generator[tuple[int, Point], None, None]:
    count = len(grid.settings)
    waiting = [index for index in range(count) if index not in done]
    run = min(max(count // FEWEST_RUNS, 2), LONGEST_RUN)
    finishing = spread(
        solve_point,
        [replace(task, setting=grid.settings[index]) for index in waiting],
        executor,
        followers=[
            rank
            for rank, index in enumerate(waiting)
            if index % grid.line_length % run and index - 1 not in done
        ],
        handover=lambda follower, result: replace(follower, neighbour=result[1]),
    )
    with closing(finishing):
        for rank, (point, _) in finishing:
            yield waiting[rank], point


def _with_changes(points: Sequence[Point], line_length: int) -> Iterator[Point]:
    before = None
    for index, point in enumerate(points):
        before = before if index % line_length else None
        if point.error is None:
            yield replace(point, policy_changed=before is not None and _differ(before, point))
            before = point
        else:
            yield point


def _differ(one: Point, other: Point) -> bool:
    """Over different states, two policies are the same if their rules are."""
    if one.states_id == other.states_id:
        return one.policy_id != other.policy_id
    return one.rules is None or one.rules != other.rules
