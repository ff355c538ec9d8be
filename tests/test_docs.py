"""Every example in the README and the docs runs, and prints what the page says that it does."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import mdpspec

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# A bound near rounding error differs from one processor to the next.
ROUNDING = re.compile(r"\d(\.\d+)?e-(09|[1-9]\d+)")


def normalized(text):
    return " ".join(ROUNDING.sub("tiny", text).split())


def run_session(session):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for entry in re.split(r"^\$ ", session.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, _, shown = entry.partition("\n")
        done = subprocess.run(
            command,
            shell=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env={**os.environ, "PATH": path},
        )
        assert done.returncode == 0 or "error:" in shown, f"{command}\n{done.stdout}"
        rest = normalized(done.stdout)
        for piece in filter(None, map(normalized, re.split(r"\.\.\.|\n", shown))):
            _, found, rest = rest.partition(piece)
            assert found, f"`{command}` did not print `{piece}`:\n{done.stdout}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    text = page.read_text(encoding="utf-8")
    for language, code in BLOCK.findall(text):
        if language == "mdp":
            if named := re.match(r"# (\S+\.mdp)\b", code):
                Path(named[1]).write_text(code, encoding="utf-8")
            if not named or not re.search(rf"{named[1]}:\d+:\d+: error:", text):
                mdpspec.loads(code)
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "console":
            run_session(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
