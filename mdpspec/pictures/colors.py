"""Colours that readers with any common colour blindness can tell apart, and shading by value."""

import math
from dataclasses import dataclass

import numpy as np

from mdpspec.model.arrays import Flags, Floats
from mdpspec.pictures.captions import number, value_name
from mdpspec.policy.solution import Solution

INK = "#1c2530"
MUTED = "#5b6572"
FAINT = "#aab2bc"
RULE = "#dde1e6"
WHITE = "#ffffff"
WALL = "#4a515b"
TERMINAL = "#d5d9de"
DRAWN = "#ddcc77"
UNSHADED = "#eef3f8"
WARNING = "#b23c00"
PLUS_INFINITY = "#cc79a7"
MINUS_INFINITY = "#e3cfe6"

# Okabe and Ito's palette, then three of Paul Tol's.
CATEGORIES = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9",
    "#d55e00", "#f0e442", "#332288", "#882255", "#999933",
)  # fmt: skip
# From Cynthia Brewer's ColorBrewer: YlGnBu, YlOrBr, BuPu and PuOr. Darker is larger.
REWARDS = ("#ffffd9", "#edf8b1", "#c7e9b4", "#7fcdbb", "#41b6c4", "#1d91c0", "#225ea8")
COSTS = ("#ffffe5", "#fff7bc", "#fee391", "#fec44f", "#fe9929", "#ec7014", "#b84403")
AMOUNTS = ("#edf8fb", "#bfd3e6", "#9ebcda", "#8c96c6", "#8c6bb1", "#88419d", "#6e016b")
SIGNED_AMOUNTS = ("#b35806", "#f1a340", "#fee0b6", "#f7f7f7", "#d8daeb", "#998ec3", "#542788")


def _channels(color: str) -> list[int]:
    return list(bytes.fromhex(color[1:]))


def blend(ramp: tuple[str, ...], share: float) -> str:
    """The colour this share of the way along a ramp."""
    stops = np.linspace(0, 1, len(ramp))
    mixed = (np.interp(share, stops, each) for each in zip(*map(_channels, ramp), strict=True))
    return "#" + bytes(round(float(each)) for each in mixed).hex()


def is_light(colors: Floats) -> Flags:
    """Whether dark ink reads best; the last axis holds red, green and blue, from 0 to 1."""
    return np.asarray(colors**2.2 @ [0.2126, 0.7152, 0.0722] > 0.265)


def ink_on(background: str) -> str:
    return INK if is_light(np.array(_channels(background)) / 255) else WHITE


@dataclass(frozen=True, eq=False)
class Shading:
    """The number that each state is shaded by, and the scale for the states on show."""

    name: str
    values: Floats
    low: float
    high: float
    ramp: tuple[str, ...]
    noise: float
    least_digits: int = 3

    @staticmethod
    def of(solution: Solution, shown: np.ndarray) -> "Shading":
        model, name, values = solution.model, value_name(solution), solution.state_values
        low, high = _span(values[shown], solution.tolerance)
        if solution.state_biases is not None and low == high:
            # The long-run average is the same everywhere, so only the bias tells states apart.
            values = solution.state_biases
            name = "estimated bias" if name.startswith("estimated") else "bias"
            low, high = _span(values[shown], solution.tolerance)
        ramp = COSTS if model.criterion.minimize else REWARDS
        return Shading(name, values, low, high, ramp, solution.tolerance)

    @property
    def digits(self) -> int:
        """Enough to tell apart values that share a large offset."""
        if self.low == self.high:
            return 4
        offset = max(abs(self.low), abs(self.high)) / (self.high - self.low)
        return min(max(self.least_digits, 2 + math.ceil(math.log10(offset) + 0.5)), 15)

    def text(self, value: float) -> str:
        """With the decimals of the largest value, unless that would hide a small one."""
        largest = max(abs(self.low), abs(self.high))
        if not math.isfinite(value) or not 0.01 < largest < 1e12:
            return number(value, self.digits)
        decimals = max(self.digits - math.ceil(math.log10(largest)), 0)
        if abs(value - round(value)) <= min(self.noise, 10.0 ** -(decimals + 2)):
            return number(round(value), 15)
        if abs(value) < 10.0**-decimals:
            return number(value, 2)
        return f"{value:,.{decimals}f}".replace("-", "−")

    def color(self, value: float) -> str:
        if not math.isfinite(value):
            return PLUS_INFINITY if value > 0 else MINUS_INFINITY
        if self.low == self.high:
            return blend(self.ramp, 0.5)
        return blend(self.ramp, (value - self.low) / (self.high - self.low))


def _span(values: Floats, tolerance: float) -> tuple[float, float]:
    """The finite range, closed to a point where it is only the solver's noise."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return 0.0, 0.0
    low, high = float(finite.min()), float(finite.max())
    return (low, high) if high - low > 2 * tolerance else (high, high)
