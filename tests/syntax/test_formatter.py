import json

import pytest
from click.testing import CliRunner

from mdpspec import format_text
from mdpspec.cli.main import commands

UNTIDY = "discount   0.90\na  -go->b reward 1\n"
TIDY = "discount 0.90\na -go-> b  reward 1\n"


@pytest.mark.parametrize(
    ("untidy", "tidy"),
    [
        ("\n\nparam  n=1_000\n\n\n\nlet f( a,b )=-( a-b )\n\n",
         "param n = 1_000\n\nlet f(a, b) = -(a - b)\n"),
        (
            "a -go-> 库存 reward 1 prob .5 # why\n# half\nlong -> b cost 2\n",
            "a -go-> 库存  prob .5  reward 1  # why\n# half\nlong -> b              cost 2\n",
        ),
        (
            "action a ( n in 0 .. 3 ) :\n\treward(n)\n\tup ' [ n ]=reward -1\n  \t# ends\n# next\n",
            "action a(n in 0..3):\n    reward (n)\n    up'[n] = reward - 1\n    # ends\n# next\n",
        ),
        ("let m = [1,\n2, # two\n3]", "let m = [1,\n         2,  # two\n         3]\n"),
        ("let m = [\n1,\n# two\n  2,\n   ]", "let m = [\n    1,\n    # two\n    2,\n]\n"),
        ("states a,\nb\r\n", "states a,\n    b\n"),
        ("discount  1\r\nhorizon 2", "discount 1\r\nhorizon 2\r\n"),
        ("let d = 0 .. .5", "let d = 0.. .5\n"),
        ("", ""),
    ],
)  # fmt: skip
def test_layout(untidy, tidy):
    assert format_text(untidy) == tidy
    assert format_text(tidy) == tidy


@pytest.fixture
def spec(tmp_path):
    path = tmp_path / "a.mdp"
    path.write_text(UNTIDY)
    return path


def run(*words):
    return CliRunner().invoke(commands, list(map(str, words)))


def test_fmt_leaves_a_faulty_file_untouched_and_goes_on(spec):
    faulty = spec.with_name("faulty.mdp")
    faulty.write_text("discount   0,9")
    result = run("fmt", faulty, spec)
    assert (result.exit_code, "decimal comma" in result.stderr) == (1, True)
    assert (faulty.read_text(), spec.read_text()) == ("discount   0,9", TIDY)
    assert run("fmt", "--check", spec).exit_code == 0


@pytest.mark.parametrize(("flag", "said"), [("--check", "Would"), ("--diff", "+discount 0.90")])
def test_check_and_diff_change_nothing(spec, flag, said):
    result = run("fmt", flag, spec)
    assert (result.exit_code, spec.read_text()) == (1, UNTIDY)
    assert said in result.stdout


def test_parse_prints_the_tree_or_its_schema(spec):
    statements = json.loads(run("parse", spec).stdout)["statements"]
    assert statements[1]["target"] == {"span": [2, 9, 2, 10], "kind": "name", "text": "b"}
    assert "Edge" in json.loads(run("parse", "--schema").stdout)["$defs"]


def test_parse_prints_part_of_a_faulty_file_only_when_asked(spec):
    spec.write_text("discount\na -> b")
    plain, recovered = run("parse", spec), run("parse", "--recover", spec)
    assert (plain.exit_code, plain.stdout, recovered.exit_code) == (1, "", 1)
    assert [each["kind"] for each in json.loads(recovered.stdout)["statements"]] == ["edge"]
