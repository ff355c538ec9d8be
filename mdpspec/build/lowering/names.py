"""Checks every use of a name, also in code that never runs, and finds what depends on what."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter

from mdpspec.build.lowering import hints
from mdpspec.build.lowering.builtins import AGGREGATES, DISTRIBUTIONS, FUNCTIONS
from mdpspec.build.lowering.context import Context
from mdpspec.build.lowering.definitions import Definitions, defined_twice
from mdpspec.diagnostics import MOST_SHOWN, Diagnostic, closest, counted
from mdpspec.syntax import tree

CRITERIA = ("discount", "horizon")


class NameCheck:
    """`order` lists the definitions that are not circular, each after those that it uses, and
    `reads` gives the last declared state variable that each needs.
    """

    def __init__(self, definitions: Definitions, context: Context) -> None:
        self._definitions, self._context = definitions, context
        self._locals: dict[str, tree.Name] = {}
        self._changeable: set[str] = set()
        self._ended: dict[str, tree.Name] = {}  # changeable names whose blocks are over
        self._in_body = False
        self.used: set[str] = set()
        self.uses = {name: self._uses_of(each) for name, each in definitions.named.items()}
        self.order = self._ordered()
        ranks = {each.name.text: rank for rank, each in enumerate(definitions.variables)}
        self.reads = {name: name for name in ranks}
        for name in self.order:
            needed = [self.reads[used] for used in self.uses[name] if used in self.reads]
            if needed and name not in ranks:
                self.reads[name] = max(needed, key=ranks.__getitem__)
        self.used.update(*self.uses.values())

    def _uses_of(self, definition: tree.Param | tree.Let | tree.Var) -> set[str]:
        if isinstance(definition, tree.Var):
            return set()
        outer, self.used = self.used, set()
        with self._block():
            for parameter in getattr(definition, "parameters", None) or ():
                self._bind(parameter)
            self.expression(definition.value)
        uses, self.used = self.used, outer
        return uses

    def _ordered(self) -> list[str]:
        uses = {name: sorted(used) for name, used in self.uses.items()}
        while True:
            try:
                return [name for name in TopologicalSorter(uses).static_order() if name in uses]
            except CycleError as error:
                circle = error.args[1][::-1]
                name = self._definitions.named[circle[0]].name
                through = f", through `{circle[1]}`" if len(circle) > 2 else ""
                message = f"`{name.text}` is defined in terms of itself{through}."
                hint = "Definitions cannot be recursive; `sum(E for i in D)` repeats something."
                self._report("recursion", message, name, hint)
                uses = {each: used for each, used in uses.items() if each not in circle}

    def statement(self, node: tree.Node) -> None:
        """A statement of the rule form."""
        with self._block():
            match node:
                case tree.Var():
                    self._expressions([node.length, node.domain, node.value])
                    if node.distribution:
                        self._distribution(node.distribution)
                case tree.Action():
                    for parameter in node.parameters:
                        self.expression(parameter.domain)
                        self._bind(parameter.name)
                    self._expressions([node.condition])
                    self._body(node.body)
                case tree.EachStep():
                    self._body(node.body)
                case tree.Policy():
                    for line in node.lines:
                        if isinstance(line, tree.PolicyRule):
                            self._expressions([*line.arguments, line.condition])
                case _:
                    self._expressions(node.children())

    def _body(self, body: Sequence[tree.BodyStatement]) -> None:
        outer, self._in_body = self._in_body, True
        with self._block():
            for statement in body:
                self._step(statement)
        self._in_body = outer

    def _step(self, node: tree.BodyStatement) -> None:
        match node:
            case tree.Let():
                self.expression(node.value)
                self._bind(node.name, changeable=True)
            case tree.Assign():
                self.expression(node.value)
                self._target(node.target, may_be_new=False)
            case tree.Draw():
                self._distribution(node.distribution)
                self._target(node.target, may_be_new=True)
            case tree.If():
                for branch in node.branches:
                    self.expression(branch.condition)
                    self._body(branch.body)
                self._body(node.otherwise)
            case tree.For():
                self.expression(node.domain)
                with self._block():
                    self._bind(node.variable)
                    self._body(node.body)
            case _:
                self._expressions(node.children())

    def _target(self, target: tree.Target, may_be_new: bool) -> None:
        name, text = target.name, target.name.text
        self._expressions([target.index])
        if target.primed:
            self._next(name)
        elif isinstance(self._definitions.named.get(text), tree.Var):
            message = f"`{text}` is the current value, which never changes."
            hint = f"Write `{text}'` to set the next value."
            self._context.report(
                Diagnostic("missing-prime", message, name.span, hint, replacement=f"{text}'")
            )
        elif target.index is not None:
            hint = "Only an array declared with `var` can, as in `up'[i] = true`."
            self._report("not-assignable", f"`{text}` cannot have one item set.", name, hint)
        elif text in self._changeable:
            return
        elif self._earlier(text):
            hint = "Only a name made by `let` or a draw in this body can be changed."
            self._report("not-assignable", f"`{text}` cannot be changed.", name, hint)
        else:
            if not may_be_new and text in ("reward", "cost"):
                message, hint = f"`{text}` takes no `=`.", f"Write `{text}`, a space and the value."
                self._report("setting-sign", message, name, hint)
            elif not may_be_new:
                primed = (f"{each.name.text}'" for each in self._definitions.variables)
                hint = f"Introduce it with `let {text} = ...`."
                self._unknown(name, "name", [*self._changeable, *primed], hint)
            self._bind(name, changeable=True)

    def _next(self, name: tree.Name) -> None:
        variables = [each.name.text for each in self._definitions.variables]
        if name.text not in variables:
            self._unknown(name, "state variable", variables, "Only a `var` has a next value.")
        elif not self._in_body:
            message = f"`{name.text}'` can be read only in the body of an action or `each step`."
            self._report("misplaced-prime", message, name, "Pass it in as an argument.")

    def _distribution(self, node: tree.Expression) -> None:
        if isinstance(node, tree.Call) and node.function.text in DISTRIBUTIONS:
            self._arguments(node, DISTRIBUTIONS[node.function.text])
        elif isinstance(node, tree.Call) and not self._definitions.function(node.function.text):
            hint = f"The distributions are {', '.join(DISTRIBUTIONS)}."
            self._unknown(node.function, "distribution", DISTRIBUTIONS, hint)
        else:
            self.expression(node)

    def _expressions(self, nodes: Iterable[tree.Node | None]) -> None:
        for node in filter(None, nodes):
            self.expression(node)

    def expression(self, node: tree.Node) -> None:
        match node:
            case tree.Name():
                self._name(node)
            case tree.Next():
                self._next(node.name)
            case tree.Call():
                self._call(node)
            case tree.Comprehension() | tree.MapComprehension():
                self.expression(node.domain)
                with self._block():
                    self._bind(node.variable)
                    inner = node.element if isinstance(node, tree.Comprehension) else node.entry
                    self._expressions([inner, node.condition])
            case _:
                self._expressions(node.children())

    def _name(self, name: tree.Name) -> None:
        definitions, text = self._definitions, name.text
        if text in self._locals or text in definitions.symbols:
            return
        if definitions.function(text):
            self._report("type", f"`{text}` is a function.", name, f"Call it: `{text}(...)`.")
        if text in definitions.named:
            self.used.add(text)
        elif text not in CRITERIA and (made := self._ended.get(text)) and made.span:
            message = f"The `{text}` of line {made.span.line} lasts only to the end of its block."
            hint = (
                f"To keep its value, write `let {text} = ...` above that block, and set it there."
            )
            self._report("unknown-name", message, name, hint)
        elif text not in CRITERIA:
            known = [*self._locals, *definitions.named, *definitions.symbols, "true", "false"]
            hint = "Define it with `param` or `let`, or put it in quotes if it is a symbol."
            self._unknown(name, "name", known, hint)

    def _call(self, node: tree.Call) -> None:
        name, text = node.function, node.function.text
        if function := self._definitions.function(text):
            self.used.add(text)
            self._arguments(node, len(function.parameters or ()))
        elif text in FUNCTIONS:
            self._arguments(node, FUNCTIONS[text])
        elif text in DISTRIBUTIONS:
            hint = f"Draw from it first, as in `y ~ {text}(...)`, and then use `y`."
            self._report("type", f"`{text}` is a distribution, not a value.", name, hint)
        else:
            known = [*FUNCTIONS, *filter(self._definitions.function, self._definitions.named)]
            self._unknown(name, "function", known, f"Define it with `let {text}(...) = ...`.")
            self._expressions(node.arguments)

    def _arguments(self, node: tree.Call, wanted: int | None) -> None:
        text, given = node.function.text, len(node.arguments)
        if given != (wanted if wanted is not None else max(given, 1)):
            takes = "one or more arguments" if wanted is None else counted(wanted, "argument")
            hint = None if self._definitions.function(text) else hints.CALLS.get(text)
            self._report("arguments", f"`{text}` takes {takes}, not {given}.", node, hint)
        takes_for = text in (*AGGREGATES, "uniform") and not self._definitions.function(text)
        if given and isinstance(node.arguments[0], tree.Comprehension) and not takes_for:
            hint = f"Only {', '.join(AGGREGATES)} and uniform do."
            self._report("arguments", f"`{text}` does not take a `for`.", node, hint)
        self._expressions(node.arguments)

    @contextmanager
    def _block(self) -> Iterator[None]:
        outer = len(self._locals)
        yield
        while len(self._locals) > outer:
            text, name = self._locals.popitem()
            if text in self._changeable:
                self._changeable.remove(text)
                self._ended[text] = name

    def _earlier(self, text: str) -> tree.Node | None:
        named, symbols = self._definitions.named, self._definitions.symbols
        return self._locals.get(text) or named.get(text) or symbols.get(text)

    def _bind(self, name: tree.Name, changeable: bool = False) -> None:
        if earlier := self._earlier(name.text):
            self._context.report(defined_twice(name, earlier))
        self._locals.setdefault(name.text, name)
        if changeable:
            self._changeable.add(name.text)

    def _unknown(self, name: tree.Name, noun: str, known: Iterable[str], hint: str) -> None:
        self._context.report(unknown(self._context, name, noun, known, hint))

    def _report(self, code: str, message: str, node: tree.Node, hint: str | None) -> None:
        self._context.report(Diagnostic(code, message, node.span, hint))


def unknown(
    context: Context, name: tree.Name, noun: str, known: Iterable[str], hint: str
) -> Diagnostic:
    habit = hints.UNKNOWN.get(noun, {}).get(name.text)
    is_sought = not habit and len(context.diagnostics) < MOST_SHOWN
    match = closest(name.text, known) if is_sought else None
    hint = f"Did you mean `{match}`?" if match else habit or hint
    message = f"There is no {noun} `{name.text}`."
    return Diagnostic("unknown-name", message, name.span, hint, replacement=match)
