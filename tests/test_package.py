import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import mdpspec
from mdpspec.cli.main import COMMANDS
from mdpspec.shipped import examples

ROOT = Path(__file__).parent.parent


def modules_after(code):
    script = f"import sys, mdpspec\n{code}\nprint(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


def test_every_package_is_shipped():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    folders = {path.parent.relative_to(ROOT) for path in ROOT.glob("mdpspec/**/*.py")}
    assert {".".join(folder.parts) for folder in folders} <= set(
        settings["tool"]["setuptools"]["packages"]
    )


@pytest.mark.parametrize("name", mdpspec.__all__)
def test_public_names_exist(name):
    assert getattr(mdpspec, name).__name__ == name


def test_ci_runs_the_test_command_of_the_readme():
    [command] = [line for line in (ROOT / "README.md").read_text().splitlines() if "pytest" in line]
    assert command in (ROOT / ".ci/run").read_text()


def test_every_command_and_public_name_is_documented():
    commands, api = ((ROOT / f"docs/{page}.md").read_text() for page in ("commands", "python"))
    assert [name for name in COMMANDS if f"`{name}" not in commands] == []
    assert [name for name in mdpspec.__all__ if f"`{name}" not in api] == []


def test_a_tiny_model_loads_nothing_heavy():
    loaded = modules_after("mdpspec.solve(mdpspec.load(mdpspec.example('rooms')))")
    assert "numpy" in loaded
    assert not loaded & {"numba", "scipy", "matplotlib"}


@pytest.mark.parametrize("extension", ["json", "csv", "npz"])
def test_reading_a_policy_does_not_load_numba(tmp_path, extension):
    path = tmp_path / f"policy.{extension}"
    mdpspec.solve(mdpspec.load(mdpspec.example("robot"))).save(path)
    code = f"assert mdpspec.load_policy({str(path)!r})['low'] == 'recharge'"
    assert "numba" not in modules_after(code)


@pytest.mark.parametrize("name", examples())
def test_every_example_is_clean_and_proved(name):
    model = mdpspec.load(mdpspec.example(name))
    assert model.warnings == ()
    assert mdpspec.solve(model).is_exact


@pytest.mark.parametrize("name", ["rooms", "robot", "forest", "student", "two_states"])
@pytest.mark.parametrize("seed", range(3))
def test_q_learning_alone_finds_the_policy_of_a_small_example(name, seed):
    learning, finish = mdpspec.solve(mdpspec.load(mdpspec.example(name)), seed=seed).stages
    assert learning["method"] == "q-learning"
    assert finish["actions_changed"] == 0


def test_the_documented_limits_are_the_defaults():
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+) \|", (ROOT / "docs/limits.md").read_text(), re.M)
    assert {name: int(limit.replace(",", "")) for name, limit in rows} == vars(mdpspec.Limits())
