import random

import pytest

import mdpspec
from mdpspec.policy.rules import covering
from mdpspec.solvers import short_rules

INVENTORY = """
discount 0.98
var stock in 0..30 = 0
action order(n in 0..30 - stock):
    cost 2 * n + (20 if n > 0 else 0)
    demand ~ poisson(5)
    let sold = min(stock + n, demand)
    stock' = stock + n - sold
    reward 8 * sold - 0.5 * stock'
"""

VARIABLES = {
    "var x in -2..3": ["x", "(x > 0)", "x % 2"],
    "var y in {5, 0, 2}": ["y", "(y == 2)"],
    "var z in {0.5, 1.5}": ["floor(z)"],
    "var on in bool": ["on"],
    'var sky in {sun, "in", "light rain"}': ["(sky == sun)", '(sky == "in")'],
    "var up[2] in bool": ["sum(up)", "up[1]"],
}
ACTIONS = {
    "wait": "0",
    "pick(n in 0..3)": "n",
    "push(n in -1..x + 2) when x < 3": "n",
    "wear(coat in {sun, wool}, hat in bool)": "hat + 2 * (coat == sun)",
    "turn(by in {0.5, 1.5}) when x != 0": "floor(by)",
}
CRITERIA = ["discount 0.9", "discount 1", "maximize average reward", "minimize cost\ndiscount 0.5"]


def rules_of(text, max_rules=None):
    return mdpspec.find_rules(mdpspec.solve(mdpspec.loads(text), "exact"), max_rules)


def pasted(text, rules):
    return mdpspec.evaluate(mdpspec.loads(f"{text}\n{rules.text}"), "optimal")


def random_spec(seed, criterion):
    """Few distinct rewards and free loops, so that ties abound."""
    rng = random.Random(seed)
    first, *others = VARIABLES
    declared = [first, *rng.sample(others, 2)]
    terms = [term for variable in declared for term in VARIABLES[variable]]
    lines = [criterion, *declared, "terminal when x == 3 reward 2"]
    for action in ["wait", *rng.sample(list(ACTIONS)[1:], 2)]:
        code = ACTIONS[action]
        lines += [
            f"action {action}:",
            f"    cost ({code} + {rng.choice(terms)} + {rng.choice(terms)}) % 3 == 0",
            f"    move ~ {{({code} + {rng.choice(terms)}) % 3 - 1: 0.75, 0: 0.25}}",
            "    x' = clamp(x + move, -2, 3)",
        ]
    return "\n".join(lines)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_pasted_rules_earn_the_optimum(criterion):
    for seed in range(6):
        text = random_spec(f"{criterion}{seed}", criterion)
        rules = rules_of(text)
        assert (rules.optimal, rules.loss) == (True, 0)
        assert pasted(text, rules).optimal, rules.text


@pytest.mark.parametrize("criterion", [*CRITERIA[:3], "horizon 4"])
def test_short_rules_lose_what_they_say(criterion):
    for count in (1, 2, 3):
        text = random_spec(f"{criterion}{count}", criterion)
        rules = rules_of(text, count)
        again = pasted(text, rules)
        assert len(rules.lines) <= count
        assert rules.loss == pytest.approx(max(again.losses.values()), abs=1e-6)
        assert rules.optimal == again.optimal == ("not optimal" not in rules.text)


def test_an_inventory_policy_is_two_lines():
    policy = mdpspec.solve(mdpspec.loads(INVENTORY), "exact").policy
    reorder = max(stock for stock in range(31) if policy(stock=stock) != "order(0)")
    level = int(policy(stock=0)[6:-1])
    wanted = f"order({level} - stock) when stock <= {reorder}", "order(0)"
    assert rules_of(INVENTORY).lines == rules_of(INVENTORY, 2).lines == wanted


def test_optimal_rules_are_none_rather_than_lossy():
    solution = mdpspec.solve(mdpspec.loads(INVENTORY), "exact")
    assert short_rules.optimal_rules(solution, 1) is None
    assert len(short_rules.optimal_rules(solution, 5).lines) == 2


def test_ties_give_the_gambler_bold_play():
    text = """
discount 1
var cash in 0..100
terminal when cash == 100 reward 1
terminal when cash == 0
action stake(n in 0..min(cash, 100 - cash)):
    cash' ~ {cash + n: 0.4, cash - n: 0.6}
"""
    assert rules_of(text).lines == ("stake(cash) when cash <= 50", "stake(100 - cash)")


def test_a_tie_that_never_arrives_is_not_taken():
    text = """
discount 1
var cell in 0..9
terminal when cell == 9 reward 1
action wait: pass
action even when cell % 2 == 0: cell' = cell + 1
action odd when cell % 2 == 1: cell' = cell + 1
"""
    assert pasted(text, rules_of(text)).values(cell=0) == pytest.approx(1)


def test_an_argument_may_be_a_symbol_of_the_state():
    text = """
discount 0.5
var sky in {sun, rain, snow}
action dress(like in {sun, rain, snow}): reward like == sky
"""
    assert rules_of(text).lines == ("dress(sky)",)


def test_variables_are_compared_with_each_other():
    text = """
discount 0.5
var a in 0..20
var b in 0..20
action left: reward a
action right: reward b + 0.5
"""
    assert set(rules_of(text).lines) in (
        {"left when a > b", "right"},
        {"right when a <= b", "left"},
    )


def test_a_symbol_that_a_name_hides_stays_quoted():
    text = """
discount 0.5
param rain = 1
var sky in {"rain", "sun"}
action hide: reward rain * (sky == "rain")
action walk: reward 0.5
"""
    assert pasted(text, rules_of(text)).optimal


def test_edges_get_a_line_a_state():
    text = 'discount 0.5\nterminal z\n"new york" -"go west"-> z reward 1\n7 -> z\n7 -> "new york"'
    rules = rules_of(text, 1)
    assert rules.lines == ('"new york": "go west"', '7: "new york"')
    assert "a line for each state" in rules.remark
    assert pasted(text, rules).optimal


def test_a_policy_that_needs_the_clock_says_so():
    text = """
horizon 3
var ripe in bool = false
action sell:
    reward 5 if ripe else 2
    ripe' = false
action grow: ripe' = true
"""
    rules = rules_of(text)
    assert rules.start_loss == pytest.approx(7 - 6)
    assert "steps left" in rules.remark


@pytest.mark.parametrize("effort", [1, 500_000])
def test_states_beyond_the_effort_are_listed(monkeypatch, effort):
    monkeypatch.setattr(covering, "EFFORT", effort)
    for seed in range(3):
        text = random_spec(seed, "discount 0.9")
        assert pasted(text, rules_of(text)).optimal


def test_a_block_beyond_all_use_gives_way_to_a_short_one(monkeypatch):
    monkeypatch.setattr(short_rules, "MOST_LINES", 1)
    monkeypatch.setattr(short_rules, "LINES_INSTEAD", 1)
    rules = rules_of(INVENTORY)
    assert (len(rules.lines), rules.optimal) == (1, False)
    assert "No exact block" in rules.remark


def test_too_few_lines_for_any_policy_is_an_error():
    text = "discount 0.5\nvar on in bool\naction a when on: pass\naction b when not on: pass"
    with pytest.raises(mdpspec.MdpspecError, match="Allow more rules"):
        rules_of(text, 1)


def test_rules_that_tie_in_each_infinite_state_must_also_earn_the_start_value():
    """Alone, either action gains 0 a step on average; each where it is better gains 1."""
    text = "discount 1\nvar x in 0..1\naction a: reward 2 * x - 1\naction b: reward 6 * x - 3"
    solution = mdpspec.solve(mdpspec.loads(text), "exact")
    assert mdpspec.find_rules(solution).evaluation.start_value == float("inf")
    assert not mdpspec.find_rules(solution, max_rules=1).optimal
