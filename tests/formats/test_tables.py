import csv
import io
import random
from itertools import pairwise

import numpy as np
import pytest

import mdpspec
from mdpspec.formats.tables import grid
from tests.formats.oracle import optimal_values, refusal

HEADER = "state,action,next_state,probability,reward\n"
CLEAN = HEADER + "NA,fish,NA,0.75,1250.5\nNA,fish,007,0.25,-2\n007,rest,café,1,0\n"
# v = 0.75 * (1250.5 + v / 2) + 0.25 * -2
VALUES = {"NA": 937.375 / 0.625, "007": 0, "café": 0}


def table(text):
    return mdpspec.loads(text, name="t.csv", discount=0.5)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1250.5", "1.250,50 €"),
        CLEAN.replace("\n", "\r"),
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("\n", ",,\r\n,,,,,,\r\n\r\n"),
        'Lake "study, 2nd draft\n\n' + CLEAN + "\nSource: own counts\n",
        CLEAN.replace("\n007", f"\n# from here, on, the, shore, only, now\n{HEADER}007"),
        CLEAN.replace("0.75", "75 %").replace("0.25", "1/4").replace("-2", "−2"),
        CLEAN.replace("1250.5", '"$1,250.50"').replace("-2", "(2)").replace("1,0", "1,"),
        CLEAN.replace("probability", "Probability (%)").replace(",0.", ",").replace(",1,", ",100,"),
        CLEAN.replace("1250.5", "1.2505E+03").replace("é", "e\u0301"),
        CLEAN.replace(HEADER, "From, Action, To, Prob., Rewards [€]\n"),
        CLEAN.replace(HEADER, '"idstatefrom","idaction","idstateto","probability","reward"\n'),
        CLEAN.replace(HEADER, "s,a,s',p,r\n"),
        CLEAN.replace(HEADER, '"Current\nstate",Action,"Next\r\nstate",Prob,"Revenue\n($)"\r\n'),
        '"Lake study\n' + CLEAN,
        CLEAN.replace("1250.5", '" $1,250.50 "')
        .replace("-2", " $(2.00)")
        .replace("1,0", "1, $-  "),
        CLEAN.replace("1250.5", "1250 1/2").replace("0.25", " 1/4").replace("1,0", "1,–"),
        CLEAN.replace("1250.5", "1250½").replace("0.75", "¾"),
        CLEAN.replace(HEADER, HEADER + "---,:--,:-:,--:,---\n").replace(",", "|"),
        "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
        "\n".join(f"{rank or ''},{line}" for rank, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_table_reads_alike_however_it_is_saved(text):
    model = table(text)
    assert list(model.states) == list(VALUES)
    assert optimal_values(model) == pytest.approx(VALUES)
    assert model.notes == ("Taken as terminal, for lack of any action: `café`.",)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_excels_encodings(encoding, tmp_path):
    (tmp_path / "t.CSV").write_bytes(CLEAN.encode(encoding))
    assert optimal_values(mdpspec.load(tmp_path / "t.CSV", discount=0.5)) == pytest.approx(VALUES)


def test_costs_are_minimized():
    model = table("state,action,to,p,cost\na,slow,b,1,3\na,fast,b,1,2\n")
    assert optimal_values(model)["a"] == 2


@pytest.mark.parametrize("names", ["cost,reward", "Cost,Revenue", "expenses,income"])
def test_a_cost_beside_a_reward_is_taken_from_it(names):
    assert optimal_values(table(f"state,action,to,p,{names}\na,go,b,1,3,10\n"))["a"] == 7


def test_counts_and_a_log_give_the_same_estimate_and_say_so():
    counts = table("state,action,to,count,reward\na,go,a,3,1\na,go,b,1,5\na,go,b,0,9\na,no,b,0,9\n")
    log = table("state,action,to,reward\na,go,a,1\na,go,b,5\na,go,a,1\na,go,a,1\n")
    for model in (counts, log):
        assert model.outcome_probabilities.tolist() == [0.75, 0.25]
        assert optimal_values(model)["a"] == pytest.approx(2 / 0.625)
        assert "estimated" in model.notes[0]


def test_a_logged_step_that_is_done_earns_nothing_after_it():
    model = table("episode,state,action,next_state,reward,done\n1,a,go,a,4,True\n1,a,go,a,4,False")
    assert optimal_values(model) == pytest.approx({"a": 4 / 0.75, "end": 0})
    assert "Columns not used: `episode`." in model.notes


def test_a_usual_name_outranks_another():
    model = table("source,state,action,to,r,payoff,done,terminated\nlab,a,go,a,9,1,yes,no")
    assert optimal_values(model) == pytest.approx({"a": 2})
    assert "Columns not used: `source`, `r`, `done`." in model.notes


def test_without_actions_each_row_is_a_move():
    model = table("from,to,cost\na,b,1\na,c,5\nb,c,2\n")
    assert optimal_values(model) == pytest.approx({"a": 2, "b": 2, "c": 0})


def test_without_actions_probabilities_make_a_chain():
    model = table("from,to,probability,reward\na,a,0.5,3\na,b,0.5,3\n")
    assert optimal_values(model)["a"] == pytest.approx(4)


def test_numbered_states_come_in_order_of_size():
    assert list(table(HEADER + "10,0,9,1,0\n2,0,10,1,0\n").states) == ["2", "9", "10"]


@pytest.mark.parametrize(
    ("rows", "reward"),
    [
        ("a;go;b;1,000;1,250", 1.25),
        ("a;go;b;1,0;1.250", 1250),
        ("a;go;b;1.0;1,250", 1250),
        ("a\tgo\tb\t1\t1.250", 1.25),
    ],
)
def test_other_numbers_settle_the_decimal_mark(rows, reward):
    assert optimal_values(table(HEADER.replace(",", rows[1]) + rows))["a"] == reward


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        (HEADER + 'a,go,b,1,"1,250"', (2, 10), "1.25 or 1250"),
        (HEADER.replace(",", ";") + "a;go;b;1;1.250", (2, 10), "1.25 or 1250"),
        (HEADER + "a,go,b,0,5,1,5", (2, 12), "7 cells"),
        (HEADER + "a,go,b,1,2\n\nb,go,a,1", (4, 8), "ends before its reward"),
        (HEADER + "a,go,b,1,2\nb", (3, 1), "ends before its action"),
        (HEADER + 'a,go,"b\nb",1,2\nc,go,a,half,1', (4, 8), "`half`"),
        (HEADER + "a,go,b,1,nan", (2, 10), "not a finite number"),
        (HEADER + "a,go,b,4-Jan,1", (2, 8), "`4-Jan`"),
        (HEADER + "a,go,b,-,1", (2, 8), "`-`"),
        ('from,"next\nstate",p,"cost\n($)"\na,b,x,1', (4, 5), "`x`"),
        ("state,action,to,p,profit,cost\na,go,b,1,8,2", (1, 26), "already taken"),
        (HEADER + "a,go,b,,1", (2, 8), "no probability"),
        (HEADER + "a,go,a,0.5,1\n,go,b,0.5,1", (3, 1), "no state"),
        ("Title\n" + HEADER + "a,go,b,1,1\nb,go,b,0.9,1", (4, 8), "`go` in `b` add up to 0.9"),
        (HEADER + "low,go,Low,1,1", (2, 8), "the same?"),
        (HEADER + "1,go,1.0,1,1", (2, 6), "the same?"),
        (HEADER + "low,go,low\u200b,1,1", (2, 8), "the same?"),
        ("state,action,to,reward\na,go,b,1\na,Go,c,1", (3, 3), "`Go` and `go`"),
        ("state,action,to,reward\n1,go,1,1\n１,go,1,2", (3, 1), "the same?"),
        (HEADER + "a,go,#REF!,1,1", (2, 6), "spreadsheet's error"),
        (HEADER + "a,go,b,1,", (1, 37), "is empty"),
        (HEADER + 'a,go,"b,1,1\n' + "b,go,a,1,1\n" * 2, (2, 6), "quote"),
        ('state,action,to,reward,remark\na,go,b,1,"fine\nb,go,a,1,\n', (2, 10), "quote"),
        ("state,action,to,odds,reward\na,go,a,0.9,1\na,go,b,0.1,1", (1, 17), "`odds`"),
        ("state,choice?!x,to,reward\na,go,a,1", (1, 7), "no column `action`"),
        ("state,action,to,p,gain\na,go,a,1,1", (1, 1), "no column `reward`"),
        ("state,action,after,p,reward\na,go,a,1,1", (1, 1), "no column `next_state`"),
        ("start,from,source,to,reward\na,a,a,1", (1, 12), "both"),
        ("state,action,to,count,reward\na,go,a,-1,1", (2, 8), "negative"),
        ("state,action,to,reward,done\na,go,a,1,perhaps", (2, 10), "true or false"),
        (HEADER, None, "no rows"),
        ("1,2,3\n", None, "names its columns"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_is_told_at_its_cell(text, place, words):
    found = refusal(text, "t.csv", discount=0.5)
    assert (found.span and found.span[:2]) == place
    assert words in f"{found.message} {found.hint}"


@pytest.mark.parametrize("form", ["uncompiled", "compiled"])
def test_cells_are_cut_as_the_csv_module_cuts_them(form, monkeypatch):
    for name in ("_cut", "_number"):
        monkeypatch.setattr(grid, name, getattr(getattr(grid, name), form))
    rng = random.Random(0)
    for _ in range(1000):
        text, delimiter = "".join(rng.choices('ab,, \n"é', k=25)) + "\n", rng.choice(", ")
        reader = csv.reader([*io.StringIO(text), ""], delimiter=delimiter, skipinitialspace=True)
        *expected, last = ([cell.strip() for cell in row] for row in reader)
        cut = grid.Grid(text, delimiter, 1)
        assert (cut.unclosed_cell is not None) == bool(last)
        texts, codes = cut.numbered(np.arange(cut.row_starts[-1]))
        rows = [[texts[code] for code in codes[a:b]] for a, b in pairwise(cut.row_starts)]
        assert rows == [row or [""] for row in expected]


def test_too_many_rows_are_refused():
    limits = mdpspec.Limits(outcomes=2)
    assert refusal(CLEAN, discount=0.5, limits=limits).code == "limit-outcomes"
