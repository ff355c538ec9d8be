import pickle
from dataclasses import replace

import numpy as np
import pytest
import stormpy

import mdpspec
from mdpspec.formats.drn import storm_property
from mdpspec.formats.loading import opened
from mdpspec.formats.saving import write_model
from mdpspec.model.criterion import Criterion
from tests.formats.oracle import optimal_values, refusal
from tests.random_models import random_model

STAIRS = """// Climb by safe steps, or by leaps that may end at the bottom.
mdp
const int top;
module climber
  at : [0..top] init 0;
  sore : bool init false;
  [step] at < top -> 0.9 : (at' = at + 1) + 0.1 : true;
  [leap] at < top -> 0.6 : (at' = min(at + 2, top)) + 0.4 : (at' = 0) & (sore' = true);
  [leap] at = 0 -> (at' = 1);
  [] at = top -> true;
endmodule
rewards "time"
  at < top : 1;
  [step] sore : 0.5;
endrewards
rewards "view"
  true : at;
endrewards
"""


@pytest.fixture
def program(tmp_path):
    (tmp_path / "stairs.nm").write_text(STAIRS)
    return stormpy.parse_prism_program(tmp_path / "stairs.nm")


def storm_values(built, formula):
    environment = stormpy.developer.get_sound_environment() if "LRA" in formula else None
    result = stormpy.model_checking(built, stormpy.parse_property(formula), environment=environment)
    return [float(result[state]) for state in range(built.nr_states)]


def built_stairs(program, value_type=float):
    return stormpy.build_model[value_type](stormpy.instantiate_constants(program, "top=5")[0])


@pytest.mark.parametrize(("reward", "best"), [("time", "min"), ("time", "max"), ("view", "max")])
def test_a_built_model_gets_storms_answer(program, reward, best):
    built = built_stairs(program)
    expected = storm_values(built, f'R{{"{reward}"}}{best}=? [Cdiscount=0.9]')
    for each in (built, built_stairs(program, stormpy.Rational)):
        model = mdpspec.from_storm(each, reward=reward, discount=0.9, minimize=best == "min")
        assert list(optimal_values(model).values()) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["stairs.nm", "stairs.prism", "stairs.mdp", "stairs.jani"])
def test_a_file_gets_storms_answer(program, name, tmp_path, capfd):
    if name.endswith(".jani"):
        stormpy.io.export_jani_to_file(tmp_path / name, program.to_jani([])[0])
    else:
        (tmp_path / name).write_text(STAIRS, encoding="utf-8-sig", newline="\r\n")
    expected = storm_values(built_stairs(program), 'R{"time"}min=? [C<=7]')[0]
    capfd.readouterr()
    model = mdpspec.load(tmp_path / name, params={"top": "5"}, reward="min:time", horizon=7)
    assert optimal_values(model)["at=0, sore=false"] == pytest.approx(expected)
    assert {"step", "leap", "leap_2"} <= set(model.action_names)
    assert pickle.loads(pickle.dumps(opened(tmp_path / name))).parameters == ("top",)
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    "criterion",
    [Criterion(0.9), Criterion(0.5, 4, minimize=True), Criterion(1.0, 3), Criterion(average=True)],
    ids=str,
)
@pytest.mark.parametrize("seed", range(3))
def test_storm_gets_our_values_from_our_drn(criterion, seed, tmp_path):
    model = random_model(seed, criterion, layers=1 + seed, rewards=range(5))
    if criterion.horizon:
        model = replace(model, terminal_values=np.zeros(5), final_values=np.zeros(5))
    if criterion.minimize:
        model = replace(model, choice_rewards=-model.choice_rewards, outcome_rewards=np.zeros(0))
    write_model(model, tmp_path / "m.drn")
    built = stormpy.build_model_from_drn(tmp_path / "m.drn")
    ours = list(mdpspec.solve(model, method="exact").values.values())
    assert storm_values(built, storm_property(model))[:5] == pytest.approx(ours, abs=1e-3)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (STAIRS, {"params": {}}, "--set top="),
        (STAIRS, {"reward": None}, "`time`, `view`"),
        (STAIRS, {"params": {"top": 10**9}, "limits": mdpspec.Limits(states=50)}, "`states` is 50"),
        (STAIRS.replace("min(at + 2, top)", "at + 2"), {}, "bounds"),
        (STAIRS.replace("0.9", "0.8"), {}, "0.9"),
        (STAIRS.replace("\nmdp", "\nma"), {}, "MA"),
    ],
    ids=range(6),
)
def test_a_model_that_cannot_be_built_is_explained(text, options, words, capfd):
    usual = {"params": {"top": 5}, "reward": "time", "discount": 0.9}
    found = refusal(text, "m.nm", **usual | options)
    assert words in f"{found.message} {found.hint}"
    assert capfd.readouterr().out == ""


def test_a_large_model_is_built_alike_in_another_process(monkeypatch):
    options = {"params": {"top": 5}, "reward": "time", "discount": 0.9}
    here = mdpspec.loads(STAIRS, **options)
    monkeypatch.setattr("mdpspec.formats.storm_files.QUICK_STATES", 3)
    assert optimal_values(mdpspec.loads(STAIRS, **options)) == optimal_values(here)
    assert refusal(STAIRS, limits=mdpspec.Limits(states=5), **options).code == "limit-states"


def test_a_syntax_error_keeps_its_line():
    assert refusal(STAIRS.replace("init 0;", "init 0"), discount=0.9).span.line == 6


@pytest.mark.parametrize(
    ("top", "reward", "words"), [("tip", "time", "`top`"), ("top", "tim", "`time`")]
)
def test_a_misspelt_option_is_wrong_usage(top, reward, words):
    with pytest.raises(mdpspec.UsageError, match=f"Did you mean {words}"):
        mdpspec.loads(STAIRS, params={top: 5}, reward=reward, discount=0.9)


DRN = "@type: MDP\n@parameters\n\n@reward_models\nr\n@nr_states\n1\n@nr_choices\n1\n@model\n"
DRN += "state 0 [0]\n\taction a [3]\n\t\t0 : 1\n"


def test_a_drn_file_needs_no_start():
    assert optimal_values(mdpspec.loads(DRN, discount=0.5)) == pytest.approx({"0": 6})


@pytest.mark.parametrize(("old", "new"), [("0 : 1", "5 : 1"), ("0 : 1", "0 :"), ("state 0", "")])
def test_a_broken_drn_file_is_our_own_error(old, new):
    assert refusal(DRN.replace(old, new), discount=0.5).severity == "error"


def test_a_drn_file_that_declares_too_much_is_refused():
    text = DRN.replace("states\n1", "states\n99999999999")
    assert refusal(text, discount=0.9).code == "limit-states"
