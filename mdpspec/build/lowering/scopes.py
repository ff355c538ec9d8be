"""The values of a spec's parameters, named expressions and functions."""

from collections.abc import Callable, Hashable

from mdpspec.build.lowering.context import Context
from mdpspec.build.lowering.definitions import Definitions
from mdpspec.build.lowering.expressions import Bindings, Expressions
from mdpspec.build.lowering.names import CRITERIA, NameCheck
from mdpspec.build.lowering.values import MistakeError, Scalar, TooLargeError, Value, mistake
from mdpspec.syntax import tree

STEPS_PER_CALL = 4


class Scope:
    """What the names mean, given the state variables that are bound so far. Each definition, and
    each call with the same arguments, is worked out once. `constants` is the scope without any
    variables, which does this for all that reads none.
    """

    def __init__(
        self,
        context: Context,
        definitions: Definitions,
        names: NameCheck,
        criterion: Callable[[tree.Name], Value],
        constants: "Scope | None" = None,
    ) -> None:
        self.context, self.definitions, self._names = context, definitions, names
        self._criterion, self._constants = criterion, constants or self
        self._ranks = {name: rank for rank, name in enumerate(names.order)}
        self._calls: dict[Hashable, Value | None] = {}
        self._prepared: set[str] = set()
        self.values: Bindings = {}

    def with_variables(self) -> "Scope":
        """A scope whose `values` the caller gives the state variables, in declared order."""
        return Scope(self.context, self.definitions, self._names, self._criterion, self)

    def expressions(self) -> Expressions:
        expressions = Expressions(self.context, self.value, self._call)
        expressions.declared.update(each.name.text for each in self.definitions.variables)
        return expressions

    def value(self, name: tree.Name) -> Value:
        text = name.text
        if text in self.definitions.symbols:
            return self.context.symbol(text)
        if text not in self.definitions.named and text in CRITERIA:
            return self._criterion(name)
        if (value := self._owner(name).values.get(text)) is None:
            raise MistakeError
        return value

    def _owner(self, name: tree.Name) -> "Scope":
        """The scope that holds a definition, with all that it uses worked out."""
        if name.text not in self._ranks:
            raise MistakeError
        variable = self._names.reads.get(name.text)
        if variable is not None and variable not in self.values:
            raise self._too_early(name, variable)
        owner = self._holder(name.text)
        if name.text not in owner._prepared:
            self._prepare(name.text)
        return owner

    def _holder(self, name: str) -> "Scope":
        return self if name in self._names.reads else self._constants

    def _too_early(self, name: tree.Name, variable: str) -> MistakeError:
        subject = f"`{variable}` is" if variable == name.text else (
            f"`{name.text}` reads `{variable}`, which is"
        )  # fmt: skip
        if self is self._constants:
            message = f"{subject} a state variable, but a constant is needed here."
            return mistake("not-constant", message, name.span, "Use numbers and parameters.")
        message = f"{subject} not declared above this variable."
        return mistake("not-constant", message, name.span, f"Move `var {variable}` up.")

    def _prepare(self, name: str) -> None:
        """In order of dependence, so that a long chain of definitions needs no deep stack."""
        waiting, needed = [name], {name}
        while waiting:
            for used in self._names.uses[waiting.pop()] - needed:
                if used in self._ranks and used not in self._holder(used)._prepared:
                    needed.add(used)
                    waiting.append(used)
        for each in sorted(needed, key=self._ranks.__getitem__):
            self._holder(each)._work_out(each)

    def _work_out(self, name: str) -> None:
        definition = self.definitions.named[name]
        if name in self._prepared:
            return
        if not (isinstance(definition, tree.Var) or self.definitions.function(name)):
            scope = self._constants if isinstance(definition, tree.Param) else self
            with self.context.reporting():
                value = scope.expressions().value(definition.value)
                if isinstance(definition, tree.Param) and isinstance(value, Scalar):
                    self.context.constant(value)
                self.values[name] = value
        self._prepared.add(name)

    def _call(self, node: tree.Call, caller: Expressions) -> Value | None:
        function = self.definitions.function(node.function.text)
        if function is None:
            return None
        names = [parameter.text for parameter in function.parameters or ()]
        arguments = [caller.value(argument) for argument in node.arguments]
        if len(names) != len(arguments):
            raise MistakeError
        calls = self._owner(node.function)._calls
        key = (function.name.text, *map(_identity, arguments))
        if key not in calls:
            self.context.spend(STEPS_PER_CALL + len(self.definitions.variables) // 16, node.span)
            calls[key] = None
            inner = self.expressions()
            inner.bound.update(zip(names, arguments, strict=True))
            try:
                calls[key] = inner.value(function.value)
            except RecursionError:
                message = "Functions call one another too deeply to be written out."
                too_deep = mistake("too-deep", message, node.span, "Use fewer layers of them.")
                raise TooLargeError(too_deep.diagnostic) from None  # type: ignore[arg-type]
        if (result := calls[key]) is None:
            raise MistakeError
        return result


def _identity(value: Value) -> Hashable:
    if isinstance(value, Scalar):
        return value.kind, value.term, value.fault, value.chance, value.symbols
    return value
