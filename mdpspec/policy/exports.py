"""A solution as a CSV table, and as NumPy arrays."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np

from mdpspec.cells import guarded, write_rows
from mdpspec.jsonform import json_bytes
from mdpspec.memory import collector_paused
from mdpspec.model.names import VariableStates, written
from mdpspec.policy.batches import Batch, actions_of, batches
from mdpspec.policy.document import heading
from mdpspec.policy.solution import Solution

STEPS_LEFT = "steps_left="
OWN_COLUMNS = ("state", "action", "value", "bias")


def write_table(solution: Solution, file: BinaryIO) -> None:
    """One row a state. Under a horizon, a further column for each number of steps left."""
    with collector_paused():
        for batch in batches(solution, guarded):
            titles, columns = zip(*_columns(batch), strict=True)
            write_rows(file, [] if batch.first else [titles])
            write_rows(file, zip(*columns, strict=True))


def _columns(batch: Batch) -> Iterator[tuple[str, Iterable[object]]]:
    solution, states = batch.solution, batch.solution.model.states
    yield "state", batch.names() if states.variables else map(guarded, batch.names())
    if isinstance(states, VariableStates):
        yield from _variable_columns(states, batch)
    yield "action", batch.actions()
    yield "value", (solution.state_values[batch.states] + 0.0).tolist()
    if solution.state_biases is not None:
        yield "bias", (solution.state_biases[batch.states] + 0.0).tolist()
    if solution.schedule is not None:
        for step, actions in enumerate(zip(*batch.schedules(), strict=True)):
            yield f"{STEPS_LEFT}{len(solution.schedule) - step}", actions


def _variable_columns(states: VariableStates, batch: Batch) -> Iterator[tuple[str, list[Any]]]:
    slots = [slot for variable in states.variables for slot in variable.slot_names]
    columns = states.slots_between(batch.first, batch.stop)
    end = [None] * (batch.stop > states.row_count)
    for slot, domain, values in zip(slots, states.slot_domains, columns, strict=True):
        if not isinstance(domain, range):
            cells = {value: guarded(written(value)) for value in set(values)}
            values = [cells[value] for value in values]
        yield f"var {slot}" if slot in OWN_COLUMNS else slot, [*values, *end]


def write_arrays(solution: Solution, file: BinaryIO) -> None:
    """Plain arrays that `numpy.load` reads without pickles."""
    model = solution.model
    arrays: dict[str, Any] = {
        "heading": json_bytes(heading(solution)).decode(),
        "states": list(model.states),
        "variables": np.array(model.states.variable_names, str),
        "actions": np.array(model.action_names, str),
        "policy": actions_of(model, solution.choices),
        "values": solution.state_values,
        "choice_starts": model.choice_starts,
        "choice_actions": model.choice_actions,
        "q": solution.choice_values,
        "tied": solution.tied,
        "schedule": solution.schedule,
        "bias": solution.state_biases,
        "frequencies": solution.choice_frequencies,
    }
    np.savez(file, **{name: array for name, array in arrays.items() if array is not None})
