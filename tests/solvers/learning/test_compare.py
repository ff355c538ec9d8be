import csv
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import mdpspec
from mdpspec.solvers.learning.compare import Runs

ROBOT = mdpspec.example("robot")


def run(*words, folder):
    command = [Path(sys.executable).with_name("mdpspec"), *map(str, words)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def history(*losses):
    return tuple({"updates": 10 * n, "loss": loss} for n, loss in enumerate(losses, 1))


def test_the_summary_of_runs():
    runs = Runs(range(3), (history(0, 2, 0, 0), history(1, 0, 0, 0), history(0, 3)), (1, 1, 0))
    assert runs.optimal_share == pytest.approx(2 / 3)
    assert runs.updates_to_optimum == 25
    # The losses 0, 0, 3 have mean 1 and standard error 1; Student's t for 2 degrees is 4.303.
    assert runs.loss_interval == pytest.approx((0, 5.303), abs=1e-3)


def test_an_infinite_loss_has_no_interval():
    runs = Runs(range(2), (history(float("inf")), history(1)), (0, 0))
    assert (runs.loss_interval, runs.updates_to_optimum) == (None, None)


def test_each_run_is_that_of_solve_on_any_executor():
    model, methods = mdpspec.load(ROBOT), ["sarsa", "dyna-q"]
    local = mdpspec.compare(model, methods, 3, seed=5, updates=200, planning_steps=2)
    with ThreadPoolExecutor(2) as pool:
        options = {"seed": 5, "updates": 200, "planning_steps": 2, "executor": pool}
        assert mdpspec.compare(model, methods, 3, **options) == local
    assert local["sarsa"].histories[2] == mdpspec.solve(model, "sarsa", 7, updates=200).history


@pytest.mark.parametrize(
    ("arguments", "mentions"),
    [
        ({"methods": ["sarsa", "dynaq"]}, "Did you mean `dyna-q`"),
        ({"methods": "exact"}, "not one of the learners"),
        ({"seeds": 0}, "`seeds` must be"),
        ({"methods": ["sarsa"], "lambda_": 0.5}, "a setting of `q-lambda`"),
    ],
)
def test_a_comparison_that_makes_no_sense_is_refused(arguments, mentions):
    with pytest.raises(mdpspec.UsageError, match=mentions):
        mdpspec.compare(mdpspec.load(ROBOT), **arguments)


def test_the_command_prints_and_writes_the_same_runs(tmp_path):
    words = ["compare", ROBOT, "--method", "q-learning", "--method", "sarsa", "--seeds", 2]
    words += ["--updates", 2000]
    printed = run(*words, "-o", "runs.csv", "-o", "runs.svg", folder=tmp_path).stdout
    document = json.loads(run(*words, "--json", folder=tmp_path).stdout)
    assert "q-learning  2 of 2" in printed
    assert [each["method"] for each in document["methods"]] == ["q-learning", "sarsa"]
    with open(tmp_path / "runs.csv", newline="") as file:
        errors = [float(row["q_error"]) for row in csv.DictReader(file)]
    assert errors == [row["q_error"] for row in document["checkpoints"]]
    assert "<svg" in (tmp_path / "runs.svg").read_text()


def test_the_command_says_who_was_left_out_and_who_walked_no_episodes(tmp_path):
    words = ["compare", ROBOT, "--average", "--seeds", 1, "--updates", 50]
    printed = run(*words, folder=tmp_path).stdout
    assert "do not fit: monte-carlo." in printed
    assert "q-learning sampled every action" in printed
    printed = run(*words, "--episodes", 2, "--method", "q-learning", folder=tmp_path).stdout
    assert "do not fit" not in printed
    assert "sampled every action" not in printed


def test_solve_writes_the_history_and_prints_the_trace(tmp_path):
    words = ["solve", ROBOT, "--episodes", 5, "--history", "history.csv", "--trace", 2]
    assert "--method q-learning" in run(*words, folder=tmp_path).stderr
    assert "\n2. episode 1: " in run(*words, "--method", "sarsa", folder=tmp_path).stdout
    with open(tmp_path / "history.csv", newline="") as file:
        assert [row["episodes"] for row in csv.DictReader(file)] == ["1", "2", "3", "4", "5"]
