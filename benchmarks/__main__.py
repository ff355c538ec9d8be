"""Every benchmark in turn, each in a process of its own: `python -m benchmarks [NAME...]`."""

import subprocess
import sys

NAMES = (
    *("exact", "building", "learning", "criteria", "scaling", "edges", "parsing"),
    *("sweeps", "formats", "analysis", "pictures"),
)

for name in sys.argv[1:] or NAMES:
    print(f"## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
