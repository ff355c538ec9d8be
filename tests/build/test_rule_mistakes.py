"""Each `mistakes/NAME.mdp` is rendered as in `NAME.txt`, which is written anew if deleted."""

from pathlib import Path

import pytest

import mdpspec
from mdpspec.diagnostics import Source, render_all

SPECS = sorted(Path(__file__).with_name("mistakes").glob("*.mdp"))


def rendered(path):
    text = path.read_text(encoding="utf-8")
    try:
        model = mdpspec.loads(text)
        for policy in model.policies.values():
            policy()
        found = model.warnings
    except mdpspec.SpecError as error:
        found = error.diagnostics
    return render_all(found, Source(path.name, text)) + "\n"


@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.stem)
def test_diagnostics_read_as_recorded(path):
    snapshot = path.with_suffix(".txt")
    if not snapshot.exists():
        snapshot.write_text(rendered(path), encoding="utf-8")
        pytest.fail(f"Read the new {snapshot.name} before keeping it.")
    assert rendered(path) == snapshot.read_text(encoding="utf-8")
