"""Solve a discounted model, and prove the answer."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mdpspec.model.arrays import Floats
from mdpspec.model.model import Model
from mdpspec.solvers.answer import Answer, Estimate
from mdpspec.solvers.backup import first_choices
from mdpspec.solvers.discounted.advantages import shaped
from mdpspec.solvers.discounted.check import Proof, check
from mdpspec.solvers.discounted.policy_iteration import exact, policy_iteration
from mdpspec.solvers.discounted.search import BOTH_WAYS, Search
from mdpspec.solvers.discounted.value_iteration import value_iteration
from mdpspec.solvers.lookahead import look_ahead
from mdpspec.solvers.rounding import complement, largest, require_in_range, rounded_up, widened
from mdpspec.solvers.ties import TIE_WIDTH
from mdpspec.solvers.tolerance import DEFAULT_TOLERANCE

Method = Callable[[Search, float], None]  # takes the residual to aim for

METHODS: dict[str, Method] = {
    "exact": exact,
    "value-iteration": value_iteration,
    "policy-iteration": policy_iteration,
}

MOST_OUTCOMES_OF_A_SMALL_MODEL = 20_000
MOST_OUTCOMES_WITH_ROOM_TO_SPARE = 50_000_000
MOST_REFINEMENTS = 40

FAINT = 0.01  # of the largest value
MOST_SETTLING_WORK, COST_OF_A_SETTLING_ITERATION = 1e8, 50_000  # in outcomes visited
FEWEST_SETTLING_ITERATIONS = 4
SWEEPS_A_SETTLING_ITERATION = 4


def optimize(model: Model, method: str, tolerance: float, guess: Estimate | None = None) -> Answer:
    with np.errstate(over="ignore", invalid="ignore"):  # `require_in_range` speaks for these
        search = _start(model, guess)
        proof = _find(model, search, METHODS[method], tolerance)
        if not proof.meets(tolerance) or _has_hidden_ties(model, proof):
            proof = _refine(model, search, METHODS[method], tolerance, proof)
    bound = max(proof.error_bound, proof.loss_bound)
    if tolerance < bound <= 2 * TIE_WIDTH * _scale(model, proof.values):
        tolerance = widened(bound)
    missed = f"`{method}` stopped short of the tolerance after {search.iterations:,} iterations."
    return Answer(
        choices=proof.choices,
        state_values=proof.values,
        choice_values=proof.lookahead.choice_values,
        tied=proof.tied,
        error_bound=proof.error_bound,
        loss_bound=proof.loss_bound,
        tolerance=tolerance,
        work={"iterations": search.iterations},
        notes=() if proof.meets(tolerance) else (missed,),
    )


def _start(model: Model, guess: Estimate | None) -> Search:
    """Start below the optimal values where episodes end: sweeps then carry good news at once."""
    choices = first_choices(model) if guess is None else guess.choices.astype(np.int32)
    search = Search(model, model.terminal_values.copy(), choices)
    ends, stopping = model.is_terminal, complement(model.criterion.discount)
    if ends.any() and not ends.all():
        best_rewards = np.maximum.reduceat(model.expected_rewards, model.choice_starts[:-1][~ends])
        search.values[~ends] = min(best_rewards.min() / stopping, model.terminal_values[ends].min())
    if guess is not None and np.isfinite(guess.state_values).all():
        guessed = np.where(ends, model.terminal_values, guess.state_values)
        best, _ = search.backup(guessed, choices)
        lowered = best + (best - guessed).min() * (1 - stopping) / stopping
        search.values = np.maximum(search.values, lowered) if ends.any() else best
    return search


def _find(
    model: Model, search: Search, method: Method, tolerance: float, original: Proof | None = None
) -> Proof:
    """Run the method and check it. If `model` is a shaped one, `original` is what it refines."""
    is_strict = tolerance <= DEFAULT_TOLERANCE
    is_small = model.stored_outcomes <= MOST_OUTCOMES_OF_A_SMALL_MODEL
    is_thorough = is_small and is_strict and (original is None or original.meets(tolerance))
    accuracy = 0.0 if is_thorough else tolerance * complement(model.criterion.discount)
    checked = partial(_checked, model, search, tolerance, original)
    method(search, accuracy / 4)
    proof = checked()
    can_go_further = accuracy / 4 > search.reachable(0.0)
    if can_go_further and (not proof.meets(tolerance) or (is_strict and proof.open_calls().any())):
        del proof  # a large model has no room for two
        method(search, 0.0)
        proof = checked()
    if is_strict and proof.meets(tolerance) and _has_faint_open_calls(proof):
        proof = _settle(search, proof, checked, tolerance)
    return proof


def _checked(model: Model, search: Search, tolerance: float, original: Proof | None) -> Proof:
    search.forget("backup")
    if model.stored_outcomes > MOST_OUTCOMES_WITH_ROOM_TO_SPARE:
        search.forget("chain")
    values = search.found_values()
    require_in_range(values)
    scale = _scale(model, values if original is None else original.values)
    sizes = None if original is None else original.lookahead.sizes
    return check(model, values, max(tolerance / 4, TIE_WIDTH * scale), sizes)


def _has_faint_open_calls(proof: Proof) -> bool:
    return bool(np.any(proof.open_calls() & (proof.noise < FAINT * proof.noise.max())))


def _settle(search: Search, first: Proof, checked: Callable[[], Proof], tolerance: float) -> Proof:
    """Sweep until values far below the largest are right in their own leading digits."""
    is_noise = (np.abs(search.values) <= first.error_bound) & ~search.model.is_terminal
    search.values = np.where(is_noise, 0.0, search.values)
    affordable = MOST_SETTLING_WORK / (search.model.stored_outcomes + COST_OF_A_SETTLING_ITERATION)
    proof, batch = first, 1
    while _has_faint_open_calls(proof) and batch <= max(affordable, FEWEST_SETTLING_ITERATIONS):
        for _ in range(batch):
            search.improve(*BOTH_WAYS)
            search.sweep_policy(SWEEPS_A_SETTLING_ITERATION, *BOTH_WAYS)
        proof, batch = checked(), 2 * batch
    return proof if proof.meets(tolerance) else first


def _has_hidden_ties(model: Model, proof: Proof) -> bool:
    """Whether, in a small model, the rounding of many steps may be all that parts two actions."""
    if model.stored_outcomes > MOST_OUTCOMES_OF_A_SMALL_MODEL:
        return False
    is_close = proof.leads <= 4 * proof.noise / complement(model.criterion.discount)
    tie_counts = np.bincount(model.choice_states[proof.tied], minlength=model.state_count)
    return bool(np.any(is_close & (tie_counts == 1)))


def _refine(model: Model, search: Search, method: Method, tolerance: float, proof: Proof) -> Proof:
    """Solve for what the values lack, until that meets the tolerance or stops shrinking."""
    stopping, last_error = complement(model.criterion.discount), math.inf
    best = proof
    for _ in range(MOST_REFINEMENTS):
        if search.is_exhausted:
            break
        remainder, reward_error = shaped(model, proof.values, proof.lookahead)
        search.restart(remainder)
        lack = _find(remainder, search, method, tolerance / 2, proof)
        proof = _corrected(model, proof, lack, reward_error / stopping)
        best = min(proof, best, key=lambda each: each.error_bound)
        if lack.error_bound <= tolerance / 4 or not lack.error_bound < last_error / 2:
            break
        last_error = lack.error_bound
    return best


def _corrected(model: Model, proof: Proof, lack: Proof, error: float) -> Proof:
    values = proof.values + lack.values
    choice_values = proof.values[model.choice_states] + lack.lookahead.choice_values
    last_digits = 2 * math.ulp(_scale(model, values))
    return replace(
        lack,
        values=values,
        lookahead=replace(look_ahead(model, values), choice_values=choice_values),
        error_bound=rounded_up(lack.error_bound + error + last_digits),
        loss_bound=rounded_up(lack.loss_bound + 2 * error),
    )


def _scale(model: Model, values: Floats) -> float:
    """The largest value that has to be computed."""
    return largest(values[~model.is_terminal])
