"""A whole rule spec as terms. Every mistake of name or type is found here."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from mdpspec.build.header import Header
from mdpspec.build.lowering import chains, containers, operators
from mdpspec.build.lowering.bodies import Body
from mdpspec.build.lowering.chains import Chain
from mdpspec.build.lowering.context import Context
from mdpspec.build.lowering.definitions import defined_twice
from mdpspec.build.lowering.distributions import Drawing
from mdpspec.build.lowering.domains import Domain, StateLayout, domain_of
from mdpspec.build.lowering.expressions import Expressions
from mdpspec.build.lowering.names import unknown
from mdpspec.build.lowering.starts import Start, conjuncts
from mdpspec.build.lowering.values import (
    NUMBER,
    TRUTH,
    MistakeError,
    Scalar,
    TooLargeError,
    mistake,
    scalar,
)
from mdpspec.build.terms.term import Term
from mdpspec.diagnostics import Diagnostic, SpecError, counted, raise_errors
from mdpspec.syntax import tree

CHECKED = (
    tree.Var,
    tree.StartWhen,
    tree.TerminalWhen,
    tree.Final,
    tree.Action,
    tree.EachStep,
    tree.Policy,
)


class PolicyLine(NamedTuple):
    node: tree.PolicyRule
    action: int
    condition: Scalar
    arguments: list[Scalar]


@dataclass(frozen=True)
class Rules:
    """`fault` is any that the state alone shows. `chains` go with `actions`."""

    context: Context
    layout: StateLayout
    start: Chain
    is_terminal: Term
    terminal_value: Term
    final_value: Term
    fault: Term
    actions: list[tree.Action]
    chains: list[Chain]
    policies: dict[str, list[PolicyLine]]
    warnings: tuple[Diagnostic, ...]


def lower(header: Header) -> Rules:
    """Raises `SpecError` with every mistake."""
    for kind in CHECKED:
        for statement in header.definitions.all(kind):
            header.names.statement(statement)
    try:
        return _Lowering(header).rules()
    except TooLargeError as error:
        raise SpecError([*header.diagnostics, error.diagnostic], header.source) from None


class _Lowering:
    def __init__(self, header: Header) -> None:
        self._header, self._definitions = header, header.definitions
        self._context, self._graph = header.context, header.context.graph
        self._actions = self._definitions.all(tree.Action)
        self._state_faults: list[Term] = []
        bodies = [*self._actions, *self._definitions.all(tree.EachStep)]
        can_end = any(isinstance(node, tree.End) for body in bodies for node in body.walk())
        self._layout = StateLayout(self._graph, self._domains(), can_end)
        slots = zip(self._layout.slots, self._layout.places, strict=True)
        self._current = [domain.value_at(self._context, place) for domain, place in slots]
        self._scope = header.constants.with_variables()
        for name, (domain, own) in self._layout.variables.items():
            self._scope.values[name] = domain.gathered(self._current[own.start : own.stop])

    def _domains(self) -> list[Domain]:
        domains = []
        for declared in self._definitions.variables:
            with self._context.reporting():
                domains.append(domain_of(declared, self._header.constants.expressions()))
        if len(domains) < len(self._definitions.variables):
            raise SpecError(self._header.diagnostics, self._header.source)
        return domains

    def rules(self) -> Rules:
        header, graph = self._header, self._graph
        self._refuse_repeats()
        for name in header.names.order:
            with self._context.reporting():
                self._scope.value(self._definitions.named[name].name)
        start = Start(header.constants.with_variables(), self._layout).lowered()
        is_terminal, terminal_value = self._terminals()
        action_chains = [self._action(action) for action in self._actions]
        final = self._final()
        acting = graph.select(
            is_terminal.term, graph.zero, graph.first(final.fault, *self._state_faults)
        )
        fault = graph.first(is_terminal.fault, terminal_value.fault, acting)
        policies = {
            policy.name.text: self._policy(policy, action_chains)
            for policy in self._definitions.all(tree.Policy)
        }
        return Rules(
            context=self._context,
            layout=self._layout,
            start=start,
            is_terminal=is_terminal.term,
            terminal_value=terminal_value.term,
            final_value=graph.select(is_terminal.term, terminal_value.term, final.term),
            fault=fault,
            actions=self._actions,
            chains=action_chains,
            policies=policies,
            warnings=raise_errors([*header.diagnostics, *header.unused()], header.source),
        )

    def _refuse_repeats(self) -> None:
        for named in (self._actions, self._definitions.all(tree.Policy)):
            first: dict[str, tree.Name] = {}
            for each in named:
                if first.setdefault(each.name.text, each.name) is not each.name:
                    self._context.report(defined_twice(each.name, first[each.name.text]))

    def _payoff(self, line: tree.TerminalWhen | tree.Final) -> Scalar:
        reward, cost = (
            self._scope.expressions().scalar(node, NUMBER) if node else self._context.number(0)
            for node in (line.reward, line.cost)
        )
        return operators.calculate(self._context, "-", line.span, reward, cost)

    def _terminals(self) -> tuple[Scalar, Scalar]:
        context = self._context
        lines = [(context.value(TRUTH, self._layout.has_ended), context.number(0))]
        for line in self._definitions.all(tree.TerminalWhen):
            with context.reporting():
                lines.append(
                    (self._scope.expressions().condition(line.condition), self._payoff(line))
                )
        holds, value = context.truth(False), context.number(0)
        for condition, payoff in reversed(lines):
            holds = operators.logic(context, "or", condition, holds)
            value = scalar(containers.either(context, condition, payoff, value, None), None)
        return holds, value

    def _final(self) -> Scalar:
        lines, criterion = self._definitions.all(tree.Final), self._header.criterion
        for line in lines[1:]:
            message, hint = "The final value is given twice.", "Add the two up in one line."
            self._context.report(Diagnostic("duplicate-statement", message, line.span, hint))
        with self._context.reporting():
            if lines and (payoff := self._payoff(lines[0])) and criterion and criterion.horizon:
                return payoff
        return self._context.number(0)

    def _action(self, action: tree.Action) -> Chain:
        chain, expressions = Chain(), self._scope.expressions()
        for parameter in action.parameters:
            expressions.bound[parameter.name.text] = None
            with self._context.reporting():
                expressions.bound[parameter.name.text] = self._parameter(
                    parameter, chain, expressions
                )
            expressions.declared.add(parameter.name.text)
        chain.branchings = chain.branchings or [chains.certain(self._graph)]
        chain.choice_level = len(chain.branchings)
        self._refuse_too_many(action, chain)
        offered = self._context.truth(True)
        with self._context.reporting():
            offered = expressions.condition(action.condition)
        chain.conditions = conjuncts(self._graph, offered)
        chain.faults.append(offered.fault)
        body = Body(chain, expressions, self._layout, self._current)
        body.run(action.body)
        expressions.declared -= {parameter.name.text for parameter in action.parameters}
        expressions.bound.clear()
        for each_step in self._definitions.all(tree.EachStep):
            body.run(each_step.body)
        body.finish()
        return chain

    def _parameter(
        self, parameter: tree.Parameter, chain: Chain, expressions: Expressions
    ) -> Scalar:
        node = parameter.domain
        drawing = Drawing(expressions, len(chain.branchings) + 1, False, node.span)
        branching, value, fault = drawing.over(expressions.value(node), node, "choices")
        if chain.branchings:
            chain.branchings[-1] = replace(chain.branchings[-1], fault=fault)
        else:
            self._state_faults.append(fault)
        chain.branchings.append(branching)
        chain.arguments.append(scalar(value, node.span))
        return chain.arguments[-1]

    def _refuse_too_many(self, action: tree.Action, chain: Chain) -> None:
        limits = self._context.limits
        count = math.prod(int(branching.count.low) for branching in chain.branchings)
        if count > limits.choices:
            amount = f"{count:,}" if count < 10**18 else f"about 10**{math.log10(count):.0f}"
            cause = f"The parameters of `{action.name.text}` have {amount} combinations."
            raise TooLargeError(limits.refusal("choices", cause, action.name.span))

    def _policy(self, policy: tree.Policy, action_chains: list[Chain]) -> list[PolicyLine]:
        numbers = {action.name.text: number for number, action in enumerate(self._actions)}
        lines = []
        for line in policy.lines:
            with self._context.reporting():
                if isinstance(line, tree.PolicyEntry):
                    message = "`state: action` is a line of a policy in the edge form."
                    raise mistake("mixed-forms", message, line.span, "Write `action when C`.")
                if line.action.text not in numbers:
                    hint = f"The actions are: {', '.join(numbers)}."
                    raise MistakeError(unknown(self._context, line.action, "action", numbers, hint))
                number = numbers[line.action.text]
                arguments = self._arguments(line, self._actions[number], action_chains[number])
                condition = self._scope.expressions().condition(line.condition)
                lines.append(PolicyLine(line, number, condition, arguments))
        return lines

    def _arguments(self, line: tree.PolicyRule, action: tree.Action, chain: Chain) -> list[Scalar]:
        if len(line.arguments) != len(action.parameters):
            takes = counted(len(action.parameters), "argument")
            message = f"`{action.name.text}` takes {takes}, not {len(line.arguments)}."
            raise mistake("arguments", message, line.span)
        if len(chain.arguments) != len(action.parameters):
            raise MistakeError
        expressions = self._scope.expressions()
        return [
            expressions.scalar(node, wanted.kind)
            for node, wanted in zip(line.arguments, chain.arguments, strict=True)
        ]
