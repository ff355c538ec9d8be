import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import mdpspec
from mdpspec.formats.loading import opened
from mdpspec.formats.saving import WRITERS, write_model
from mdpspec.model.criterion import CriterionChoice
from mdpspec.model.options import LoadOptions
from tests.formats.oracle import optimal_values, refusal

SPEC = "discount 0.5\nparam pay = 3\na -go-> a reward pay\n"


def command(*words, folder, given=None):
    program = Path(sys.executable).with_name("mdpspec")
    return subprocess.run([program, *words], cwd=folder, input=given, capture_output=True)


@pytest.mark.parametrize("extension", WRITERS)
def test_content_tells_the_format_and_what_is_opened_can_be_pickled(extension, tmp_path):
    write_model(mdpspec.loads(SPEC), tmp_path / "model", extension)
    build = pickle.loads(pickle.dumps(opened(tmp_path / "model")))
    for discount, value in [(0.5, 6), (0.75, 12)]:
        model = build(LoadOptions(criterion=CriterionChoice(discount)))
        assert list(optimal_values(model).values()) == pytest.approx([value])
    assert build.parameters == ()


def test_a_spec_is_parsed_once_and_built_with_other_parameters(tmp_path):
    (tmp_path / "m.mdp").write_text(SPEC)
    build = pickle.loads(pickle.dumps(opened(tmp_path / "m.mdp")))
    assert build.parameters == ("pay",)
    assert optimal_values(build(LoadOptions({"pay": 5}))) == pytest.approx({"a": 10})


def test_a_syntax_error_comes_with_other_mistakes_but_not_with_its_consequences():
    with pytest.raises(mdpspec.SpecError) as caught:
        mdpspec.loads("discount 0.5\nparam pay =\na -go-> b reward pay\nb -go-> a reward tip\n")
    assert [found.span.line for found in caught.value.diagnostics] == [2, 4]


def test_a_spec_with_stray_colons_is_not_taken_for_cassandras_format():
    assert "Cassandra" not in refusal("discount: 0.5\nstates: a\na -go-> a\n").message


@pytest.mark.parametrize("extension", WRITERS)
def test_an_option_that_means_nothing_is_an_error(extension, tmp_path):
    write_model(mdpspec.loads(SPEC), path := tmp_path / f"m{extension}")
    with pytest.raises(mdpspec.MdpspecError, match="`pay`"):
        mdpspec.load(path, discount=0.5, params={"pay": 1})
    with pytest.raises(mdpspec.UsageError, match="reward model"):
        mdpspec.load(path, discount=0.5, reward="time")


@pytest.mark.parametrize("path", ["m.csv", "m.drn", "gym:FrozenLake-v1"])
def test_a_source_without_a_criterion_asks_for_one(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("m.csv", "m.drn"):
        write_model(mdpspec.loads(SPEC), name)
    with pytest.raises(mdpspec.SpecError, match="--discount"):
        mdpspec.load(path)


@pytest.mark.parametrize("name", ["p.json", "p.csv", "p.npz"])
def test_a_policy_file_is_told_what_it_is(name, tmp_path):
    mdpspec.solve(mdpspec.loads(SPEC), method="exact").save(tmp_path / name)
    for path in (tmp_path / name, tmp_path / "unnamed"):
        path.write_bytes((tmp_path / name).read_bytes())
        with pytest.raises(mdpspec.SpecError, match="policy file"):
            mdpspec.load(path, discount=0.5)


def test_a_plain_spec_loads_no_other_reader():
    script = f"import sys, mdpspec; mdpspec.loads({SPEC!r}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "mdpspec.formats.loading" in modules
    assert not {"scipy", "stormpy", "gymnasium", "mdpspec.formats.cassandra"} & set(modules)


def test_convert_feeds_solve_through_a_pipe(tmp_path):
    run = command("convert", "-", "-o", "-", "--to", "csv", folder=tmp_path, given=SPEC.encode())
    assert b"--discount 0.5" in run.stderr
    run = command("solve", "-", "--discount=0.5", "--json", folder=tmp_path, given=run.stdout)
    assert json.loads(run.stdout)["start_value"] == pytest.approx(6)


def test_convert_writes_each_output_with_the_parameters_set(tmp_path):
    (tmp_path / "m.mdp").write_text(SPEC)
    command("convert", "m.mdp", "--set=pay=4", "-o", "a.npz", "-o", "a.pomdp", folder=tmp_path)
    for name in ("a.npz", "a.pomdp"):
        assert optimal_values(mdpspec.load(tmp_path / name)) == pytest.approx({"a": 8})


@pytest.mark.parametrize("more", [["./m.mdp"], ["m.mdp", "--to=csv"], ["m.txt"], ["-"]])
def test_convert_refuses_its_own_input_and_an_unknown_format(more, tmp_path):
    (tmp_path / "m.mdp").write_text(SPEC)
    assert command("convert", "m.mdp", "-o", *more, folder=tmp_path).returncode == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == [SPEC]
