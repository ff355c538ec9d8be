"""Solve a discounted model, and prove the answer."""

from mdpspec.model.model import Model
from mdpspec.solvers.answer import Answer, Estimate
from mdpspec.solvers.approach import with_progress
from mdpspec.solvers.backup import Backup, first_choices
from mdpspec.solvers.chain import Chain, policy_rewards
from mdpspec.solvers.discounted.check import check
from mdpspec.solvers.linear import solve_chain
from mdpspec.solvers.rounding import largest


def optimize(model: Model, method: str, tolerance: float, guess: Estimate | None = None) -> Answer:
    backup = Backup(model)
    values, choices = backup(model.terminal_values, first_choices(model))
    for _ in range(10_000):
        values = solve_chain(Chain.of(model, choices), policy_rewards(model, choices), values, 0.0)
        best, choices = backup(values, choices)
        if (best - values <= 1e-14 * abs(values)).all():
            break
    proof = check(model, values, tolerance)
    ranking = proof.ranking
    return Answer(
        choices=with_progress(model, ranking.choices, ranking.tied, model.is_terminal),
        state_values=ranking.values,
        choice_values=proof.lookahead.choice_values,
        tied=ranking.tied,
        error_bound=proof.error_bound,
        loss_bound=proof.loss_bound,
        tolerance=max(tolerance, 1e-14 * largest(values) / (1 - model.criterion.discount)),
    )
