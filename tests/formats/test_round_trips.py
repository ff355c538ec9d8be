import csv
from dataclasses import replace

import numpy as np
import pytest

import mdpspec
from mdpspec.formats.saving import WRITERS, ConversionWarning, write_model
from mdpspec.model.criterion import Criterion
from mdpspec.model.names import Action, ListedStates
from tests.formats.oracle import optimal_values
from tests.random_models import random_model

CRITERIA = [
    Criterion(0.9),
    Criterion(0.5, minimize=True),
    Criterion(0.0),
    Criterion(1.0, horizon=3),
    Criterion(0.75, horizon=2, minimize=True),
    Criterion(1.0),
    Criterion(average=True, minimize=True),
]
WHOLE = [".mdp", ".npz", ".graphml", ".json"]
ODD_NAMES = ["=1+1", "'@x", "-3", "new york", 'a,"b"', "when", "007", "7", "NA", "日本", "T", "#x"]
ODD_NAMES += ["<b>&", "x\ny", "end", "End", "a_b", "a b", "state"]


def reloaded(model, path):
    """The model as read back, following the advice in the notes."""
    notes = " ".join(write_model(model, path))
    criterion, options = model.criterion, {}
    if "--average" in notes:
        options["average"] = True
    if "--discount" in notes:
        options["discount"] = criterion.discount
    if "--horizon" in notes:
        options["horizon"] = criterion.horizon
    if "min:cost" in notes:
        options["reward"] = "min:cost"
    return mdpspec.load(path, **options)


def values_of(model):
    if model.criterion.kind in {"discounted", "horizon"}:
        return optimal_values(model)
    return dict(mdpspec.solve(model, method="exact").values)


@pytest.mark.parametrize("criterion", CRITERIA, ids=str)
@pytest.mark.parametrize("extension", sorted(WRITERS.keys() - {".pomdp"}))
def test_a_round_trip_keeps_every_optimal_value(extension, criterion, tmp_path):
    for seed in range(6):
        model = random_model(seed, criterion, layers=1 + seed % 3)
        if seed >= 4:
            model = replace(model, final_values=model.terminal_values * (seed % 2))
            model = replace(model, terminal_values=model.final_values)
        again = reloaded(model, tmp_path / f"m{extension}")
        before, after = values_of(model), values_of(again)
        if extension == ".cassandra":
            after = dict(zip(before, after.values(), strict=False))
        assert {name: after[name] for name in before} == pytest.approx(before, abs=3e-6)
        assert again.criterion.minimize == criterion.minimize


def oddly_named(seed=1):
    count = len(ODD_NAMES)
    model = random_model(seed, Criterion(0.5), states=count, actions=count)
    start = np.arange(count) / sum(range(count))
    names = {"states": ListedStates(ODD_NAMES), "actions": list(map(Action, ODD_NAMES))}
    return replace(model, start_probabilities=start, **names)


@pytest.mark.parametrize("extension", [*WHOLE, ".csv"])
@pytest.mark.parametrize("seed", range(4))
def test_any_name_reads_back(extension, seed, tmp_path):
    model = oddly_named(seed)
    again = reloaded(model, tmp_path / f"m{extension}")
    after = optimal_values(again)
    assert {name: after[name] for name in ODD_NAMES} == pytest.approx(optimal_values(model))
    if extension in WHOLE:
        assert (list(again.states), again.action_names) == (ODD_NAMES, ODD_NAMES)
        assert again.start_probabilities == pytest.approx(model.start_probabilities)


@pytest.mark.parametrize("extension", [".cassandra", ".drn"])
def test_formats_with_strict_names_keep_the_order_and_say_so(extension, tmp_path):
    model, path = oddly_named(), tmp_path / f"m{extension}"
    assert any("names" in note for note in write_model(model, path))
    after = list(optimal_values(reloaded(model, path)).values())
    assert after[: len(ODD_NAMES)] == pytest.approx(list(optimal_values(model).values()))


def test_a_table_adds_rows_only_for_the_terminal_states_that_need_them(tmp_path):
    plain = "discount 0.5\nterminal b\nEnd -go-> b reward 1\n"
    assert list(reloaded(mdpspec.loads(plain), tmp_path / "m.csv").states) == ["End", "b"]
    again = reloaded(mdpspec.loads(plain + "B -go-> b\nterminal far"), tmp_path / "m.csv")
    assert optimal_values(again) == {"End": 1, "b": 0, "B": 0, "far": 0, "end_2": 0}


def test_no_cell_of_a_table_is_a_formula(tmp_path):
    write_model(oddly_named(), tmp_path / "m.csv")
    with open(tmp_path / "m.csv", encoding="utf-8", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert "'=1+1" in cells
    assert not any(cell.startswith(("=", "@", "+")) for cell in cells)


@pytest.mark.parametrize(("extension", "name"), [(".csv", " a"), (".csv", ""), (".graphml", "\0")])
def test_a_name_that_cannot_be_held_leaves_the_old_file(extension, name, tmp_path):
    model = replace(oddly_named(), states=ListedStates([name, *ODD_NAMES[1:]]))
    path = tmp_path / f"m{extension}"
    path.write_text("old")
    with pytest.raises(mdpspec.MdpspecError, match="cannot hold the name"):
        write_model(model, path)
    assert path.read_text() == "old"


def test_saving_warns_of_what_the_format_lacks(tmp_path):
    with pytest.warns(ConversionWarning) as caught:
        oddly_named().save(tmp_path / "m.csv")
    said = " ".join(str(warning.message) for warning in caught)
    assert "--discount 0.5" in said
    assert "no start" in said
    assert caught[0].filename == __file__


SHOP = """
discount 0.9
var stock in 0..3 = 0
var sky in {sun, rain} = sun
var open[2] in bool = true
action order(n in 0..3 - stock):
    demand ~ binomial(2, 0.5)
    sky' ~ uniform({sun, rain})
    stock' = max(stock + n - demand, 0)
    reward 3 * min(stock + n, demand) - n
    if stock == 3 and sky == rain: end
policy fill:
    order(3 - stock)
policy broken:
    order(3)
"""


@pytest.mark.parametrize("extension", [".mdp", ".npz"])
def test_a_rule_spec_keeps_its_names_and_policies(extension, tmp_path):
    model, path = mdpspec.loads(SHOP), tmp_path / f"m{extension}"
    (note,) = write_model(model, path)
    again = mdpspec.load(path)
    assert "`broken` is left out" in note
    assert optimal_values(again) == pytest.approx(optimal_values(model))
    assert again.action_names == model.action_names
    assert again.policies["fill"]().tolist() == model.policies["fill"]().tolist()


def test_an_archive_keeps_variables_and_shared_nodes(tmp_path):
    model = mdpspec.loads(SHOP)
    again = reloaded(model, tmp_path / "m.npz")
    assert again.stored_outcomes == model.stored_outcomes
    assert again.states.values_between(0, 99) == model.states.values_between(0, 99)


@pytest.mark.parametrize("extension", WRITERS)
def test_a_model_of_only_terminal_states(extension, tmp_path):
    model = mdpspec.loads("discount 0.5\nterminal a reward 3\nterminal b")
    after = optimal_values(reloaded(model, tmp_path / f"m{extension}"))
    assert list(after.values())[:2] == [3, 0]


def test_a_horizon_too_long_to_build_in_is_refused(tmp_path):
    model = random_model(0, Criterion(1.0, horizon=10**9))
    with pytest.raises(mdpspec.SpecError, match="limit `states`"):
        write_model(model, tmp_path / "m.csv")
