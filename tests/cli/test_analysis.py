import json

import pytest

SPEC = """
discount 0.5
minimize cost
var wear in 0..1 = 0
var busy in bool = true
action run:
    cost 1 + 7 * wear
    wear' = 1
action replace when wear == 1:
    cost 3
    wear' = 0
policy make_do:
    run
"""


@pytest.fixture
def run(mdpspec_command, tmp_path):
    (tmp_path / "machine.mdp").write_text(SPEC)
    return lambda command, *words: mdpspec_command(command, "machine.mdp", *words)


def test_evaluate_answers_in_words_and_in_json(run):
    # Making do costs 1 + 8, and replacing 1 + 3 / 2 every two steps: 10 / 3.
    printed = run("evaluate", "--policy", "make_do").stdout
    assert "`make_do` costs 170% more than the best, and differs in 1 of 2 states." in printed
    document = json.loads(run("evaluate", "--policy", "make_do", "--json").stdout)
    assert document["start_value"] == pytest.approx(9)
    assert document["best_start_value"] == pytest.approx(10 / 3)
    assert (document["optimal"], document["differences"]) == (False, ["wear=1, busy=true"])


def test_evaluate_keeps_the_policy_file_that_it_reads(run):
    run("solve", "-o", "best.json")
    assert run("evaluate", "--policy", "best.json", "-o", "best.json").returncode == 2
    assert "as good as the best" in run("evaluate", "--policy", "best.json").stdout


def test_simulate_traces_and_says_when_it_cuts_off(run):
    printed = run("simulate", "--trace", "--max-steps", "2").stdout
    assert "Discounted cost of the first 2 steps: 2.5" in printed
    assert "was cut off" in printed
    low, high = json.loads(run("simulate", "--episodes", "5", "--json").stdout)["interval"]
    assert low <= 10 / 3 <= high < low + 1e-5


def test_explain_takes_the_variables_as_separate_words(run):
    assert "`replace` is best" in run("explain", "busy=true", "wear=1").stdout
    document = json.loads(run("explain", "wear=1,busy=true", "--json").stdout)
    assert document["margin"] == pytest.approx(8 + 7 / 3 - 14 / 3)
    assert run("explain", "wear=2", "busy=true").returncode == 1
