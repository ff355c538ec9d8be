"""The names that a spec defines outside any body, and the symbols that its domains declare."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import TypeVar

from mdpspec.diagnostics import Diagnostic
from mdpspec.syntax import tree

Definition = tree.Param | tree.Let | tree.Var
Kind = TypeVar("Kind")

EDGE_FORM = (tree.Edge, tree.States, tree.Actions, tree.Start, tree.Terminal)
RULE_FORM = (tree.Var, tree.Action, tree.StartWhen, tree.TerminalWhen, tree.Final, tree.EachStep)


def defined_twice(name: tree.Name, earlier: tree.Node) -> Diagnostic:
    where = f", on line {earlier.span.line}" if earlier.span else ""
    message = f"`{name.text}` is already defined{where}."
    return Diagnostic("duplicate-name", message, name.span, "Give one of them another name.")


class Definitions:
    """`settings` replace the values of parameters."""

    def __init__(self, spec: tree.Spec, settings: Mapping[str, tree.Expression]) -> None:
        self.mistakes: list[Diagnostic] = []
        self.named: dict[str, Definition] = {}
        self.symbols: dict[str, tree.Name] = {}
        self._statements = defaultdict(list)
        for statement in spec.statements:
            self._statements[type(statement)].append(statement)
            if isinstance(statement, Definition):
                self._define(statement)
        self.variables = [each for each in self.named.values() if isinstance(each, tree.Var)]
        self._declare_symbols()
        self.replaced = [self.named[name] for name in settings if name in self.named]
        for old in self.replaced:
            self.named[old.name.text] = old.model_copy(update={"value": settings[old.name.text]})
        self._declare_symbols()

    def all(self, kind: type[Kind]) -> list[Kind]:
        return self._statements[kind]  # type: ignore[index, return-value]

    def first_of(self, kinds: Collection[type[tree.Node]]) -> tree.Node | None:
        firsts = [each for kind in kinds for each in self.all(kind)[:1]]
        return min(firsts, key=lambda statement: statement.span or (), default=None)

    def function(self, name: str) -> tree.Let | None:
        found = self.named.get(name)
        return found if isinstance(found, tree.Let) and found.parameters is not None else None

    def _define(self, statement: Definition) -> None:
        earlier = self.named.setdefault(statement.name.text, statement)
        if earlier is not statement:
            self.mistakes.append(defined_twice(statement.name, earlier.name))

    def _declare_symbols(self) -> None:
        for variable in self.variables:
            self._declare(variable.domain, ())
        for action in self.all(tree.Action):
            names = [parameter.name.text for parameter in action.parameters]
            for place, parameter in enumerate(action.parameters):
                self._declare(parameter.domain, names[:place])

    def _declare(self, domain: tree.Expression, local: Collection[str]) -> None:
        waiting = [(domain, False, local)]
        followed = set()
        while waiting:
            node, is_member, local = waiting.pop()
            name = node.function if isinstance(node, tree.Call) else node
            if not isinstance(name, tree.Name):
                is_member |= isinstance(node, tree.SetOf | tree.ListOf)
                waiting += [(part, is_member, local) for part in _possible_values(node)]
            elif name.text in local or (name.text, is_member) in followed:
                continue
            elif isinstance(found := self.named.get(name.text), tree.Let | tree.Param):
                followed.add((name.text, is_member))
                own = [each.text for each in getattr(found, "parameters", None) or ()]
                waiting.append((found.value, is_member, own))
            elif is_member and not found and name is node and not self._is_criterion(name.text):
                self.symbols.setdefault(name.text, name)

    def _is_criterion(self, name: str) -> bool:
        return name == "horizon" and bool(self.all(tree.Horizon))


def _possible_values(node: tree.Expression) -> Iterator[tree.Expression]:
    match node:
        case tree.SetOf() | tree.ListOf():
            yield from node.items
        case tree.Conditional():
            yield from (node.value, node.otherwise)
        case tree.Index():
            yield node.container
        case tree.MapOf():
            yield from (entry.value for entry in node.entries)
