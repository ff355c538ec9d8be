"""Totals that are known in closed form, most of them traps."""

import math
import subprocess
import sys

import pytest

import mdpspec


def solved(text, **options):
    solution = mdpspec.solve(mdpspec.loads(f"discount 1\n{text}"), method="exact", **options)
    assert solution.optimal
    assert solution.error_bound <= solution.tolerance
    return solution


def test_a_swing_without_exit_is_worth_its_middle():
    solution = solved("""
terminal home
gate -leave-> home reward 0.25
gate -board-> high
high -swing-> low reward 1
low -swing-> high cost 1
""")
    assert dict(solution.values) == pytest.approx(
        {"home": 0, "gate": 0.5, "high": 0.5, "low": -0.5}
    )
    assert solution.policy["gate"] == "board"


def test_stalling_ties_but_is_not_taken():
    solution = solved("terminal home\ntable -stall-> table\ntable -bet-> home reward 0.4")
    assert (solution.policy["table"], solution.ties["table"]) == ("bet", ["stall"])


def test_the_first_declared_of_equal_ways_is_taken():
    solution = solved("""
terminal home
a -first-> home reward 0.3
a -second-> home reward 0.1 + 0.2
""")
    assert (solution.policy["a"], solution.ties["a"]) == ("first", ["second"])


def test_an_endless_gain_is_really_earned_and_its_cycle_named():
    solution = solved("""
terminal town
road -idle-> road
road -quit-> town reward 50
road -enter-> mine
mine -idle-> mine
mine -leave-> road
mine -dig-> mine reward 1
""")
    assert (solution.policy["road"], solution.policy["mine"]) == ("enter", "dig")
    assert solution.q["road"] == {"idle": math.inf, "quit": 50, "enter": math.inf}
    assert "mine -dig-> mine" in " ".join(solution.notes)


def test_an_endless_cost_is_reported_as_a_cost():
    solution = solved("minimize cost\na -go-> b cost 3\nb -back-> a reward 1")
    assert solution.values["a"] == math.inf
    assert "total cost is infinite in 2 states" in " ".join(solution.notes)
    assert "a -go-> b -back-> a" in " ".join(solution.notes)


CYCLE = "a -go-> b reward 0.1\nb -go-> c reward 0.2\nc -go-> a cost {}"


def test_a_cycle_that_cancels_as_written_is_finite():
    solution = solved(CYCLE.format("0.3"))
    assert solution.values["a"] == pytest.approx((0 + 0.1 + 0.3) / 3)
    assert "cancel" in " ".join(solution.notes)


@pytest.mark.parametrize(("cost", "sign"), [("0.3 + 1e-13", -1), ("0.3 - 1e-13", 1)])
def test_a_cycle_that_just_fails_to_cancel_is_infinite(cost, sign):
    assert solved(CYCLE.format(cost)).values["a"] == sign * math.inf


def test_a_fair_bet_for_ever_is_worth_nothing():
    solution = solved("a -bet-> a prob 0.1 reward 0.9\na -bet-> a prob 0.9 cost 0.1")
    assert solution.values["a"] == 0


LOTTERY = """
terminal home
gate -leave-> home reward 1
gate -draw-> heaven prob {chance} reward 2
gate -draw-> hell prob 1 - {chance} reward 2
heaven -stay-> heaven reward 0.7
hell -stay-> hell cost 0.3
"""


@pytest.mark.parametrize(
    ("chance", "value", "drawn"),
    [("0.3", 2, 2), ("0.300000001", math.inf, math.inf), ("0.299999999", 1, -math.inf)],
)
def test_a_lottery_between_infinities_goes_by_its_mean_gain(chance, value, drawn):
    solution = solved(LOTTERY.format(chance=chance))
    assert solution.values["gate"] == pytest.approx(value)
    assert solution.q["gate"]["draw"] == pytest.approx(drawn)


@pytest.mark.parametrize(("back", "sign"), [("cost 2", -1), ("cost 0.5", 1)])
def test_a_cycle_counts_however_rarely_it_is_entered(back, sign):
    solution = solved(f"""
a -wait-> a prob 1
a -wait-> b prob 1e-20
b -go-> c reward 1
c -go-> a {back}
""")
    assert solution.values["a"] == sign * math.inf


def test_tiny_chances_multiply_without_vanishing():
    solution = solved("""
terminal home
a -dash-> home prob 1
a -dash-> b prob 1e-200
a -walk-> home cost 7
b -dash-> home prob 1
b -dash-> pit prob 1e-200
pit -climb-> pit cost 1
""")
    assert solution.q["a"] == {"dash": -math.inf, "walk": -7}


@pytest.mark.parametrize("exit_chance", [1e-6, 1e-9, 1e-12])
def test_a_rare_exit_from_a_cycle_keeps_its_digits(exit_chance):
    solution = solved(f"""
terminal out
a -go-> b cost 1
b -go-> a prob 1 - {exit_chance} cost 1
b -go-> out prob {exit_chance} cost 1
""")
    assert abs(solution.values["a"] + 2 / exit_chance) <= solution.error_bound < 1e-13 / exit_chance


def test_a_saving_too_small_to_see_in_one_step_is_found():
    solution = solved("""
terminal out
a -dear-> b cost 1 + 1e-10
a -cheap-> b cost 1
b -go-> a prob 1 - 1e-6
b -go-> out prob 1e-6
""")
    assert (solution.policy["a"], solution.ties["a"]) == ("cheap", [])


def test_waiting_for_the_rarest_prize_is_worth_it_if_it_is_free():
    solution = solved("""
terminal jackpot reward 5
terminal home reward 1
a -quit-> home
a -wait-> b
b -wait-> a prob 1
b -wait-> jackpot prob 1e-20
""")
    assert (solution.values["a"], solution.policy["a"]) == (pytest.approx(5), "wait")


def test_a_tiny_cost_is_not_lost_beside_large_rewards():
    text = "discount 1\na -go-> b reward 1e6\nb -go-> a cost 1e6\nb -stay-> b cost 1e-11"
    solution = mdpspec.solve(mdpspec.loads(text), method="exact")
    assert (solution.values["b"], solution.policy["b"]) == (pytest.approx(-5e5), "go")


WALK = """
var cell in 0..{length}
terminal when cell == {length} reward 1
action dawdle: cell' ~ {{cell + 1: 0.1, max(cell - 1, 0): 0.9}}
action walk: cell' ~ {{cell + 1: 0.9, max(cell - 1, 0): 0.1}}
"""


@pytest.mark.parametrize("length", [60, 2000])
def test_a_tie_that_would_take_for_ever_is_passed_over(length):
    solution = solved(WALK.format(length=length))
    assert solution.state_values == pytest.approx(1)
    assert solution.policy(cell=length // 2) == "walk"


def test_rewards_for_progress_add_up_however_long_a_policy_may_dawdle():
    solution = solved(WALK.format(length=60) + "each step: reward 0.1 * (cell' - cell)")
    assert solution.values["cell=10"] == pytest.approx(6)


def test_a_plateau_between_two_tolls_is_proved():
    solution = solved(WALK.format(length=60) + "each step: cost 1 if cell in {2, 58} else 0")
    # Each visit to the last toll is followed by another after one step back, now or next.
    assert solution.values["cell=30"] == pytest.approx(1 - 1 / (1 - 0.1 - 0.9 * 0.1))


def test_a_long_fair_game_with_a_free_pause():
    solution = solved("""
var cash in 0..20_000
terminal when cash == 0
terminal when cash == 20_000 reward 1
action pause: pass
action bet: cash' ~ {cash - 1: 0.5, cash + 1: 0.5}
""")
    assert solution.values["cash=5000"] == pytest.approx(0.25, abs=1e-9)
    assert solution.policy(cash=5000) == "bet"


GRID = """
var x in 0..79
var y in 0..79
terminal when x == 0 and y == 0
action move(way in 0..3):
    turn ~ {{0: 0.8, 1: 0.1, 3: 0.1}}
    x' = clamp(x + [0, 1, 0, -1][(way + turn) % 4], 0, 79)
    y' = clamp(y + [1, 0, -1, 0][(way + turn) % 4], 0, 79)
    reward {reward}
"""


def test_rewards_for_coming_closer_add_up_to_the_distance():
    solution = solved(GRID.format(reward="0.1 * (x + y - x' - y')"))
    assert solution.values["x=70, y=41"] == pytest.approx(11.1, abs=1e-8)


def test_a_bonus_on_a_large_grid_is_endless_only_if_it_pays_for_the_way_back():
    reward = "{} if x == 40 and y == 40 else -1"
    assert math.isfinite(solved(GRID.format(reward=reward.format(1))).values["x=70, y=41"])
    assert solved(GRID.format(reward=reward.format(9))).values["x=70, y=41"] == math.inf


@pytest.mark.parametrize("header", ["discount 1", "maximize average reward"])
def test_a_tiny_model_loads_neither_numba_nor_scipy(header):
    text = f"{header}\n{LOTTERY.format(chance=0.3)}"
    script = (
        f"import sys, mdpspec; mdpspec.solve(mdpspec.loads({text!r}), method='exact');"
        "print({'numba', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
