"""What the machine can do to a run: each ends cleanly, and damages no file."""

import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import mdpspec

ROOT = Path(__file__).parents[2]
ROOMS = mdpspec.example("rooms")
COMPILED_RUN = ["solve", ROOMS, "--updates", 2_000_000]


def test_a_full_disk_keeps_the_old_file(mdpspec_command, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (tmp_path / "policy.json").write_text("old")
    quiet = {"PYTHONDONTWRITEBYTECODE": "1"}
    done = mdpspec_command("solve", ROOMS, "-o", "policy.json", preexec_fn=fill_disk, env=quiet)
    assert done.returncode == 1
    assert "Cannot write `policy.json`" in done.stderr
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_full_disk_only_stops_compiled_kernels_from_being_kept(mdpspec_command, tmp_path):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    env = {"PYTHONDONTWRITEBYTECODE": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert "Proved optimal" in mdpspec_command(*COMPILED_RUN, preexec_fn=fill_disk, env=env).stdout


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_full_standard_output_is_an_error(mdpspec_command, flags):
    with open("/dev/full", "w") as full:
        done = mdpspec_command("solve", ROOMS, *flags, stdout=full)
    assert done.returncode == 1
    assert "No space left" in done.stderr


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_ends_the_run_in_silence(mdpspec_command, flags):
    reader, writer = os.pipe()
    os.close(reader)
    done = mdpspec_command("solve", ROOMS, *flags, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_long_work_shows_progress_on_a_terminal_and_stops_at_ctrl_c(tmp_path):
    (tmp_path / "policy.json").write_text("old")
    screen, terminal = pty.openpty()
    words = ["solve", str(ROOMS), "--updates", str(10**14), "-o", "policy.json"]
    with subprocess.Popen(
        [sys.executable, "-m", "mdpspec", *words],
        stderr=terminal,
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        os.close(terminal)
        try:
            shown = b""
            while b"updates" not in shown:
                shown += os.read(screen, 1000)
            run.send_signal(signal.SIGINT)
            assert run.wait(60) == 130
        finally:
            run.kill()
    assert b"Interrupted." in os.read(screen, 10_000)
    os.close(screen)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_terminal_without_utf_8_gets_escapes(mdpspec_command, tmp_path):
    (tmp_path / "a.mdp").write_text("discount 0.5\n廃棄 -> 廃棄", encoding="utf-8")
    done = mdpspec_command("solve", "a.mdp", env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0
    assert r"\u5ec3" in done.stdout


def test_two_first_runs_at_once_agree(mdpspec_command, tmp_path):
    def run(_):
        return mdpspec_command(*COMPILED_RUN, env={"NUMBA_CACHE_DIR": str(tmp_path)}).stdout

    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(run, range(2))
    assert "Proved optimal" in one
    assert one == other == run("from the cache")
    assert list(tmp_path.rglob("*.nbc"))


def test_an_install_where_nothing_can_be_cached_still_solves(mdpspec_command, tmp_path):
    """A file stands where each cache folder would go, which stops even root."""
    package, no_cache = tmp_path / "mdpspec", shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "mdpspec", package, ignore=no_cache)
    shutil.copytree(ROOT / "grammars", package / "grammars", ignore=no_cache)
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], "/dev/null/folder")
    done = mdpspec_command(*COMPILED_RUN, env=nowhere)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Proved optimal" in done.stdout


@pytest.mark.parametrize("command", ["solve", "convert"])
def test_no_output_replaces_its_input_under_another_name(mdpspec_command, tmp_path, command):
    table = "state,action,next_state,probability,reward\na,go,a,1,1\n"
    (tmp_path / "model.csv").write_text(table)
    (tmp_path / "link.csv").symlink_to("model.csv")
    done = mdpspec_command(command, "model.csv", "--discount", 0.9, "-o", "link.csv")
    assert done.returncode == 2
    assert (tmp_path / "model.csv").read_text() == table


@pytest.mark.parametrize("mishap", ["hidden_by_an_import()", "SwallowedInCallback()"])
def test_ctrl_c_is_heeded_where_python_loses_it(mishap):
    script = f"""
import signal
from mdpspec.cli import examples, main

def hidden_by_an_import():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("a broken extension") from None

class SwallowedInCallback:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
examples.command.callback = lambda name: print(bool({mishap}))
main.main()
"""
    words = [sys.executable, "-c", script, "examples"]
    done = subprocess.run(words, capture_output=True, text=True, timeout=300, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "Interrupted.\n")


@pytest.mark.parametrize("ending", ["os.killpg(0, signal.SIGINT)", "os.kill(os.getpid(), 9)"])
def test_workers_that_are_still_starting_end_with_their_parent(ending):
    """Workers hold the same pipes, so the run is over only once they have all gone."""
    script = f"""
import os, signal, time
from mdpspec.cli import examples, main
from mdpspec.executors import local_workers

def work(name):
    with local_workers(1):
        time.sleep(0.05)
        {ending}
        time.sleep(300)

signal.signal(signal.SIGINT, signal.default_int_handler)
examples.command.callback = work
main.main()
"""
    words = [sys.executable, "-c", script, "examples"]
    options = {"capture_output": True, "text": True, "start_new_session": True}
    done = subprocess.run(words, **options, timeout=120, check=False)
    if "SIGINT" in ending:
        assert (done.returncode, done.stderr) == (130, "Interrupted.\n")
    else:
        assert done.returncode == -9
