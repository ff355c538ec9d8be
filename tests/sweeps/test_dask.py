"""A real scheduler and two worker processes, all on 127.0.0.1."""

import json
import os
import signal
import socket

import pytest
from distributed import Client, LocalCluster

import mdpspec
from mdpspec import executors, progress

ROBOT = mdpspec.example("robot")


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **local,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize(
    "words",
    [
        ["sweep", ROBOT, "--vary", "stays_low=0.1:0.9:0.2", "--policy", "never_recharge"],
        ["compare", ROBOT, "--method", "sarsa", "--seeds", 3, "--episodes", 5],
    ],
    ids=lambda words: words[0],
)
def test_a_cluster_gives_the_local_results(client, mdpspec_command, words):
    remote = mdpspec_command(*words, "--json", "--scheduler", client.scheduler.address)
    assert json.loads(remote.stdout) == json.loads(mdpspec_command(*words, "--json").stdout)


def test_a_sweep_survives_the_death_of_a_worker(client):
    vary = {"stays_low": "0:1:0.02"}
    victim, _ = client.run(os.getpid).values()

    def kill_midway(news):
        if news.startswith("Sweeping: 5 of"):
            os.kill(victim, signal.SIGKILL)

    with progress.listening(kill_midway):
        remote = mdpspec.sweep(ROBOT, vary, executor=client.get_executor(pure=False))
    assert victim not in client.run(os.getpid).values()
    assert remote == mdpspec.sweep(ROBOT, vary)


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(mdpspec.MdpspecError, match=address), executors.dask_executor(address):
            pass
