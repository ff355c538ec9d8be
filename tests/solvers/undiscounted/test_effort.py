"""Shapes of model on which a right answer could take needlessly long. Work is counted."""

import numpy as np
import pytest

import mdpspec
from mdpspec.solvers.backup import first_choices
from mdpspec.solvers.restrict import randomised
from mdpspec.solvers.undiscounted import factors, proof
from mdpspec.solvers.undiscounted.moves import Moves

WALK = """discount 1
var x in 0..3000 = 1500
terminal when x == 0 or x == 3000
action step:
    x' ~ {x - 1: 0.5, x + 1: 0.5}
    reward 1
"""
LADDER = """discount 1
var x in 0..500 = 0
terminal when x == 500
action climb:
    x' ~ {0: 0.002, x + 1: 0.998}
    reward 1
"""
FAIR_BETS = """discount 1
var x in 0..40 = 10
terminal when x == 40 reward 1
terminal when x == 0
action bet(stake in 0..min(x, 40 - x)):
    x' ~ {x + stake: 0.5, x - stake: 0.5}
"""


def test_the_proof_stops_raising_a_bound_that_is_already_beaten(monkeypatch):
    calls, advantages = [], proof.advantages
    monkeypatch.setattr(proof, "advantages", lambda *given: calls.append(1) or advantages(*given))
    solution = mdpspec.solve(mdpspec.loads(WALK), "exact")
    assert solution.optimal
    assert abs(solution.start_value - 1500**2) <= solution.error_bound
    assert len(calls) < proof.MOST_CLIMBS / 4


def test_falling_back_to_the_start_causes_little_fill(monkeypatch):
    model, sizes, factor = mdpspec.loads(LADDER), [], factors._factor

    def counting(*given):
        fits = factor(*given)
        sizes.append(given[5].max())
        return fits

    monkeypatch.setattr(factors, "_factor", counting)
    moves = Moves.of(model, first_choices(model))
    steps = factors.rough_inverse(moves, 0.0, 0.0)(moves.per_visit(1.0 * moves.is_acting))
    assert steps[0] == pytest.approx((0.998**-500 - 1) / 0.002, rel=1e-12)
    assert max(sizes) < 4 * model.state_count


def test_a_random_policy_has_one_equation_a_state():
    model = mdpspec.loads(FAIR_BETS)
    chain = randomised(model, 1 / np.diff(model.choice_starts)[model.choice_states])
    assert Moves.of(chain, first_choices(chain)).size == model.state_count
    values = mdpspec.evaluate(model, "random").state_values
    assert values == pytest.approx(np.arange(41) / 40, abs=1e-12)
