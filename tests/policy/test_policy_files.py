import csv
import json
import math
from pathlib import Path

import pytest

import mdpspec
from mdpspec.policy import batches

AWKWARD = r"""
discount 1
terminal "<b>" reward 64
NA -"=1+1"-> "'=x" reward 1
"'=x" -"a,\"b\n"-> "<b>"
007 -"-"-> 007 cost 1
"""
EXTENSIONS = ["json", "csv", "npz"]


def solved(name):
    model = mdpspec.loads(AWKWARD) if name == "awkward" else mdpspec.load(mdpspec.example(name))
    return mdpspec.solve(model, "exact")


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("name", ["awkward", "rooms", "airline", "access_control", "sysadmin"])
def test_a_saved_policy_reads_back_whole(tmp_path, monkeypatch, name, extension):
    monkeypatch.setattr(batches, "CELLS_PER_BATCH", 40)
    solution, path = solved(name), tmp_path / f"policy.{extension}"
    solution.save(path)
    saved = mdpspec.load_policy(path)
    assert list(saved.items()) == list(solution.policy.items())
    assert saved.state_values == solution.values
    assert saved.with_steps_left(1) == solution.policy.with_steps_left(1)
    if extension != "csv":
        assert saved.q == solution.q
        assert {state: row["ties"] for state, row in saved.rows.items()} == dict(solution.ties)
        assert (saved.optimal, saved.start_value) == (True, solution.start_value)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_files_of_format_1_still_open(extension):
    """Puterman's table for three months: order 3, then 2, then nothing, when out of stock."""
    saved = mdpspec.load_policy(Path(__file__).parent / "format_1" / f"three_months.{extension}")
    orders = [saved.with_steps_left(left)(stock=0) for left in (3, 2, 1)]
    assert orders == ["order(3)", "order(2)", "order(0)"]
    assert saved.state_values(stock=0) == 67 / 16


def test_infinity_is_spelled_out_in_strict_json(tmp_path):
    solved("awkward").save(tmp_path / "policy.json")
    document = json.loads((tmp_path / "policy.json").read_text(), parse_constant=pytest.fail)
    assert document["start_value"] == document["states"][-1]["q"]["-"] == "-Infinity"
    assert mdpspec.load_policy(tmp_path / "policy.json").start_value == -math.inf


def test_the_table_has_a_column_for_each_variable(tmp_path):
    text = "discount 0.5\nvar value in 0..1\nvar up[2] in bool = true\naction go: end"
    mdpspec.solve(mdpspec.loads(text)).save(tmp_path / "policy.csv")
    titles, first, _, end = csv.reader((tmp_path / "policy.csv").read_text().splitlines())
    assert titles == ["state", "var value", "up[0]", "up[1]", "action", "value"]
    assert first == ["value=0, up=[true, true]", "0", "true", "true", "go", "0.0"]
    assert end == ["end", "", "", "", "", "0.0"]


def test_a_table_that_a_spreadsheet_saved_still_reads(tmp_path):
    path = tmp_path / "policy.csv"
    path.write_bytes(
        "My policy;;\r\n\r\nState;Action;Value\r\nusé;sell;1,5\r\n;;\r\n".encode("cp1252")
    )
    saved = mdpspec.load_policy(path)
    assert (dict(saved), saved.state_values["usé"]) == ({"usé": "sell"}, 1.5)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("p.json", "{", "line 1"),
        ("p.json", "[]", "names no format"),
        ("p.json", '{"format": "mdpspec-policy/9"}', "mdpspec-policy/9"),
        ("p.json", '{"format": "mdpspec-policy/1", "states": [{"state": "a"}]}', "`action`"),
        ("p.csv", "state,action\na,x\na,y", "`a` twice"),
        ("p.csv", "from,to", "no columns"),
        ("p.npz", "PK\x03\x04", "damaged"),
    ],
)
def test_a_file_that_is_no_policy_is_told_why(tmp_path, name, content, words):
    (tmp_path / name).write_text(content)
    with pytest.raises(mdpspec.MdpspecError, match=words):
        mdpspec.load_policy(tmp_path / name)


def test_the_policy_graph_has_just_the_chosen_edges():
    graph = solved("rooms").to_networkx()
    assert sorted(graph.edges()) == [tuple(pair) for pair in ["04", "15", "23", "31", "45", "55"]]
    assert graph.nodes["5"]["value"] == pytest.approx(100 / (1 - 0.8))
