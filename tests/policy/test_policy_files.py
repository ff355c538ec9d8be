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
        ("p.csv", "state,action,steps_left=2,steps_left=1\na,edited,x,x", "Change both"),
        ("p.csv", "state,action,steps_left=3,steps_left=1\na,x,x,x", "lacks `steps_left=2`"),
        ("p.csv", "state,action\nx=1, y=2,go", "Put quotes"),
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


AGENTS = """
discount 0.5
007 -true-> "new york" reward 1
007 -false-> 007
"new york" -01-> 007
"""


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("p.csv", 'state,action,value\n7,TRUE,#NAME?\nnew york,1,"1,234"\n'),
        ("p.csv", "state, action\n new york , 01\n007 , true , my own note\n"),
        ("p.txt", "state\taction\tvalue\n7\tTRUE\t$1.33\nnew york\t1\t1 234,5\n"),
    ],
)
def test_names_that_a_spreadsheet_or_a_hand_changed_still_match(tmp_path, name, table):
    (tmp_path / name).write_text(table)
    found = mdpspec.evaluate(mdpspec.loads(AGENTS), tmp_path / name)
    assert dict(found.policy) == {"007": "true", "new york": "01"}
    assert set(mdpspec.load_policy(tmp_path / name).state_values.values()) == {None}


def test_a_changed_name_that_fits_two_states_is_not_guessed(tmp_path):
    (tmp_path / "p.csv").write_text("state,action\n7,go\n")
    with pytest.raises(mdpspec.MdpspecError, match="no action in `07`"):
        mdpspec.evaluate(mdpspec.loads("discount 0.5\n07, 007 -go-> 07"), tmp_path / "p.csv")


def test_the_steps_of_a_table_go_by_their_titles(tmp_path):
    (tmp_path / "p.csv").write_text("state,action,steps_left=1,steps_left=2\na,x,y,x")
    assert mdpspec.load_policy(tmp_path / "p.csv").with_steps_left(1)["a"] == "y"
