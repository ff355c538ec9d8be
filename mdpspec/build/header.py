"""What both forms share: parameters, named expressions, constants and the criterion."""

from collections.abc import Sequence
from dataclasses import replace

from mdpspec.build.lowering.context import Context
from mdpspec.build.lowering.definitions import Definitions
from mdpspec.build.lowering.names import NameCheck
from mdpspec.build.lowering.scopes import Scope
from mdpspec.build.lowering.values import NUMBER, MistakeError, Value, mistake
from mdpspec.build.settings import settings_of
from mdpspec.diagnostics import Diagnostic, Source
from mdpspec.model.criterion import Criterion, CriterionChoice
from mdpspec.model.options import LoadOptions
from mdpspec.syntax import tree


class Header:
    """Mistakes gather in `diagnostics`; `criterion` is None if they leave it unknown."""

    def __init__(self, spec: tree.Spec, source: Source, options: LoadOptions) -> None:
        self.source, self.limits = source, options.limits
        self.context = Context(options.limits)
        self.diagnostics = self.context.diagnostics
        self.definitions = Definitions(spec, settings_of(spec, options))
        self.diagnostics += self.definitions.mistakes
        self.names = NameCheck(self.definitions, self.context)
        self.constants = Scope(self.context, self.definitions, self.names, self._read_criterion)
        self._expressions = self.constants.expressions()
        self._asked = options.criterion
        self._stated: dict[str, float | None] = {}
        self._stating: set[str] = set()
        self._discount = self._only(self.definitions.all(tree.Discount), "discount")
        self._horizon = self._only(self.definitions.all(tree.Horizon), "horizon")
        self.criterion = self._criterion()
        self._work_out_constants()

    def number(self, expression: tree.Expression, *, is_chance: bool = True) -> float | None:
        """A constant's value. In a chance, what rounding leaves of a subtraction is 0."""
        if type(expression) is tree.Number:
            return float(expression.value)
        self.names.expression(expression)
        self.context.start_afresh()
        with self.context.reporting():
            value = self._expressions.scalar(expression, NUMBER)
            exact = self.context.constant(value)
            return value.chance.low if is_chance else exact
        return None

    def unused(self) -> list[Diagnostic]:
        """Warnings of the parameters that nothing has read so far."""
        return [
            Diagnostic(
                "unused-parameter",
                f"The parameter `{each.name.text}` is never used.",
                each.name.span,
                "Use it, or remove it.",
                severity="warning",
            )
            for name, each in self.definitions.named.items()
            if isinstance(each, tree.Param) and name not in self.names.used
        ]

    def _work_out_constants(self) -> None:
        for name in self.names.order:
            definition = self.definitions.named[name]
            with self.context.reporting():
                if isinstance(definition, tree.Param) and name in self.names.reads:
                    self._expressions.value(definition.value)
                elif name not in self.names.reads:
                    self.constants.value(definition.name)
        for old in self.definitions.replaced:
            self._blame_setting(old)

    def _blame_setting(self, param: tree.Param | tree.Let | tree.Var) -> None:
        note = f"This is about the value that was set for `{param.name.text}`, not the one shown."
        for place, found in enumerate(self.diagnostics):
            if param.value and found.span == param.value.span:
                self.diagnostics[place] = replace(found, notes=(note,), replacement=None)

    def _only(self, lines: Sequence[tree.Node], noun: str) -> tree.Expression | None:
        for line in lines[1:]:
            message = f"The {noun} is given twice."
            self.context.report(Diagnostic("duplicate-statement", message, line.span, "Keep one."))
        value: tree.Expression | None = getattr(lines[0], "value", None) if lines else None
        return value

    def _criterion(self) -> Criterion | None:
        objectives = self.definitions.all(tree.Objective)
        self._only(objectives, "objective")
        objective = objectives[0] if objectives else None
        average, minimize = (objective.average, objective.minimize) if objective else (False, False)
        if average and (other := self._discount or self._horizon):
            message = "The average criterion takes no `discount` and no `horizon`."
            self.context.report(Diagnostic("criterion", message, other.span, "Remove one of them."))
            return None
        for expression in filter(None, [self._discount, self._horizon]):
            self.names.expression(expression)
        with self.context.reporting():
            discount, horizon = self._in_force("discount"), self._in_force("horizon")
            stated = CriterionChoice(discount, None if horizon is None else int(horizon))
            stated = CriterionChoice(average=True) if average else stated
            if criterion := self._asked.over(stated, minimize):
                return criterion
            message = "The spec does not say how future rewards count."
            hint = "Add a line such as `discount 0.95`, `horizon 20` or `maximize average reward`."
            raise mistake("no-criterion", message, None, hint)
        return None

    def _in_force(self, name: str) -> float | None:
        """The discount or the horizon, which may each be defined by the other."""
        asked: float | None = getattr(self._asked, name)
        expression = self._discount if name == "discount" else self._horizon
        if asked is not None or self._asked.average or expression is None:
            return asked
        if name in self._stating:
            raise mistake(
                "recursion", f"The {name} is defined in terms of itself.", expression.span
            )
        if name not in self._stated:
            self._stating.add(name)
            self._stated[name] = None
            with self.context.reporting():
                self._stated[name] = self._checked(name, expression)
            self._stating.remove(name)
        if self._stated[name] is None:
            raise MistakeError
        return self._stated[name]

    def _checked(self, name: str, expression: tree.Expression) -> float:
        value = self.context.constant(self._expressions.scalar(expression, NUMBER))
        if name == "discount" and not 0 <= value <= 1:
            message = f"The discount must be from 0 to 1, not {value:.16g}."
            hint = "0.95 makes a reward one step later worth 95% of one now."
            raise mistake("criterion", message, expression.span, hint)
        if name == "horizon" and not (value >= 1 and value.is_integer()):
            message = f"The horizon must be a whole number from 1 up, not {value:.16g}."
            raise mistake("criterion", message, expression.span, "It counts steps.")
        return value

    def _read_criterion(self, name: tree.Name) -> Value:
        value = self._in_force(name.text)
        if value is None and name.text == "horizon":
            hint = "Give one with `horizon N` or `--horizon N`, or define the name with `param`."
            raise mistake("no-horizon", "No `horizon` is in force.", name.span, hint)
        return self.context.number(1.0 if value is None else value)
