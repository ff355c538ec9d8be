"""`compare`: learners side by side, each over many seeds."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import compress, product, takewhile
from numbers import Integral
from typing import TYPE_CHECKING, Any

from mdpspec import progress
from mdpspec.diagnostics import UsageError, counted, did_you_mean
from mdpspec.executors import spread
from mdpspec.files import FilePath, extension_of, replacing
from mdpspec.jsonform import json_bytes
from mdpspec.model.model import Model
from mdpspec.solvers.learning.history import COMPARISON_EXTENSIONS, write_history
from mdpspec.solvers.learning.judge import Judge, Record, is_optimal
from mdpspec.solvers.learning.learn import train
from mdpspec.solvers.learning.settings import LEARNERS, Settings
from mdpspec.solvers.solve import as_model, check_request
from mdpspec.solvers.tolerance import default_tolerance

if TYPE_CHECKING:
    import networkx as nx

History = tuple[Record, ...]

CONFIDENCE = 0.95
MOST_SEEDS = 100_000


@dataclass(frozen=True)
class Runs:
    """One learner over all seeds. A loss is that of the greedy policy at the end of a run."""

    seeds: range
    histories: tuple[History, ...]
    optimal: tuple[bool, ...]

    @property
    def optimal_share(self) -> float:
        return statistics.fmean(self.optimal)

    @property
    def loss(self) -> float:
        """The mean loss in the worst state."""
        return statistics.fmean(self._last("loss"))

    @property
    def loss_interval(self) -> tuple[float, float] | None:
        """Student's 95% interval for `loss`; None after a single run or an infinite loss."""
        from scipy.special import stdtrit

        losses = self._last("loss")
        if len(losses) < 2 or math.isinf(self.loss):
            return None
        spreads = float(stdtrit(len(losses) - 1, (1 + CONFIDENCE) / 2))
        margin = spreads * statistics.stdev(losses) / math.sqrt(len(losses))
        return max(self.loss - margin, 0.0), self.loss + margin

    @property
    def start_loss(self) -> float:
        return statistics.fmean(self._last("start_loss"))

    @property
    def mean_return(self) -> float | None:
        """What the last episodes earned, exploration included."""
        returns = self._last("mean_return")
        return statistics.fmean(returns) if returns else None

    @property
    def updates_to_optimum(self) -> int | None:
        """Over the optimal runs, the median checkpoint from which the policy stayed optimal."""
        needed = [
            list(takewhile(lambda record: record["loss"] == 0, reversed(history)))[-1]["updates"]
            for history in compress(self.histories, self.optimal)
        ]
        return round(statistics.median(each or 0 for each in needed)) if needed else None

    def summary(self) -> dict[str, Any]:
        names = ["optimal_share", "loss", "loss_interval", "start_loss", "mean_return"]
        facts = {name: getattr(self, name) for name in [*names, "updates_to_optimum"]}
        return {"runs": len(self.seeds), **facts}

    def _last(self, field: str) -> list[float]:
        values = (history[-1][field] for history in self.histories)
        return [value for value in values if value is not None]

    def __repr__(self) -> str:
        runs = counted(len(self.seeds), "run")
        return f"<Runs: optimal in {sum(self.optimal)} of {runs}, loss {self.loss:.3g}>"


class Comparison(dict[str, Runs]):
    """The runs of each method, by its name."""

    def document(self) -> dict[str, Any]:
        """What `--json` prints."""
        methods = [{"method": method, **runs.summary()} for method, runs in self.items()]
        return {"methods": methods, "checkpoints": list(self.checkpoints())}

    def checkpoints(self) -> Iterator[Mapping[str, object]]:
        """One row for each checkpoint of each run."""
        for method, runs in self.items():
            for seed, history in zip(runs.seeds, runs.histories, strict=True):
                yield from ({"method": method, "seed": seed, **record} for record in history)

    def save(self, path: FilePath) -> None:
        """Write the checkpoints as CSV, those and the summary as JSON, or the learning curves."""
        extension = extension_of(path, COMPARISON_EXTENSIONS)
        if extension == ".csv":
            write_history(list(self.checkpoints()), path)
        elif extension == ".json":
            with replacing(path) as file:
                file.write(json_bytes(self.document()))
        else:
            from mdpspec.pictures.saving import save_curves

            save_curves({method: runs.histories for method, runs in self.items()}, path)


def compare(
    model: Model | nx.Graph[Any],
    methods: str | Sequence[str] | None = None,
    seeds: int = 10,
    *,
    seed: int = 0,
    tolerance: float | None = None,
    executor: Executor | None = None,
    **learning: Any,
) -> Comparison:
    """Run each learner with the seeds from `seed` up; by default, all that fit the model.

    `learning` holds settings as for `solve`, and each run is what `solve` gives for its seed.
    """
    model = as_model(model)
    check_request(None, seed, tolerance, learning)
    if not isinstance(seeds, Integral) or not 1 <= seeds <= MOST_SEEDS:
        raise UsageError(f"`seeds` must be a whole number from 1 to {MOST_SEEDS:,}, not {seeds!r}.")
    settings = _settings_by_method(model, methods, Settings(**learning))
    judge = Judge(model, tolerance or default_tolerance(model))
    numbers = range(seed, seed + seeds)
    tasks = [(method, number) for number, method in product(numbers, settings)]
    results = {}
    for index, result in spread(partial(_run, judge, settings), tasks, executor):
        results[tasks[index]] = result
        progress.report(f"Comparing: {len(results):,} of {counted(len(tasks), 'run')}")
    return Comparison(
        (method, Runs(numbers, *zip(*(results[method, each] for each in numbers), strict=True)))
        for method in settings
    )


def _settings_by_method(
    model: Model, methods: str | Sequence[str] | None, settings: Settings
) -> dict[str, Settings]:
    """Refuse what does not fit before any run starts."""
    methods = [methods] if isinstance(methods, str) else methods or _fitting(model, settings)
    settings.check_fit(*methods)
    chosen = {}
    for method in methods:
        if method not in LEARNERS:
            hint = did_you_mean(str(method), LEARNERS, f"They are: {', '.join(LEARNERS)}.")
            raise UsageError(f"`{method}` is not one of the learners. {hint}")
        chosen[method] = settings.taken_by(method)
        train(model, method, 0, chosen[method])
    return chosen


def _fitting(model: Model, settings: Settings) -> Sequence[str]:
    """The learners that take this model; if none does, all, so that the first says why."""
    fitting = []
    for method in LEARNERS:
        with suppress(UsageError):
            train(model, method, 0, settings.taken_by(method))
            fitting.append(method)
    return fitting or LEARNERS


def _run(
    judge: Judge, settings: Mapping[str, Settings], task: tuple[str, int]
) -> tuple[History, bool]:
    method, seed = task
    _, answer, history = judge.follow(train(judge.model, method, seed, settings[method]))
    return history, is_optimal(answer)
