"""An archive as a model: one that mdpspec wrote, or plain arrays of transitions and rewards."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from mdpspec.diagnostics import Source, SpecError, UsageError
from mdpspec.formats.archive.checks import first_fault
from mdpspec.formats.archive.layout import ARRAYS, FAMILY, FORMAT, Header, RuleStates
from mdpspec.formats.archive.members import Arrays, damaged, read_arrays
from mdpspec.formats.common import Fixed, failure, policy_error, refuse_above
from mdpspec.limits import Limits
from mdpspec.model.criterion import Criterion, CriterionChoice
from mdpspec.model.model import Model
from mdpspec.model.names import Action, ListedStates, NumberedStates, States, VariableStates

KIND = "a `.npz` model"
PLAIN_NAMES = [("transitions", "rewards", None), ("P", "R", None), ("Q", "R", "quantecon")]


def opened(content: bytes, source: Source, limits: Limits) -> Fixed:
    arrays = read_arrays(content, source, limits)
    if {"policy", "values", "heading"} <= arrays.keys():
        raise policy_error(source)
    tag = str(arrays.get("format", ""))
    if not tag.startswith(FAMILY):
        return _plain(arrays, source, limits)
    if tag != FORMAT:
        message = f"The archive is in the format `{tag[:40]}`, but this mdpspec reads `{FORMAT}`."
        raise failure(source, "format-version", message, "Upgrade mdpspec.")
    model = _model(arrays, source, limits)
    criterion = model.criterion
    stated = (
        CriterionChoice(average=True)
        if criterion.average
        else CriterionChoice(criterion.discount, criterion.horizon)
    )
    return Fixed(model, KIND, stated)


def _plain(arrays: Arrays, source: Source, limits: Limits) -> Fixed:
    from mdpspec.formats.matrices import from_arrays

    for transitions, rewards, layout in PLAIN_NAMES:
        if {transitions, rewards} <= arrays.keys():
            try:
                model = from_arrays(
                    arrays[transitions], arrays[rewards], layout=layout, discount=1, limits=limits
                )
            except SpecError as error:
                raise SpecError(error.diagnostics, source) from None
            except UsageError as error:
                raise failure(source, "array-shape", str(error)) from None
            return Fixed(replace(model, source=source), KIND)
    hint = (
        "mdpspec reads the archives that it writes, and arrays named `transitions` and `rewards`."
    )
    raise failure(source, "not-a-model", "This archive holds no model.", hint)


def _vector(
    arrays: Arrays, name: str, kinds: Sequence[type[np.generic]], source: Source
) -> NDArray[Any]:
    if name not in arrays:
        raise damaged(source, f"it lacks `{name}`")
    if arrays[name].ndim != 1 or arrays[name].dtype not in kinds:
        raise damaged(source, f"`{name}` is not a vector of {kinds[0].__name__}")
    return arrays[name]


def _model(arrays: Arrays, source: Source, limits: Limits) -> Model:
    try:
        header = Header.model_validate_json(_vector(arrays, "header", [np.uint8], source).tobytes())
    except ValidationError:
        raise damaged(source, "its header cannot be read") from None
    if header.average and (header.horizon or header.discount != 1):
        raise damaged(source, "it has two criteria")
    own: dict[str, Any] = {
        name: _vector(arrays, name, [kind], source) for name, kind in ARRAYS.items()
    }
    for limit, name in [
        ("states", "final_values"),
        ("choices", "choice_nodes"),
        ("outcomes", "outcome_targets"),
    ]:
        size = len(own[name])
        refuse_above(limits, limit, size, f"The model has {size:,} {limit}.", source)
    policies = {
        name: _vector(arrays, f"policy_{number}", [np.int32], source)
        for number, name in enumerate(header.policies)
    }
    model = Model(
        criterion=Criterion(header.discount, header.horizon, header.average, header.minimize),
        states=_states(header, arrays, source),
        actions=[Action(*action) for action in header.actions],
        policies={name: partial(np.copy, choices) for name, choices in policies.items()},
        source=source,
        limits=limits,
        notes=header.notes,
        **own,
    )
    if fault := first_fault(model, list(policies.values())):
        raise damaged(source, fault)
    return model


def _states(header: Header, arrays: Arrays, source: Source) -> States:
    described = header.states
    if described is None:
        return NumberedStates(len(arrays["final_values"]))
    if not isinstance(described, RuleStates):
        return ListedStates(described)
    variables = [each.restored() for each in described.variables]
    count = sum(1 if variable.length is None else variable.length for variable in variables)
    kinds: list[type[np.generic]] = [np.uint8, np.uint16, np.uint32, np.uint64]
    slots = [_vector(arrays, f"slot_{number}", kinds, source) for number in range(count)]
    return VariableStates(variables, slots, described.has_end)
