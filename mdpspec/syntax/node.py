"""What every node of the syntax tree can do."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Self, TypeVar

from pydantic import BaseModel, ConfigDict

from mdpspec.diagnostics import Span


class Node(BaseModel):
    """An immutable part of a spec. `span` is None in a node that was built in code."""

    # Building every validator takes longer than solving a small model, so it waits for first use.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    span: Span | None = None

    @property
    def place(self) -> Span:
        """`span`, for code that handles only parsed nodes; the start of the text otherwise."""
        return self.span or Span(1, 1, 1, 1)

    def children(self) -> Iterator["Node"]:
        """The nodes directly inside this one, in the order of its fields."""
        for value in self.__dict__.values():
            if isinstance(value, Node):
                yield value
            elif type(value) is tuple:
                yield from (item for item in value if isinstance(item, Node))

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, each before its children."""
        waiting: list[Node] = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting.extend(reversed([*node.children()]))

    def without_spans(self) -> Self:
        """A copy that equals any other such copy of the same structure."""
        fields = {name: _without_spans(value) for name, value in self.__dict__.items()}
        return self.model_copy(update={**fields, "span": None})


def _without_spans(value: object) -> object:
    if type(value) is tuple:
        return tuple(map(_without_spans, value))
    return value.without_spans() if isinstance(value, Node) else value


N = TypeVar("N", bound=Node)
_set_fields, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[slot].__set__
    for slot in (
        "__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__"
    )
)  # fmt: skip


def unchecked(node_class: type[N], span: Span | None, fields: Mapping[str, object]) -> N:
    """What `model_construct` does, in a quarter of the time and half the memory."""
    return filled(node_class, {**_defaults(node_class), **fields, "span": span})


def filled(node_class: type[N], fields: dict[str, object]) -> N:
    """A node that takes `fields` as they are: every one of its own, in order."""
    node = object.__new__(node_class)
    _set_fields(node, fields)
    _set_given(node, _given(node_class))
    _set_extra(node, None)
    _set_private(node, None)
    return node


@cache
def _defaults(node_class: type[Node]) -> dict[str, object]:
    return {name: field.default for name, field in node_class.model_fields.items()}


@cache
def _given(node_class: type[Node]) -> set[str]:
    """One set serves all nodes of a class, since none can change."""
    return set(node_class.model_fields)
