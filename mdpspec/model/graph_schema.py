"""The attributes that a graph, its nodes and its edges may carry. Others are ignored."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from mdpspec.diagnostics import Diagnostic
from mdpspec.model.validation import MOST_OF_A_KIND, fault

Data = TypeVar("Data")


class GraphData(TypedDict, total=False):
    discount: float | None
    horizon: int | None
    average: bool
    minimize: bool
    actions: list[Any]


class NodeData(TypedDict, total=False):
    terminal: bool
    terminal_reward: float
    final_reward: float
    start: float


class EdgeData(TypedDict, total=False):
    action: Any
    probability: Annotated[float, Field(validation_alias=AliasChoices("probability", "prob"))]
    reward: float
    cost: float
    weight: float


GRAPH = TypeAdapter(list[GraphData])
NODES = TypeAdapter(list[NodeData])
EDGES = TypeAdapter(list[EdgeData])

_EXPECTED = {"bool": "true or false", "int": "a whole number", "list": "a list"}


def validated(
    schema: TypeAdapter[list[Data]],
    attributes: Sequence[dict[str, Any]],
    words: Callable[[int], str],
    found: list[Diagnostic],
) -> list[Data] | None:
    """The attributes with their types, or None after adding to `found` what is wrong."""
    try:
        return schema.validate_python(attributes)
    except ValidationError as error:
        for detail in error.errors()[:MOST_OF_A_KIND]:
            owner, name = detail["loc"][:2]
            expected = _EXPECTED.get(detail["type"].partition("_")[0], "a number")
            message = f"The `{name}` of {words(int(owner))} is {detail['input']!r:.60}."
            found.append(fault("attribute-type", None, message, f"It must be {expected}."))
        return None
