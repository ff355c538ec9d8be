"""Long-run averages that are known in closed form."""

import pytest

import mdpspec


def solved(text, method="exact"):
    solution = mdpspec.solve(mdpspec.loads(f"maximize average reward\n{text}"), method=method)
    assert solution.optimal
    assert solution.error_bound <= solution.tolerance
    return solution


@pytest.mark.parametrize("method", ["exact", "policy-iteration", "value-iteration"])
def test_a_best_cycle_of_period_two(method):
    text = "shore -fish-> shore reward 2\nshore -row-> reef\nreef -row-> shore reward 5"
    solution = solved(text, method)
    assert dict(solution.values) == pytest.approx({"shore": 2.5, "reef": 2.5})
    assert dict(solution.bias) == pytest.approx({"shore": -1.25, "reef": 1.25})
    # Fishing once leaves the average as it is, but fishing always does not.
    assert (solution.q["shore"]["fish"], solution.ties["shore"]) == (2.5, [])


def test_the_average_differs_by_state_and_ignores_prizes():
    solution = solved("""
terminal ruin reward 1e6
fork -dither-> fork reward 1.5
fork -settle-> farm reward 1000
fork -venture-> mine prob 0.5
fork -venture-> ruin prob 0.5
farm -work-> farm reward 1
mine -work-> mine reward 4
""")
    assert dict(solution.values) == pytest.approx({"ruin": 0, "fork": 2, "farm": 1, "mine": 4})
    assert solution.q["fork"] == pytest.approx({"dither": 2, "settle": 1, "venture": 2})
    assert solution.policy["fork"] == "venture"


def test_the_least_risk_of_ruin_is_not_run_again_and_again():
    solution = solved("""
terminal ruin
a -bold-> b prob 1 reward 100
a -bold-> ruin prob 1e-20
a -safe-> b reward 2
b -back-> a
""")
    assert (solution.values["a"], solution.policy["a"]) == (1, "safe")


@pytest.mark.parametrize("room", [100, 50_000])
@pytest.mark.parametrize("queue", ["place", "room - place"])
def test_a_queue_at_either_end_of_the_states(room, queue):
    up, down = (0.3, 0.5) if queue == "place" else (0.5, 0.3)
    solution = solved(f"""
param room = {room}
var place in 0..room
action serve:
    cost {queue}
    place' ~ {{min(place + 1, room): {up}, max(place - 1, 0): {down}, place: 0.2}}
""")
    assert solution.start_value == pytest.approx(-0.6 / (1 - 0.6), abs=1e-7)


@pytest.mark.parametrize("length", [200, 3000])
def test_the_best_of_two_traps_is_found_across_a_long_drift(length):
    solution = solved(f"""
var cell in 0..{length}
action head(way in {{-1, 1}}):
    reward 1 if cell == 0 else 1.5 if cell == {length} else -1
    step ~ {{way: 0.9, -way: 0.1}}
    cell' = clamp(cell + step, 0, {length})
""")
    assert solution.start_value == pytest.approx(1.5 * 8 / 9 - 1 / 9)
    assert solution.policy(cell=0) == "head(1)"


def test_two_queues_in_a_row_have_their_product_form():
    solution = solved("""
var front in 0..89
var back in 0..89
action run:
    cost front + 2 * back
    event ~ {0: 0.2, 1: 0.4, 2: 0.4}
    if event == 0:
        front' = min(front + 1, 89)
    elif event == 1 and front > 0 and back < 89:
        front' = front - 1
        back' = back + 1
    elif event == 2:
        back' = max(back - 1, 0)
""")
    assert solution.start_value == pytest.approx(-3, abs=1e-8)
