"""What a user may ask of a learner, and which learner takes what."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import cast

from mdpspec.diagnostics import UsageError

Q_LEARNING = "q-learning"
LEARNERS = (
    Q_LEARNING,
    "double-q-learning",
    "sarsa",
    "expected-sarsa",
    "q-lambda",
    "dyna-q",
    "monte-carlo",
)

DEFAULTS = {
    "episodes": 2000,
    "max_steps": 500,
    "alpha": 0.1,
    "epsilon": 0.1,
    "alpha_decay": 1.0,
    "epsilon_decay": 1.0,
    "initial_q": 0.0,
    "lambda_": 0.8,
    "planning_steps": 10,
    "trace": 0,
}
ONLY_FOR = {"lambda_": "q-lambda", "planning_steps": "dyna-q"}

LARGEST_COUNT = 10**15
MOST_TRACED = 100_000
LARGEST_REWARD = 1e270

_Range = tuple[str, Callable[[float], bool]]


def _whole(least: int, most: int = LARGEST_COUNT) -> _Range:
    return (
        f"a whole number from {least} to {most:,}",
        lambda value: least <= value <= most and value % 1 == 0,
    )


_SHARE: _Range = ("a number from 0 to 1", lambda value: 0 <= value <= 1)
_POSITIVE_SHARE: _Range = ("a number above 0 and at most 1", lambda value: 0 < value <= 1)
_RANGES: dict[str, _Range] = {
    "updates": _whole(1),
    "episodes": _whole(1),
    "max_steps": _whole(1),
    "alpha": _POSITIVE_SHARE,
    "epsilon": _SHARE,
    "alpha_decay": _POSITIVE_SHARE,
    "epsilon_decay": _POSITIVE_SHARE,
    "initial_q": (
        f"a finite number from -{LARGEST_REWARD:g} to {LARGEST_REWARD:g}",
        lambda value: abs(value) <= LARGEST_REWARD,
    ),
    "lambda_": _SHARE,
    "planning_steps": _whole(0),
    "trace": _whole(1, MOST_TRACED),
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None leaves the choice to the learner. Any but `updates` has Q-learning walk episodes."""

    updates: int | None = None
    episodes: int | None = None
    max_steps: int | None = None
    alpha: float | None = None
    epsilon: float | None = None
    alpha_decay: float | None = None  # multiplies alpha after each episode
    epsilon_decay: float | None = None
    initial_q: float | None = None  # as reported: a cost where the model minimizes cost
    lambda_: float | None = None
    planning_steps: int | None = None
    trace: int | None = None  # how many of the first updates to record

    def __post_init__(self) -> None:
        for name, value in self.given.items():
            wanted, fits = _RANGES[name]
            if (
                not isinstance(value, Real)
                or isinstance(value, bool)
                or not fits(cast(float, value))
            ):
                raise UsageError(f"`{name.rstrip('_')}` must be {wanted}, not {value!r}.")

    @property
    def given(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def number(self, name: str) -> float:
        """The setting as given, or its default."""
        return float(self.given.get(name, DEFAULTS[name]))

    def walks_episodes(self, method: str) -> bool:
        return method != Q_LEARNING or bool(self.given.keys() - {"updates"})

    def taken_by(self, method: str) -> "Settings":
        """These without the settings that belong to another learner."""
        return replace(self, **{name: None for name in ONLY_FOR if ONLY_FOR[name] != method})

    def check_fit(self, *methods: str) -> None:
        """Refuse a setting that none of these learners takes."""
        for name, owner in ONLY_FOR.items():
            if name in self.given and owner not in methods:
                others = " or ".join(f"`{method}`" for method in methods)
                raise UsageError(
                    f"`{name.rstrip('_')}` is a setting of `{owner}`, not of {others}."
                )
