"""`Simulation`: what sampled episodes of a policy returned."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mdpspec.diagnostics import counted
from mdpspec.model.arrays import Flags, Floats
from mdpspec.model.model import Model

CONFIDENCE = 0.95
NEGLIGIBLE = 1e-6
QUANTILES = (0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0)


class Step(NamedTuple):
    state: str
    action: str
    reward: float  # undiscounted; a cost where the model minimizes cost
    next_state: str


@dataclass(frozen=True)
class Window:
    """The steps that count: those after `warm_up`, up to `stop`.

    `tail` bounds what the steps after `stop` are worth on average; None if nothing does.
    """

    stop: int
    warm_up: int = 0
    tail: float | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Simulation:
    """Returns are as the model reports values: discounted, per step, or as costs."""

    model: Model
    policy: str
    seed: int
    window: Window
    returns: Floats
    lengths: Floats
    stopped: Flags  # the episodes that were cut off
    trace: tuple[Step, ...] | None = None  # of a single episode

    @property
    def episodes(self) -> int:
        return len(self.returns)

    @property
    def cut_off(self) -> int:
        return int(np.count_nonzero(self.stopped))

    @property
    def is_cut_short(self) -> bool:
        """Whether the steps that were cut off could matter to the mean."""
        tail = self.window.tail
        is_open = tail is None or tail > NEGLIGIBLE
        return is_open and self.cut_off > 0 and not self.model.criterion.average

    @cached_property
    def mean(self) -> float:
        return float(self.returns.mean())

    @cached_property
    def standard_error(self) -> float | None:
        if self.episodes == 1:
            return None
        return float(self.returns.std(ddof=1)) / math.sqrt(self.episodes)

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """Student's 95% interval for the policy's value, widened by what a cut-off may have lost.

        None for one episode, and where nothing bounds that loss.
        """
        tail = self.window.tail if self.cut_off and not self.model.criterion.average else 0.0
        if self.standard_error is None or tail is None:
            return None
        from scipy.special import stdtrit

        reach = float(stdtrit(self.episodes - 1, (1 + CONFIDENCE) / 2)) * self.standard_error
        reach += tail * self.cut_off / self.episodes
        return self.mean - reach, self.mean + reach

    @cached_property
    def quantiles(self) -> dict[float, float]:
        """Each is a return that some episode had; 0 is the least and 1 the greatest."""
        found = np.quantile(self.returns, QUANTILES, method="inverted_cdf")
        return dict(zip(QUANTILES, found.tolist(), strict=True))

    @property
    def measure(self) -> str:
        """What a return is, in words."""
        criterion = self.model.criterion
        noun = "cost" if criterion.minimize else "reward"
        if criterion.average:
            return f"{noun} per step"
        whole = f"{'total' if criterion.discount == 1 else 'discounted'} {noun}"
        if self.is_cut_short:
            return f"{whole} of the first {counted(self.window.stop, 'step')}"
        return whole

    @property
    def notes(self) -> tuple[str, ...]:
        """How cutting episodes off bears on the figures."""
        if not self.cut_off:
            return ()
        window, which = self.window, f"{self.cut_off:,} of {self.episodes:,} episodes"
        which = "The episode" if self.episodes == 1 else which
        cut = f"{which} had not ended after {counted(window.stop, 'step')} and "
        cut += f"{'was' if self.cut_off == 1 else 'were'} cut off."
        if self.model.criterion.average:
            return cut, (
                f"The average covers steps {window.warm_up + 1:,} to {window.stop:,}; "
                "a process that settles slowly may differ in the long run."
            )
        if window.tail is None:
            return cut, "What would follow is not counted, so this is not the policy's value."
        allowed = "" if self.episodes == 1 else ", and the interval allows for that"
        return cut, f"What would follow is worth at most {window.tail:.2g} on average{allowed}."

    def document(self) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "format": "mdpspec-simulation/1",
            "policy": self.policy,
            "seed": self.seed,
            "episodes": self.episodes,
            "measure": self.measure,
            "mean": self.mean,
            "standard_error": self.standard_error,
            "confidence": CONFIDENCE,
            "interval": self.interval and list(self.interval),
            "quantiles": {f"{share:g}": value for share, value in self.quantiles.items()},
            "mean_steps": float(self.lengths.mean()),
            "max_steps": self.window.stop,
            "cut_off": self.cut_off,
            "notes": list(self.notes),
        }
        if self.trace is not None:
            facts["trace"] = [step._asdict() for step in self.trace]
        return facts

    def __repr__(self) -> str:
        cut = f", {self.cut_off:,} cut off" if self.cut_off else ""
        size = counted(self.episodes, "episode")
        return f"<Simulation: {size}{cut}, mean {self.measure} {self.mean:.6g}>"
