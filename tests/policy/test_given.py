import numpy as np
import pytest

import mdpspec

SHOP = """
discount 0.5
var stock in 0..2
var open in bool
action order(n in 0..2 - stock, fast in bool):
    reward n + fast
"""
LAMP = "discount 0.5\non -keep-> on reward 1\non -flip-> off\noff -keep-> off\noff -flip-> on"


@pytest.mark.parametrize(
    "policy",
    [
        lambda stock: f"order({2 - stock}, false)",
        lambda open, stock: ("order", np.int64(2 - stock), False),
        lambda **state: f"order({2 - state['stock']},false)",
        lambda name: f"order({2 - int(name[6])}, false)",
        {f"open = {o} stock={s}": ("order", 2 - s, False) for s in range(3) for o in (True, False)},
    ],
)
def test_every_way_to_say_fill_up(policy):
    values = mdpspec.evaluate(mdpspec.loads(SHOP), policy).values
    assert [values(stock=stock, open=True) for stock in range(3)] == pytest.approx([4, 2, 0])


def test_a_dict_may_give_probabilities():
    policy = {"on": {"keep": 0.5, "flip": 0.5}, "off": "keep"}
    found = mdpspec.evaluate(mdpspec.loads(LAMP), policy)
    assert found.values["on"] == pytest.approx(0.5 / (1 - 0.25))
    assert dict(found.policy) == {"on": None, "off": "keep"}


def test_a_function_may_read_the_steps_left():
    def last_minute(state, steps_left):
        return "flip" if state == "off" and steps_left == 2 else "keep"

    found = mdpspec.evaluate(mdpspec.loads(LAMP, discount=1, horizon=4), last_minute)
    assert dict(found.values) == {"on": 4, "off": 1}


@pytest.mark.parametrize("extension", ["json", "csv", "npz"])
@pytest.mark.parametrize(("saved", "used"), [(None, None), (6, 6), (6, 2)])
def test_a_saved_policy_is_optimal_again(tmp_path, extension, saved, used):
    text = "discount 0.9\na -cash-> a reward 1\na -grow-> b\nb -cash-> a reward 3"
    path = tmp_path / f"policy.{extension}"
    mdpspec.solve(mdpspec.loads(text, horizon=saved), "exact").save(path)
    assert mdpspec.evaluate(mdpspec.loads(text, horizon=used), path).optimal


def test_a_schedule_that_is_too_short_is_refused():
    short = mdpspec.solve(mdpspec.loads(LAMP, horizon=2), "exact")
    with pytest.raises(mdpspec.MdpspecError, match="plans for 2 steps, but the horizon is 3"):
        mdpspec.evaluate(mdpspec.loads(LAMP, horizon=3), short)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"on": "keep"}, "gives no action in `off`"),
        ({"on": "keep", "of": "keep"}, "Did you mean `off`"),
        (lambda state: "smash", "`smash`, which is not offered, in `on`.*`keep`, `flip`"),
        ({"on": {"keep": 0.5}, "off": "keep"}, "add up to 0.5"),
        ({"on": {"keep": -1, "flip": 2}, "off": "keep"}, "probability -1"),
        (lambda x, y: "keep", "takes the state's name"),
        (lambda state, steps_left: "keep", "no horizon"),
        ("randon", "Did you mean `random`"),
        ("missing.json", "Cannot read"),
        (3, "not int"),
    ],
)
def test_a_faulty_policy_is_told_why(policy, message):
    with pytest.raises(mdpspec.MdpspecError, match=message):
        mdpspec.evaluate(mdpspec.loads(LAMP), policy)
