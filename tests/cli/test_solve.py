import json

import pytest

import mdpspec

ROOMS, ROBOT = mdpspec.example("rooms"), mdpspec.example("robot")


def test_an_example_is_saved_solved_and_exported(mdpspec_command, tmp_path):
    (tmp_path / "rooms.mdp").write_text(mdpspec_command("examples", "rooms").stdout)
    outputs = [word for kind in ["json", "csv", "npz", "dot"] for word in ["-o", f"policy.{kind}"]]
    done = mdpspec_command("solve", "rooms.mdp", "--q-table", *outputs)
    assert done.returncode == 0
    assert "Proved optimal" in done.stdout
    assert "changed no action" in done.stdout
    # Teknomo's table: from room 3, the doors to 1, 2 and 4 are worth 400, 256 and 400.
    saved = mdpspec.load_policy(tmp_path / "policy.json")
    assert saved.q["3"] == pytest.approx({"1": 400, "2": 256, "4": 400})
    assert (tmp_path / "policy.dot").read_text().startswith("digraph")


def test_json_is_the_saved_document_and_repeats_with_the_seed(mdpspec_command, tmp_path):
    words = ["solve", ROBOT, "--method", "q-learning", "--updates", 500, "--json"]
    first = mdpspec_command(*words, "-o", "policy.json").stdout
    assert first == (tmp_path / "policy.json").read_text() == mdpspec_command(*words).stdout
    assert first != mdpspec_command(*words, "--seed", 1).stdout


def test_a_learner_that_fell_short_does_not_look_proved(mdpspec_command):
    done = mdpspec_command("solve", ROOMS, "--method", "q-learning", "--updates", 1)
    assert done.returncode == 0
    assert "NOT optimal" in done.stdout
    assert "Proved" not in done.stdout


def test_standard_input_is_a_file_and_its_names_stay_text(mdpspec_command):
    spec = 'discount 0.5\n"\\u001b[31m\\n" -"[bold]"-> "\\u001b[31m\\n" reward 1'
    done = mdpspec_command("solve", "-", input=spec)
    assert r"\x1b[31m\n  [bold]" in done.stdout


def test_check_reports_sizes_and_mistakes(mdpspec_command, tmp_path):
    (tmp_path / "bad.mdp").write_text("discount 0.9\na -> b")
    done = mdpspec_command("check", ROBOT, "bad.mdp", "missing.mdp", "--json")
    good, bad, missing = json.loads(done.stdout)
    assert done.returncode == 1
    assert (good["states"], good["choices"], good["stored_outcomes"]) == (2, 5, 5 + 7)
    assert bad["diagnostics"][0]["span"]["line"] == 2
    assert "No such file" in missing["diagnostics"][0]["message"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["slove"], "Did you mean `solve`?"),
        (["solve", ROOMS, "--method", "sarza"], "Did you mean `sarsa`?"),
        (["solve", ROOMS, "--method", "exact", "--alpha", "0.1"], "does not learn"),
        (["solve", ROOMS, "--discount", "nan"], "from 0 to 1"),
        (["solve", ROOMS, "--average", "--horizon", "3"], "takes no"),
        (["solve", ROOMS, "--tolerance", "0"], "positive"),
        (["solve", ROOMS, "--set", "x"], "NAME=VALUE"),
        (["solve", ROOMS, "--limit", "state=3"], "Did you mean `states`?"),
        (["solve", ROOMS, "-o", "policy.xls"], ".json"),
        (["examples", "room"], "Did you mean `rooms`?"),
    ],
)
def test_wrong_usage_has_status_2_and_a_cause(mdpspec_command, words, said):
    done = mdpspec_command(*words)
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
