"""Seeded random trees that are sound in syntax, whatever they would mean."""

import random

from mdpspec.syntax import tree

WORDS = ["x", "stock", "é", "库存", "क्षमा", "reward", "cost", "end", "prob", "let", "start", "e5"]
LABELS = [
    *WORDS,
    "if",
    "true",
    "when",
    "007",
    "new york",
    'a"b\\',
    "#",
    "",
    "->",
    "😀",
    "a\u2028\n",
]
NUMBERS = [0, 7, 10**20, 0.5, 1e-9, 2.0, 1e300]


class RandomTrees:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def one(self, *makers):
        return self.random.choice(makers)()

    def some(self, make, least=1, most=3):
        return [make() for _ in range(self.random.randint(least, most))]

    def perhaps(self, make):
        return make() if self.random.random() < 0.5 else None

    def name(self):
        return tree.Name(text=self.random.choice(WORDS))

    def label(self):
        return tree.Name(text=self.random.choice(LABELS))

    def expression(self, depth=2):
        pick = self.random.choice
        if depth == 0 or self.random.random() < 0.2:
            return self.one(
                self.name,
                tree.BoolDomain,
                lambda: tree.Next(name=self.name()),
                lambda: tree.Number(value=pick(NUMBERS)),
                lambda: tree.Truth(value=pick([True, False])),
                lambda: tree.Text(value=pick(LABELS)),
            )

        def part():
            return self.expression(depth - 1)

        def run(node_class, operators):
            chosen = self.some(lambda: pick(operators), 1, 2)
            return node_class(operands=[part(), *(part() for _ in chosen)], operators=chosen)

        def entry():
            return tree.Entry(key=part(), value=part())

        def over():
            return {"variable": self.name(), "domain": part(), "condition": self.perhaps(part)}

        return self.one(
            lambda: tree.Unary(operator=pick(["-", "+", "not"]), operand=part()),
            lambda: tree.Power(base=part(), exponent=part()),
            lambda: run(tree.Arithmetic, ["+", "-"]),
            lambda: run(tree.Arithmetic, ["*", "/", "//", "%"]),
            lambda: run(tree.Comparison, ["==", "!=", "<", "<=", ">", ">=", "in", "not in"]),
            lambda: tree.Logic(operator=pick(["and", "or"]), operands=self.some(part, 2)),
            lambda: tree.Conditional(value=part(), condition=part(), otherwise=part()),
            lambda: tree.Range(low=part(), high=part()),
            lambda: pick([tree.ListOf, tree.SetOf])(items=self.some(part, 0)),
            lambda: tree.MapOf(entries=self.some(entry)),
            lambda: tree.MapComprehension(entry=entry(), **over()),
            lambda: tree.Call(function=self.name(), arguments=self.some(part, 0)),
            lambda: tree.Call(
                function=self.name(), arguments=[tree.Comprehension(element=part(), **over())]
            ),
            lambda: tree.Index(container=part(), index=part()),
        )

    def body(self, depth=2):
        value = self.expression

        def target():
            primed = self.random.random() < 0.5
            index = self.perhaps(value) if primed else None
            return tree.Target(name=self.name(), primed=primed, index=index)

        def branch():
            return tree.Branch(condition=value(), body=self.body(depth - 1))

        simple = [
            tree.End,
            tree.Pass,
            lambda: tree.Let(name=self.name(), value=value()),
            lambda: tree.Assign(target=target(), value=value()),
            lambda: tree.Draw(target=target(), distribution=value()),
            lambda: self.random.choice([tree.Reward, tree.Cost])(value=value()),
        ]
        blocks = [
            lambda: tree.For(variable=self.name(), domain=value(), body=self.body(depth - 1)),
            lambda: tree.If(
                branches=self.some(branch),
                otherwise=self.perhaps(lambda: self.body(depth - 1)) or (),
            ),
        ]
        return self.some(lambda: self.one(*simple, *(blocks if depth else [])))

    def statement(self):
        value, pick = self.expression, self.random.choice

        def payoff():
            return {pick(["reward", "cost"]): value()}

        def policy_line():
            rule = tree.PolicyRule(
                action=self.label(), arguments=self.some(value, 0), condition=self.perhaps(value)
            )
            return pick([rule, tree.PolicyEntry(state=self.label(), action=self.label())])

        def edge():
            clauses = {name: self.perhaps(value) for name in ("probability", "reward", "cost")}
            sources, action = self.some(self.label, 0), self.perhaps(self.label)
            return tree.Edge(sources=sources, action=action, target=self.label(), **clauses)

        def action():
            parameters = self.some(lambda: tree.Parameter(name=self.name(), domain=value()), 0)
            condition = self.perhaps(value)
            return tree.Action(
                name=self.label(), parameters=parameters, condition=condition, body=self.body()
            )

        def variable():
            first = {pick(["value", "distribution"]): self.perhaps(value)}
            return tree.Var(name=self.name(), length=self.perhaps(value), domain=value(), **first)

        def let():
            parameters = self.perhaps(lambda: self.some(self.name, 0))
            return tree.Let(name=self.name(), parameters=parameters, value=value())

        return self.one(
            *(edge, edge, action, variable, let),
            lambda: pick([tree.Discount, tree.Horizon])(value=value()),
            lambda: tree.Objective(minimize=pick([True, False]), average=pick([True, False])),
            lambda: tree.Param(name=self.name(), value=value()),
            lambda: pick([tree.States, tree.Actions])(names=self.some(self.label)),
            lambda: tree.Start(states=self.some(self.label), probability=self.perhaps(value)),
            lambda: tree.Terminal(states=self.some(self.label), **(self.perhaps(payoff) or {})),
            lambda: tree.StartWhen(condition=value()),
            lambda: tree.TerminalWhen(condition=value(), **(self.perhaps(payoff) or {})),
            lambda: tree.Final(**payoff()),
            lambda: tree.EachStep(body=self.body()),
            lambda: tree.Policy(name=self.label(), lines=self.some(policy_line)),
        )

    def spec(self):
        return tree.Spec(statements=self.some(self.statement, 1, 8))
