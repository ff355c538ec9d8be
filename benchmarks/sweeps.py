"""A sweep on one core, on all local cores, and on a Dask cluster of as many workers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.harness import MDPSPEC, WORKLOADS, duration, print_table, run_command, times
from mdpspec.threads import core_count

SWEEP = ("sweep", WORKLOADS / "tandem.mdp", "--vary", "discount=0.96:0.991:0.001", "--json")


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


@contextmanager
def cluster() -> Iterator[str]:
    import dask
    from distributed import LocalCluster

    # By default each freed array goes back to the system, and the next one faults in anew.
    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})

    with LocalCluster(
        n_workers=core_count(),
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        env={"MDPSPEC_THREADS": "1"},
    ) as local:
        yield local.scheduler_address


def main() -> None:
    timing = {"repeats": 1, "limit": 300}
    run_command(MDPSPEC, *SWEEP[:3], "discount=0.98,0.99", **timing)  # compiles, if need be
    with one_core():
        runs = {"One core": run_command(MDPSPEC, *SWEEP, **timing)}
    runs[f"{core_count()} local cores"] = run_command(MDPSPEC, *SWEEP, **timing)
    with cluster() as address:
        remote = run_command(MDPSPEC, *SWEEP, "--scheduler", address, **timing)
    runs[f"Dask, {core_count()} workers"] = remote
    alone = runs["One core"]
    assert all(run.result == alone.result and not run.failure for run in runs.values())
    points = alone.result.count('"params"')
    print_table(
        [f"{points} points of tandem, with rules", "Whole command", "Rate against one core"],
        (
            [where, duration(run.seconds), times(alone.seconds / run.seconds)]
            for where, run in runs.items()
        ),
    )


if __name__ == "__main__":
    main()
