"""What each name in a tree refers to."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from mdpspec.diagnostics import Span
from mdpspec.syntax import tree

Role = Literal[
    "state", "action", "policy", "constant", "function", "variable", "local", "symbol", "built-in"
]


class Symbol(NamedTuple):
    """A named thing. `scope`, the block or expression of a local, tells namesakes apart."""

    role: Role
    name: str
    scope: Span | None = None


class Use(NamedTuple):
    span: Span
    symbol: Symbol
    defines: bool = False


Scope = dict[str, Symbol]


def uses_in(spec: tree.Spec) -> list[Use]:
    """Every name in the tree, in the order of the text."""
    resolver = _Resolver(spec)
    uses = [use for node in spec.statements for use in resolver.statement(node)]
    declared = {use.symbol for use in uses}
    uses += (use for use in resolver.texts if use.symbol in declared)
    return sorted(uses, key=lambda use: use.span)


def defined_by(statement: tree.Node) -> Symbol | None:
    """What a statement outside any block gives a name to."""
    match statement:
        case tree.Let(parameters=tuple()):
            return Symbol("function", statement.name.text)
        case tree.Param() | tree.Let():
            return Symbol("constant", statement.name.text)
        case tree.Var():
            return Symbol("variable", statement.name.text)
        case tree.Action():
            return Symbol("action", statement.name.text)
        case tree.Policy():
            return Symbol("policy", statement.name.text)
    return None


def _named(role: Role, names: Iterable[tree.Name], defines: bool = False) -> Iterator[Use]:
    return (Use(name.place, Symbol(role, name.text), defines) for name in names)


class _Resolver:
    def __init__(self, spec: tree.Spec) -> None:
        defined = filter(None, map(defined_by, spec.statements))
        self.globals = {
            **{name: Symbol("built-in", name) for name in ("discount", "horizon")},
            **{each.name: each for each in defined if each.role not in {"action", "policy"}},
        }
        edges = (node for node in spec.statements if isinstance(node, tree.Edge))
        self.named_after_targets = {edge.target.text for edge in edges if not edge.action}
        self.texts: list[Use] = []  # quoted text, which may be another way to write a symbol

    def statement(self, node: tree.Node) -> Iterator[Use]:
        labels: list[Use] = []
        if symbol := defined_by(node):
            labels.append(Use(vars(node)["name"].place, symbol, defines=True))
        match node:
            case tree.States():
                labels += _named("state", node.names, defines=True)
            case tree.Actions():
                labels += _named("action", node.names, defines=True)
            case tree.Start() | tree.Terminal():
                labels += _named("state", node.states)
            case tree.Edge():
                labels += _named("state", [*node.sources, node.target])
                labels += _named("action", filter(None, [node.action]))
        scope = Scope()
        if isinstance(node, tree.Let):
            labels += (_define(name, scope, node) for name in node.parameters or ())
        yield from labels
        done = {label.span for label in labels}
        yield from self._each(
            (each for each in node.children() if each.span not in done), scope, node
        )

    def _inner(self, node: tree.Node, scope: Scope, owner: tree.Node) -> Iterator[Use]:
        """The uses within `node`. What it defines for the rest of `owner` is added to `scope`."""
        match node:
            case tree.Name():
                yield Use(node.place, self._meaning(node, scope, "symbol"))
            case tree.Text():
                self.texts.append(Use(node.place, Symbol("symbol", node.value)))
            case tree.Call():
                called = self.globals.get(node.function.text)
                role: Role = "function" if called and called.role == "function" else "built-in"
                yield from _named(role, [node.function])
                yield from self._each(node.arguments, scope, owner)
            case tree.Let() | tree.Parameter():
                yield from self._each([*node.children()][1:], scope, owner)
                yield _define(node.name, scope, owner)
            case tree.Draw() if self._meaning(node.target.name, scope, "local").scope is None and (
                node.target.name.text not in self.globals and not node.target.primed
            ):
                yield from self._inner(node.distribution, scope, owner)
                yield _define(node.target.name, scope, owner)
            case tree.For() | tree.Comprehension() | tree.MapComprehension():
                own = dict(scope)
                yield _define(node.variable, own, node)
                others = (child for child in node.children() if child is not node.variable)
                yield from self._each(others, own, node)
            case tree.Branch() | tree.If():
                yield from self._each(node.children(), dict(scope), node)
            case tree.PolicyRule():
                yield self._chosen(node.action)
                yield from self._each([*node.children()][1:], scope, owner)
            case tree.PolicyEntry():
                yield from _named("state", [node.state])
                yield self._chosen(node.action)
            case _:
                yield from self._each(node.children(), scope, owner)

    def _each(self, nodes: Iterable[tree.Node], scope: Scope, owner: tree.Node) -> Iterator[Use]:
        for node in nodes:
            yield from self._inner(node, scope, owner)

    def _meaning(self, name: tree.Name, scope: Scope, otherwise: Role) -> Symbol:
        return scope.get(name.text) or self.globals.get(name.text) or Symbol(otherwise, name.text)

    def _chosen(self, action: tree.Name) -> Use:
        role: Role = "state" if action.text in self.named_after_targets else "action"
        return Use(action.place, Symbol(role, action.text))


def _define(name: tree.Name, scope: Scope, owner: tree.Node) -> Use:
    scope[name.text] = Symbol("local", name.text, owner.place)
    return Use(name.place, scope[name.text], defines=True)
