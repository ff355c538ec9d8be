"""Solve for the total reward, and prove the answer."""

import numpy as np

from mdpspec.model.arrays import Floats
from mdpspec.model.expectation import expected
from mdpspec.model.model import Model
from mdpspec.solvers.answer import Answer, Estimate
from mdpspec.solvers.graphs.graph import flags_at
from mdpspec.solvers.rounding import largest
from mdpspec.solvers.total.cycles import survey
from mdpspec.solvers.total.level import WIDEST_MISS, level_choices
from mdpspec.solvers.total.notes import CANCELLED, infinities
from mdpspec.solvers.total.prospects import prospects
from mdpspec.solvers.undiscounted.guess import trusted
from mdpspec.solvers.undiscounted.process import Process
from mdpspec.solvers.undiscounted.proof import attainable, concluded
from mdpspec.solvers.undiscounted.search import Search
from mdpspec.solvers.undiscounted.settling import Proved, Settled


@np.errstate(over="ignore", invalid="ignore", divide="ignore")  # the checks catch what overflows
def optimize(model: Model, method: str, tolerance: float, guess: Estimate | None = None) -> Answer:
    """A total is infinite where the best gain is not 0, and elsewhere it is the best bias."""
    process, search = Process.of(model), Search(method, trusted(model, guess))
    cycles = survey(process, search)
    found = prospects(process, cycles, search)
    settled, signs = found.settled, found.state_signs
    (policy, lows, highs), is_levelled = _proved(model, settled, tolerance)
    is_finite, values = signs == 0, settled.values.copy()
    values[is_finite], error_bound, loss_bound = concluded(
        values[is_finite], lows[is_finite], highs[is_finite]
    )
    if not (cycles.is_proved and found.is_proved):
        error_bound = loss_bound = None

    choices = np.where(policy.choices >= 0, settled.process.original(policy.choices), found.endless)
    owner_signs = signs[model.choice_states]
    tied = flags_at(settled.process.origins[policy.tied], model.choice_count)
    scale = max(largest(values[is_finite]), largest(process.rewards))
    notes = list(infinities(model, choices, signs))
    if cycles.is_rounded or found.is_rounded or is_levelled:
        notes.append(CANCELLED)
    return Answer(
        choices=choices,
        state_values=_limits(values, signs),
        choice_values=_limits(process.rewards + expected(model, values), found.choice_signs),
        tied=np.where(owner_signs == 0, tied, found.choice_signs == owner_signs),
        error_bound=error_bound,
        loss_bound=loss_bound,
        tolerance=attainable(tolerance, scale, error_bound, loss_bound),
        work=search.work,
        notes=tuple(notes),
    )


def _proved(model: Model, settled: Settled, tolerance: float) -> tuple[Proved, bool]:
    """The bounds, and whether they take the rewards of level choices to cancel exactly."""
    plain, values = settled.proved(tolerance), settled.values
    reached = attainable(tolerance, largest(values), plain.gap)
    if plain.gap <= reached or not (level := level_choices(model, values)).any():
        return plain, False
    other = settled.proved(tolerance, level)
    slip = WIDEST_MISS * (largest(values) + largest(model.expected_rewards))
    other = Proved(other.policy, other.lows - slip, other.highs + slip)
    return (other, True) if other.gap <= tolerance else (plain, False)


def _limits(biases: Floats, signs: Floats) -> Floats:
    return np.where(signs == 0, biases + 0.0, np.copysign(np.inf, signs))
