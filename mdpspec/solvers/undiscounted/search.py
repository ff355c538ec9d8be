"""The method in use, the work that it has done, and the step that improves a policy."""

from dataclasses import dataclass

import numpy as np

from mdpspec import progress
from mdpspec.kernels import kernel
from mdpspec.model.arrays import Floats, Indices, Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.slices import unsigned
from mdpspec.solvers.undiscounted.advantages import advantages
from mdpspec.solvers.undiscounted.process import Process

MOST_EVALUATIONS = 10_000
ROUGH = 1e-4  # what a rough evaluation leaves of the residual
SWEEPS_BETWEEN_EVALUATIONS = {"policy-iteration": 0, "exact": 8, "value-iteration": 1000}


@dataclass
class Search:
    """All methods evaluate a policy to learn whether they are done; they differ in between."""

    method: str = "exact"
    guess: Indices | None = None  # the user's choices, to start from
    sweeps: int = 0
    improvements: int = 0

    @property
    def most_sweeps(self) -> int:
        return SWEEPS_BETWEEN_EVALUATIONS[self.method]

    @property
    def work(self) -> dict[str, int]:
        return {"iterations": self.improvements, "sweeps": self.sweeps}

    def count_improvement(self) -> None:
        self.improvements += 1
        progress.report(f"Improving the policy: round {self.improvements:,}")


def has_options(model: Model) -> bool:
    return model.choice_count > int(np.count_nonzero(~model.is_terminal))


def improved(process: Process, values: Floats, choices: Indices, least: float = 0.0) -> Indices:
    """Each state's best choice, where that beats its present one by `least` and all rounding."""
    if not has_options(process.model):
        return choices
    amounts, _, widths = advantages(process, values)
    return _switched(unsigned(process.model.choice_starts), amounts, widths, choices, float(least))


@kernel
def _switched(
    starts: Unsigned, amounts: Floats, widths: Floats, choices: Indices, least: float
) -> Indices:
    better = choices.copy()
    for state in range(len(choices)):
        if choices[state] >= 0:
            best = amounts[choices[state]] + widths[choices[state]] + least
            for choice in range(starts[state], starts[state + 1]):
                if amounts[choice] - widths[choice] > best:
                    better[state], best = choice, amounts[choice] - widths[choice]
    return better
