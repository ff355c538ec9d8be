import csv
import json
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

import mdpspec
from mdpspec import executors, progress
from mdpspec.sweeps import point
from mdpspec.sweeps.grid import Grid

# Selling is worth `price`, and keeping `rent / (1 - discount)`.
HOUSE = """
discount 0.5
param price = 5
param rent = 1
terminal sold
house -sell-> sold reward price
house -keep-> house reward rent / (rent != 99)
policy landlord:
    house: keep
"""


@pytest.fixture
def house(tmp_path):
    (tmp_path / "house.mdp").write_text(HOUSE)
    return tmp_path / "house.mdp"


def test_each_point_has_its_closed_form_value_and_loss(house):
    vary = {"rent": "1:4:1", "discount": [0.5, 0.75]}
    points = mdpspec.sweep(house, vary, policy="landlord").points
    kept = [rent / (1 - discount) for discount in (0.5, 0.75) for rent in (1, 2, 3, 4)]
    assert [each.start_value for each in points] == pytest.approx([max(5, one) for one in kept])
    assert [each.loss for each in points] == pytest.approx([max(5 - one, 0) for one in kept])
    assert [each.params for each in points if each.policy_changed] == [
        {"rent": 3, "discount": 0.5},
        {"rent": 2, "discount": 0.75},
    ]
    assert [each.rules for each in points[1:3]] == ["house: sell", "house: keep"]


def test_a_point_starts_from_its_neighbours_answer(house, monkeypatch):
    guesses, optimize = [], point.optimize

    def watched(model, method, tolerance, guess):
        guesses.append(guess and guess.state_values.max())
        return optimize(model, method, tolerance, guess)

    monkeypatch.setattr(point, "optimize", watched)
    mdpspec.sweep(house, {"price": [7, 8]})
    assert guesses == [None, pytest.approx(7)]


def test_a_failed_point_is_a_row_and_the_rest_go_on(mdpspec_command, house, tmp_path):
    outputs = ["-o", "table.csv", "-o", "plot.svg"]
    done = mdpspec_command("sweep", house, "--vary", "rent=1,99,4", "--json", *outputs)
    cheap, failed, dear = json.loads(done.stdout)["points"]
    assert done.returncode == 1
    assert (cheap["start_value"], dear["start_value"]) == pytest.approx((5, 8))
    assert failed["error"].startswith("Line 7:")
    assert dear["policy_changed"]
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert [bool(row["error"]) for row in rows] == [False, True, False]
    assert "rent" in (tmp_path / "plot.svg").read_text()


def interrupt_after_three(house):
    def press_ctrl_c(news):
        if news.startswith("Sweeping: 3 of"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.listening(press_ctrl_c):
        mdpspec.sweep(house, {"price": range(10)})


def test_an_interrupted_sweep_resumes_once(house):
    interrupt_after_three(house)
    resumed, fresh = (mdpspec.sweep(house, {"price": range(10)}) for _ in range(2))
    assert (resumed.resumed, fresh.resumed) == (3, 0)
    assert [each.start_value for each in resumed.points] == pytest.approx([2, 2, *range(2, 10)])


def test_a_changed_spec_is_not_resumed_from(house):
    interrupt_after_three(house)
    house.write_text(HOUSE.replace("rent = 1", "rent = 9"))
    result = mdpspec.sweep(house, {"price": range(10)})
    assert [each.start_value for each in result.points] == pytest.approx([18] * 10)


def test_threads_and_worker_processes_give_the_same_points(house, monkeypatch):
    vary = {"rent": "0.5:4:0.5", "discount": "0.3,0.9"}
    alone = mdpspec.sweep(house, vary)
    with ThreadPoolExecutor(3) as threads:
        assert mdpspec.sweep(house, vary, executor=threads) == alone
    monkeypatch.setenv("MDPSPEC_THREADS", "2")
    monkeypatch.setattr(executors, "SAMPLE_SECONDS", 0)
    monkeypatch.setattr(executors, "WORKER_START_SECONDS", 0)
    assert mdpspec.sweep(house, vary) == alone


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.1:0.4:0.1", [0.1, 0.2, 0.3, 0.4]),
        ("5:0:-2", [5, 3, 1]),
        ("1, 2.5,true,1/3", [1, 2.5, True, "1/3"]),
        ('[1, 2],{a: 1, b: 2},"x,y"', ["[1, 2]", "{a: 1, b: 2}", '"x,y"']),
    ],
)
def test_values_are_read_as_typed(text, values):
    assert Grid({"x": text}, mdpspec.Limits()).values["x"] == values


@pytest.mark.parametrize(
    ("vary", "words"),
    [
        ({"rnet": "1"}, "Did you mean `rent`"),
        (["rent"], "maps names"),
        ({"rent": "1:2:0"}, "no range"),
        ({"rent": "1:2"}, "LO:HI:STEP"),
        ({"rent": "1,,2"}, "missing"),
        ({"rent": "0:1e15:1"}, "limit `points`"),
    ],
)
def test_a_sweep_that_makes_no_sense_is_refused_whole(house, vary, words):
    with pytest.raises(mdpspec.MdpspecError, match=words):
        mdpspec.sweep(house, vary)


def test_a_policys_loss_is_against_the_best_and_not_a_learners_estimate(house, monkeypatch):
    solve = point.solve
    monkeypatch.setattr(point, "solve", lambda *request: solve(*request, episodes=1))
    [learned] = mdpspec.sweep(house, {"price": [9]}, method="sarsa", policy="landlord").points
    assert learned.start_value < 8
    assert (learned.policy_value, learned.loss) == pytest.approx((2, 7))


def test_a_truth_value_is_no_discount(house):
    [only] = mdpspec.sweep(house, {"discount": "true"}).points
    assert "must be a number" in only.error


def test_a_fraction_is_varied_and_saved(house, tmp_path):
    mdpspec.sweep(house, {"discount": [Fraction(9, 10)]}).save(tmp_path / "table.json")
    [only] = json.loads((tmp_path / "table.json").read_text())["points"]
    assert (only["params"], only["start_value"]) == ({"discount": "9/10"}, pytest.approx(10))
