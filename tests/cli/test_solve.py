import json

import pytest
from click.testing import CliRunner

import mdpspec
from mdpspec.cli.main import commands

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


@pytest.fixture
def in_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, spec, *words):
        (tmp_path / "model.mdp").write_text(spec)
        return CliRunner().invoke(commands, [command, "model.mdp", *words], catch_exceptions=False)

    return run


def test_rules_that_fail_cost_neither_the_files_nor_the_summary(in_process, tmp_path):
    spec = "discount 0.5\nvar x in 0..1\naction a when x == 0: pass\naction b when x == 1: pass"
    done = in_process("solve", spec, "--max-rules", "1", "-o", "p.json")
    assert done.exit_code == 1
    assert "Allow more rules" in done.stderr
    assert "Proved optimal" in done.stdout
    assert mdpspec.load_policy(tmp_path / "p.json")(x=1) == "b"


@pytest.mark.parametrize(
    "words", [["solve"], ["evaluate", "--policy", "random"], ["sweep", "--vary", "discount=0.5"]]
)
def test_a_file_that_cannot_be_written_costs_no_other_output(in_process, tmp_path, words):
    (tmp_path / "lost.csv").symlink_to("nowhere/lost.csv")
    outputs = ["-o", "lost.csv", "-o", "kept.json", "--json"]
    done = in_process(words[0], ROBOT.read_text(), *words[1:], *outputs)
    assert done.exit_code == 1
    assert "Cannot write `lost.csv`" in done.stderr
    assert json.loads(done.stdout) == json.loads((tmp_path / "kept.json").read_text())


@pytest.mark.parametrize(
    "words",
    [
        ["evaluate", "--policy", "mine.csv"],
        ["sweep", "--vary", "discount=0.5", "--policy", "mine.csv"],
        ["solve", "--method", "sarsa", "--history", "./mine.csv"],
    ],
)
def test_an_output_takes_no_other_files_place(in_process, tmp_path, words):
    (tmp_path / "mine.csv").write_text("state,action\na,a")
    done = in_process(words[0], "discount 0.5\na -> a", *words[1:], "-o", "mine.csv")
    assert done.exit_code == 2
    assert (tmp_path / "mine.csv").read_text() == "state,action\na,a"


def test_long_rules_are_cut_unless_all_is_asked_for(in_process):
    spec = "discount 0.5\n" + "\n".join(f"{'s' * 500}{n} -go-> {'s' * 500}0" for n in range(120))
    short, whole = (in_process("solve", spec, "--rules", *more).stdout for more in ([], ["--all"]))
    assert "of 120 lines in all" in short
    assert len(short.partition("policy optimal:")[2]) < 3000
    assert whole.count(": go\n") == 120


def test_a_learners_ties_are_not_called_as_good(in_process):
    spec = "discount 0.5\nstart a\nterminal t\na, b -x-> t\nb -y-> t reward 5\nb -z-> t reward 5"
    assert "as good" in in_process("solve", spec).stdout
    learned = in_process("solve", spec, "--method", "sarsa", "--episodes", "2")
    assert "NOT optimal" in learned.stdout
    assert "as good" not in learned.stdout


def test_json_holds_a_whole_number_of_any_size(in_process):
    done = in_process("simulate", ROBOT.read_text(), "--trace", "--seed", str(10**30), "--json")
    assert json.loads(done.stdout)["seed"] == 10**30


def test_a_grid_of_numbered_states_is_shown_as_arrows(mdpspec_command):
    done = mdpspec_command("solve", "gym:FrozenLake-v1", "--discount", 0.99)
    assert "T  →  ↓  T" in done.stdout  # the lake's last row: a hole, two cells and the goal
