import math

import pytest

import mdpspec

BET = """
discount 0.5
terminal won reward 8
terminal lost
here -bet-> won prob 0.25 reward 4
here -bet-> lost prob 0.75
here -leave-> lost reward 1.5
"""
PLACES = """
discount 0.5
var x in -1..1
var sky in {sun, "light rain"}
var up[2] in bool
action wait:
    pass
"""


def explained(text, state, **criterion):
    return mdpspec.explain(mdpspec.solve(mdpspec.loads(text, **criterion), "exact"), state)


@pytest.mark.parametrize("sign", [1, -1])
def test_q_splits_into_now_and_later(sign):
    found = explained(BET if sign == 1 else BET + "minimize cost", "here")
    bet, leave = found.actions
    assert (bet.q, bet.now, bet.later) == pytest.approx((2 * sign, sign, sign))
    assert (found.action, found.margin, leave.regret) == ("bet", 0.5, 0.5)
    assert [(each.state, each.probability, each.reward, each.value) for each in bet.outcomes] == [
        ("lost", 0.75, 0, 0),
        ("won", 0.25, 4 * sign, 8 * sign),
    ]


def test_a_tie_and_an_end_are_called_so():
    assert "ties with" in explained(BET.replace("1.5", "2"), "here").verdict
    assert explained(BET, "won").actions == ()


def test_under_the_average_the_margin_is_in_bias_unless_the_average_falls():
    text = "a -slow-> b\na -fast-> b reward 3\na -quit-> c\nb -x-> b reward 1\nc -x-> c"
    found = explained(text, "a", average=True)
    regrets = {option.action: option.regret for option in found.actions}
    assert regrets == {"fast": 0, "slow": pytest.approx(3), "quit": math.inf}


@pytest.mark.parametrize(
    "typed",
    [
        "x=-1, sky=light rain, up=[true, false]",
        ' up = [True,False],x = -1 ,sky="light rain" ',
        "sky=light rain x=-1.0 up=[true false]",
    ],
)
def test_a_state_may_be_typed_loosely(typed):
    assert explained(PLACES, typed).state == "x=-1, sky=light rain, up=[true, false]"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("x=0", "each of: x, sky, up"),
        ("x=0 skye=sun up=[true,true]", "Did you mean `sky`"),
        ("x=5 sky=sun up=[true,true]", "no state `x=5, sky=sun"),
        ("nowhere", "named like `x=-1"),
    ],
)
def test_an_unknown_state_is_told_why(typed, message):
    with pytest.raises(mdpspec.MdpspecError, match=message):
        explained(PLACES, typed)
