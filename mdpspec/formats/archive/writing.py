"""A model into an archive, as it is: shared chance nodes stay shared."""

from dataclasses import asdict
from typing import Any, BinaryIO

import numpy as np

from mdpspec.formats.archive.layout import ARRAYS, FORMAT, Header, RuleStates, StoredVariable
from mdpspec.formats.encodings import named_policies
from mdpspec.model.model import Model
from mdpspec.model.names import NumberedStates, States, VariableStates


def write(model: Model, file: BinaryIO) -> tuple[str, ...]:
    policies, notes = named_policies(model)
    header = Header(
        **asdict(model.criterion),
        states=_described(model.states),
        actions=[(action.name, action.arguments) for action in model.actions],
        policies=list(policies),
        notes=model.notes,
    )
    slots = model.states.positions if isinstance(model.states, VariableStates) else ()
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "header": np.frombuffer(header.model_dump_json().encode(), np.uint8),
        **{name: getattr(model, name) for name in ARRAYS},
        **{f"slot_{number}": slot for number, slot in enumerate(slots)},
        **{f"policy_{number}": choices for number, choices in enumerate(policies.values())},
    }
    np.savez(file, **arrays)
    return notes


def _described(states: States) -> list[str] | RuleStates | None:
    if isinstance(states, VariableStates):
        variables = list(map(StoredVariable.of, states.variables))
        return RuleStates(variables=variables, has_end=states.has_end)
    return None if isinstance(states, NumberedStates) else list(states)
