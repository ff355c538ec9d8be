"""The policy file: the JSON document of `--json` and `-o policy.json`."""

from itertools import repeat
from typing import Any, BinaryIO

import numpy as np
import orjson

from mdpspec.jsonform import json_bytes, spelled
from mdpspec.memory import collector_paused
from mdpspec.model.arrays import Floats
from mdpspec.policy.batches import Batch, batches
from mdpspec.policy.solution import Solution

FORMAT = "mdpspec-policy/1"


def heading(solution: Solution) -> dict[str, Any]:
    """All of the document but its states."""
    criterion = solution.model.criterion
    facts = {
        "format": FORMAT,
        "optimal": solution.optimal,
        "error_bound": solution.error_bound,
        "loss_bound": solution.loss_bound,
        "tolerance": solution.tolerance,
        "start_value": solution.start_value,
        "criterion": {"kind": criterion.kind, **vars(criterion)},
        "stages": solution.stages,
        "notes": [*solution.model.notes, *solution.notes],
        **solution.facts(),
    }
    optional = {"rules": solution.rules, "history": solution.history, "trace": solution.trace}
    return facts | {name: value for name, value in optional.items() if value}


def write_document(solution: Solution, file: BinaryIO) -> None:
    """One state a line, so that a million of them need little memory and suit `grep` and `diff`."""
    file.write(json_bytes(heading(solution)).removesuffix(b"\n}\n") + b',\n  "states": [')
    with collector_paused():
        for batch in batches(solution):
            file.write(b",\n    " if batch.first else b"\n    ")
            file.write(b",\n    ".join(map(orjson.dumps, _rows(batch))))
    file.write(b"\n  ]\n}\n")


def _rows(batch: Batch) -> list[dict[str, Any]]:
    solution, states = batch.solution, batch.solution.model.states
    columns: dict[str, list[Any]] = {"state": batch.names()}
    if states.variables:
        columns["variables"] = states.values_between(batch.first, batch.stop)
    columns["action"] = batch.actions()
    columns["value"] = _numbers(solution.state_values[batch.states])
    if solution.state_biases is not None:
        columns["bias"] = _numbers(solution.state_biases[batch.states])
    columns["q"] = batch.by_action(_numbers(solution.choice_values[batch.choices]))
    columns["ties"] = batch.ties()
    if solution.choice_frequencies is not None:
        frequencies = _numbers(solution.choice_frequencies[batch.choices])
        columns["frequencies"] = batch.by_action(frequencies)
    if solution.schedule is not None:
        columns["schedule"] = batch.schedules()
    return list(map(dict, map(zip, repeat(tuple(columns)), zip(*columns.values(), strict=True))))


def _numbers(values: Floats) -> list[Any]:
    numbers: list[Any] = (values + 0.0).tolist()  # the sum turns -0.0 into 0.0
    return numbers if np.isfinite(values).all() else spelled(numbers)
