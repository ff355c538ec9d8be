import pickle

import pytest

import mdpspec

MISTAKES = [
    ("states harbour\nharbour -> harbuor", [(3, "unknown-state", "Did you mean `harbour`?")]),
    ("actions sail\na -sial-> a", [(3, "unknown-action", "Did you mean `sail`?")]),
    ("harbour -> harbuor", [(2, "dead-end", "Did you mean `harbour`?")]),
    ("states a, a\na -> a", [(2, "duplicate-name", "twice")]),
    ("terminal a\na -> a", [(3, "terminal-acts", "`a` is terminal")]),
    ("terminal a\nterminal a reward 1", [(3, "duplicate-name", "different values")]),
    ("a -go-> a prob 30", [(2, "probability-range", "30% is 0.3")]),
    ("a -go-> a prob 0.99998", [(2, "probability-total", "0.99998")]),
    ("a -go-> a\n* -go-> a", [(2, "probability-total", "add up to 2")]),
    ("start a prob 0.5\na -> a", [(2, "start-total", "0.5")]),
    ("start a prob 1\nstart b\na, b -> a", [(3, "start-mixed", "no `prob`")]),
    ("start a prob 1.5\nstart a prob -0.5\na -> a", [(3, "probability-range", "-0.5")]),
    ("a -go-> a\npolicy p:\n    a: og", [(4, "unknown-action", "`og`")]),
    (
        "a -go-> a prob p\na -go-> a prob 0.5\nb -go-> a prob 0.5",
        [(2, "unknown-name", "`p`"), (4, "probability-total", "`go` in `b`")],
    ),
]


@pytest.mark.parametrize(("text", "expected"), MISTAKES)
def test_each_mistake_is_reported_once_where_it_stands(text, expected):
    with pytest.raises(mdpspec.SpecError) as raised:
        mdpspec.loads(f"discount 0.9\n{text}")
    found = raised.value.diagnostics
    assert [(each.span.line, each.code) for each in found] == [each[:2] for each in expected]
    for diagnostic, (*_, words) in zip(found, expected, strict=True):
        assert words in f"{diagnostic.message} {diagnostic.hint}"


def test_a_diagnostic_shows_the_line_and_marks_the_place():
    with pytest.raises(mdpspec.SpecError) as raised:
        mdpspec.loads("discount 0.9\nstates 港, ocean\n港, ocean\t-> ocaen", name="sea.mdp")
    assert str(pickle.loads(pickle.dumps(raised.value))).splitlines() == [
        "sea.mdp:3:13: error: There is no state `ocaen`.",
        "  3 | 港, ocean    -> ocaen",
        "    |                 ^^^^^",
        "  hint: Did you mean `ocean`?",
    ]


def test_a_star_skips_terminal_states_and_adds_to_other_edges():
    model = mdpspec.loads(
        "discount 0.5\n* -go-> out prob 0.5 reward 2\na -go-> a prob 0.5\nterminal out cost 4"
    )
    assert list(model.states) == ["out", "a"]
    # v = 0.5 * (2 + 0.5 * -4) + 0.5 * 0.5 * v
    assert dict(mdpspec.solve(model).values) == pytest.approx({"out": -4, "a": 0})


def test_start_lines_weigh_the_start_value():
    text = "discount 0\nstart a prob 0.75\nstart b prob 0.25\na -> a reward 4\nb -> a reward 8"
    assert mdpspec.solve(mdpspec.loads(text)).start_value == pytest.approx(5)


def test_a_total_short_by_just_the_allowance_is_rescaled():
    model = mdpspec.loads("discount 0.5\na -> a prob 0.99999 reward 1")
    assert mdpspec.solve(model).values["a"] == pytest.approx(2, abs=1e-9)


def test_an_action_that_no_state_offers_is_a_warning():
    [warning] = mdpspec.loads("discount 0.5\nactions go, rest\na -go-> a").warnings
    assert (warning.severity, warning.message) == ("warning", "No state offers `rest`.")


@pytest.mark.parametrize(
    ("lines", "words"), [("a: go", "no action for `b`"), ("a: go\n    b: go", "`b` does not offer")]
)
def test_a_faulty_policy_fails_only_when_it_is_used(lines, words):
    model = mdpspec.loads(f"discount 0.5\na -go-> b\nb -back-> a\npolicy p:\n    {lines}")
    with pytest.raises(mdpspec.SpecError, match=words):
        mdpspec.evaluate(pickle.loads(pickle.dumps(model)), "p")
