import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import mdpspec
from tests.build.comparison import assert_agrees, assert_well_formed

WORKLOADS = Path(__file__).parents[2] / "benchmarks" / "workloads"


def build(text, **options):
    return mdpspec.loads("discount 0.5\n" + text, **options)


def value_of(expression, header="", **options):
    return build(f"{header}\naction a: reward {expression}", **options).expected_rewards[0]


def masses_of(distribution):
    text = f"var x in -1..10**7 = -1\nterminal when x >= 0\naction a: x' ~ {distribution}"
    model = build(text)
    counts = model.states.positions[0][model.outcome_targets].astype(int) - 1
    return counts, model.outcome_probabilities


@pytest.mark.parametrize(
    ("name", "most", "written", "reordered"),
    [
        ("inventory", 200_000, "stock + n - sold", "stock - sold + n"),
        (
            "inventory",
            200_000,
            "8 * sold - 0.1 * stock' - 2 * n",
            "-2 * n - stock' / 10 + sold * 8",
        ),
        ("rental", 100_000, "first' + back_first", "back_first + first'"),
        ("network", 1_500_000, "(i + 1)", "(1 + i)"),
    ],
)
def test_chance_nodes_are_shared_however_sums_are_written(name, most, written, reordered):
    text = (WORKLOADS / f"{name}.mdp").read_text()
    assert written in text
    model = mdpspec.loads(text.replace(written, reordered))
    assert model.stored_outcomes == mdpspec.loads(text).stored_outcomes <= most
    assert_well_formed(model)


@pytest.mark.parametrize(
    ("name", "params"),
    [("grid", {"size": 90}), ("tandem", {"room": 80}), ("chain", {"length": 20000})],
)
def test_nodes_that_are_not_shared_give_a_flat_model(name, params):
    model = mdpspec.load(WORKLOADS / f"{name}.mdp", params=params)
    assert model.is_flat
    assert not len(model.outcome_rewards)
    assert_well_formed(model)


@pytest.mark.parametrize(
    ("name", "written", "smaller"),
    [("grid", "= 300", "= 20"), ("network", "= 12", "= 5"), ("chain", "1_000_000", "300")],
)
def test_workloads_of_many_batches_agree_with_the_interpreter(name, written, smaller):
    assert assert_agrees((WORKLOADS / f"{name}.mdp").read_text().replace(written, smaller))


def test_actions_that_end_alike_share_their_nodes():
    model = build(
        "var x in 0..9\naction stay: pass\naction back: x' = max(x - 1, 0)\n"
        "each step:\n  d ~ uniform(0..2)\n  x' = (x' * d) % 10"
    )
    assert model.node_count == 10


def test_states_of_several_words_sort_in_declared_order():
    assert assert_agrees(
        "discount 0.5\nvar a in 0..10**15 = 5\nvar b in -2**53..2**53 = -2**53\n"
        "var up[70] in bool = false\nterminal when a == 0\n"
        "action go(k in {69, 3}):\n  a' = a - 1\n  b' = -b\n  up'[k] ~ bernoulli(0.5)\n"
        "  if a == 2 and up[3]: end"
    )


@pytest.mark.parametrize(
    ("written", "known"),
    [
        ("poisson(0.3)", stats.poisson(0.3)),
        ("poisson(2e5)", stats.poisson(2e5)),
        ("geometric(0.001)", stats.nbinom(1, 0.001)),
        ("negative_binomial(2.5, 0.3)", stats.nbinom(2.5, 0.3)),
        ("negative_binomial(5000, 0.2)", stats.nbinom(5000, 0.2)),
    ],
)
def test_an_unbounded_count_is_cut_where_under_a_trillionth_remains(written, known):
    counts, masses = masses_of(written)
    assert known.sf(counts[-1]) < 1e-12 <= known.sf(counts[-2])
    assert masses[:-1] == pytest.approx(known.pmf(counts[:-1]), rel=1e-7)
    assert masses[-1] == pytest.approx(known.sf(counts[-2]), rel=1e-7)


@pytest.mark.parametrize(("n", "p"), [(0, 0.5), (5, 0), (5, 1), (9, 0.3), (10**6, 0.25)])
def test_binomial_masses(n, p):
    counts, masses = masses_of(f"binomial({n}, {p})")
    assert masses == pytest.approx(stats.binom(n, p).pmf(counts), rel=1e-9)
    assert masses.sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(
    "draw", ["{1: 1000 * rest, 0: 1}", "bernoulli(rest / 2)", "{1: 1 - 0.7 - 0.3 - x, 0: 1}"]
)
def test_what_rounding_leaves_of_a_subtraction_is_no_chance(draw):
    model = build(f"let rest = 1 - 0.7 - 0.3\nvar x in 0..1 = 0\naction a: x' ~ {draw}")
    assert list(model.states) == ["x=0"]


def test_a_tiny_difference_is_still_a_reward():
    assert value_of("3e-18 - 1e-18") == 3e-18 - 1e-18


def test_a_fault_that_is_never_used_is_harmless():
    model = build("var n in 0..1\naction a:\n  let share = 6 / n\n  if n > 0: reward share")
    assert list(model.expected_rewards) == [0, 6]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ('len("abc") + len([[], [1]]) + len(2..1)', 5),
        ("{0.5: 1, 2: 7}[4 / 2]", 7),
        ("sum(v for v in [2, 2, 3]) + max(i for i in 0..9 if i % 4 == 1)", 16),
        ("(1.5 in 1..2) + (2.0 in 1..2) + (true in 0..1)", 2),
        ("-2 ** 2 + 2 ** -1 + discount", -3),
        ("{i: i * i for i in 0..5 if i != 1}[4]", 16),
    ],
)
def test_constant_expressions(expression, value):
    assert value_of(expression) == value


@pytest.mark.parametrize("given", ["[1, other]", [1, 2], np.array([1.0, 2.0]), {1: 2}])
def test_a_parameter_takes_text_or_a_python_value(given):
    assert value_of("p[1]", "param p = [0, 0]\nparam other = 2", params={"p": given}) == 2


@pytest.mark.parametrize("params", [{"q": 1}, {"p": "1 +"}, {"p": float("nan")}, {"p": None}])
def test_a_bad_setting_is_wrong_usage(params):
    with pytest.raises(mdpspec.UsageError):
        value_of("p", "param p = 1", params=params)


def test_a_parameter_may_share_the_name_of_the_horizon():
    model = build("param horizon = 5\nhorizon horizon + 1\naction a: reward horizon")
    assert (model.criterion.horizon, model.choice_rewards[0]) == (6, 5)


def test_final_values_count_only_with_a_horizon():
    text = "var x in 0..2\nterminal when x == 2 cost 7\nfinal reward 3 * x\naction a: pass"
    assert list(build(text, horizon=4).final_values) == [0, 3, -7]
    assert list(build(text).final_values) == [0, 0, -7]


def test_a_condition_prunes_start_values_as_soon_as_it_can():
    model = build("var up[60] in bool\nstart when not any(up)\naction a: pass")
    assert model.state_count == 1


def test_a_variable_with_a_start_value_is_compared_with_its_whole_domain():
    model = build("var sky in {sun, fog} = sun\nstart when sky != fog\naction a: pass")
    assert list(model.states) == ["sky=sun"]


def test_a_named_policy_survives_pickling():
    model = build(
        "var x in 0..3\naction go(n in 0..3 - x, w in {west, east}): x' = x + n\naction quit: end\n"
        "policy p:\n  go(2 - x, east) when x < 2\n  quit"
    )
    *choices, last = pickle.loads(pickle.dumps(model)).policies["p"]()
    assert [*map(model.action_name, choices)] == ["go(2, east)", "go(1, east)", "quit", "quit"]
    assert last == -1
    assert model.action_names[:2] == ["go(0, west)", "go(0, east)"]


DOUBLING = {
    "lets": "let a0 = x + 0.5\n" + "".join(f"let a{k + 1} = a{k} + a{k}\n" for k in range(60)),
    "functions": "let f0(v) = v + 0.5\nlet a60 = f60(x)\n"
    + "".join(f"let f{k + 1}(v) = f{k}(v) + f{k}(v)\n" for k in range(60)),
    "lists": "let b0 = (x + 0.5) * 2**60\nlet a60 = b60" + "[x]" * 60 + "\n"
    + "".join(f"let b{k + 1} = [b{k}, b{k}]\n" for k in range(60)),
}  # fmt: skip


@pytest.mark.parametrize("name", DOUBLING)
def test_sixty_doublings_are_built(name):
    model = build(f"var x in 0..1\n{DOUBLING[name]}action a: reward a60")
    assert list(model.choice_rewards) == [2**59, 3 * 2**59]


def test_long_chains_need_no_deep_stack():
    lets = "".join(f"let a{k + 1} = a{k} + 0.5\n" for k in range(3000))
    body = "  for i in 1..1100:\n    c ~ bernoulli(0.5)\n    reward c + a3000"
    model = build(f"var x in 0..1\nlet a0 = x\n{lets}action a:\n{body}")
    assert model.expected_rewards == pytest.approx([1100 * 1500.5, 1100 * 1501.5])


@pytest.mark.parametrize(
    ("text", "limits", "limit", "cause"),
    [
        ("var up[60] in bool\naction a: pass", {}, "states", "`up`"),
        ("var up[10**9] in bool\naction a: pass", {}, "unrolled", "1,000,000,000"),
        ("action a(n in 0..10**12): pass", {}, "choices", "1000000000001"),
        ("action a(n in 0..10**5, m in 0..10**5): pass", {}, "choices", "`a`"),
        ("action a:\n  for i in 0..10**9: pass", {}, "unrolled", "1,000,000,001"),
        ("action a:\n  n ~ poisson(1e15)\n  reward n", {}, "outcomes", "distribution"),
        ("action a:\n  n ~ geometric(1e-300)\n  reward n", {}, "outcomes", "distribution"),
        ("var x in 0..10**12 = 0\naction a: x' = x + 1", {"states": 500}, "states", "`x`"),
        ("var x in 0..99\naction a(n in 0..x): pass", {"choices": 500}, "choices", "`a`"),
        ("var x in 0..99\naction a: x' ~ uniform(0..x)", {"outcomes": 500}, "outcomes", "draw"),
        (
            "let f0(v) = v + 1\naction a: reward f60(0)\n"
            + "".join(f"let f{k + 1}(v) = f{k}(f{k}(v))\n" for k in range(60)),
            {"unrolled": 20_000}, "unrolled", "functions",
        ),
    ],
)  # fmt: skip
def test_a_refusal_names_the_limit_and_the_cause(text, limits, limit, cause):
    with pytest.raises(mdpspec.SpecError) as caught:
        build(text, limits=mdpspec.Limits(**limits))
    (found,) = caught.value.diagnostics
    assert f"`{limit}`" in found.message
    assert cause in found.message
    assert found.span


def test_a_small_spec_is_built_without_numba():
    code = (
        "import sys, mdpspec\n"
        "mdpspec.loads('discount 0.5\\nvar x in 0..3\\naction a: x\\' ~ binomial(3, x / 3)')\n"
        "assert not {'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("table", ["moves", "[moves, {0: 1}][x]"])
def test_equal_values_add_up_in_a_named_distribution(table):
    moves = "let moves = {max(x - 1, 0): 0.3, x: 0.2, x + 1: 0.1, min(x + 2, 1): 0.4}"
    text = f"var x in 0..1 = 0\nterminal when x == 1\n{moves}\naction a:\n x' ~ {table}\n reward x'"
    assert build(text).expected_rewards == pytest.approx([0.5])


@pytest.mark.parametrize("draw", ["bool ~ bernoulli(0.5)", "1..2 ~ uniform(1..2)"])
def test_too_many_drawn_start_states_are_refused_without_a_search(draw):
    (found,) = mdpspec.check(f"horizon 1\nvar up[60] in {draw}\naction a: pass", explore=False)
    assert "about 10**18 start states, since `up` is drawn" in found.message


@pytest.mark.parametrize("draw", ["bernoulli(1)", "{0: 0.5, 0: 0.5}", "uniform(0..n)"])
def test_a_draw_with_one_value_adds_no_start_states(draw):
    text = f"var n in 0..1 = 0\nvar up[30] in 0..1 ~ {draw}\naction a: pass"
    assert build(text).state_count == 1
