"""What every node of the syntax tree can do."""

from collections.abc import Iterator
from typing import Self

from pydantic import BaseModel, ConfigDict

from mdpspec.diagnostics import Span


class Node(BaseModel):
    """An immutable part of a spec. `span` is None in a node that was built in code."""

    # Building every validator takes longer than solving a small model, so it waits for first use.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    span: Span | None = None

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
