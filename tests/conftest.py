import os
import subprocess
import sys

import pytest


@pytest.fixture(autouse=True)
def private_sweep_journals(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def mdpspec_command(tmp_path):
    """Runs the real command in an empty folder. No run may end in a traceback."""

    def run(*words, env=(), **options):
        done = subprocess.run(
            [sys.executable, "-m", "mdpspec", *map(str, words)],
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
            cwd=tmp_path,
            env={**os.environ, **dict(env)},
            encoding="utf-8",
            timeout=300,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
