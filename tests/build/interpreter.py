"""The rule form by the book: one state, action and draw at a time, with Python's own operators."""

import itertools
import math
import operator
from collections import defaultdict

from mdpspec.model.names import Action, state_name
from mdpspec.syntax import tree

OPERATORS = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "//": operator.floordiv, "%": operator.mod, "==": operator.eq, "!=": operator.ne,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "in": lambda a, b: a in b, "not in": lambda a, b: a not in b,
}  # fmt: skip
FUNCTIONS = {
    "min": min, "max": max, "abs": abs, "floor": math.floor, "ceil": math.ceil, "sqrt": math.sqrt,
    "exp": math.exp, "log": math.log, "len": len, "sum": sum, "any": any, "all": all,
    "clamp": lambda x, low, high: min(max(x, low), high),
    "round": lambda x: int(math.copysign(math.floor(abs(x) + 0.5), x)),
}  # fmt: skip


class FaultError(Exception):
    pass


def require(condition):
    if not condition:
        raise FaultError


def place(index, items):
    require(index == int(index) and 0 <= index < len(items))
    return int(index)


def cut(mass):
    masses = []
    while 1 - math.fsum(masses) >= 1e-12:
        masses.append(mass(len(masses)))
    return list(enumerate([*masses[:-1], 1 - math.fsum(masses[:-1])]))


def failures(r, p):
    return cut(lambda k: math.comb(k + r - 1, k) * p**r * (1 - p) ** k)


DISTRIBUTIONS = {
    "bernoulli": lambda p: [(False, 1 - p), (True, p)],
    "uniform": lambda items: [(item, 1 / len(items)) for item in items],
    "categorical": lambda chances: list(enumerate(chances)),
    "binomial": lambda n, p: [
        (k, math.comb(n, k) * p**k * (1 - p) ** (n - k)) for k in range(n + 1)
    ],
    "poisson": lambda mean: cut(lambda k: math.exp(-mean) * mean**k / math.factorial(k)),
    "geometric": lambda p: failures(1, p),
    "negative_binomial": failures,
}


class Interpreter:
    """`choices[state][action]` maps each (next state, reward) to its probability."""

    def __init__(self, spec):
        self.spec = spec
        self.named = {each.name.text: each for each in self.all(tree.Let | tree.Param)}
        self.domains = {each.name.text: self.value(each.domain, {}) for each in self.all(tree.Var)}
        self.choices, self.terminal_values = {}, {}
        try:
            self.explore()
        except (ArithmeticError, ValueError, KeyError) as error:
            raise FaultError from error

    def all(self, kind):
        return [each for each in self.spec.statements if isinstance(each, kind)]

    def value(self, node, names):
        def of(inner):
            return self.value(inner, names)

        match node:
            case None:
                return True
            case tree.Number() | tree.Truth() | tree.Text():
                return node.value
            case tree.Name() if node.text in names:
                return names[node.text]
            case tree.Name():
                return of(self.named[node.text].value) if node.text in self.named else node.text
            case tree.Next():
                return names[node.name.text + "'"]
            case tree.BoolDomain():
                return [False, True]
            case tree.Unary():
                signs = {"-": operator.neg, "+": operator.pos, "not": operator.not_}
                return signs[node.operator](of(node.operand))
            case tree.Power():
                return math.pow(of(node.base), of(node.exponent))
            case tree.Arithmetic():
                result = of(node.operands[0])
                for sign, operand in zip(node.operators, node.operands[1:], strict=True):
                    result = OPERATORS[sign](result, of(operand))
                return result
            case tree.Comparison():
                links = zip(node.operators, node.operands, node.operands[1:], strict=False)
                return all(OPERATORS[sign](of(a), of(b)) for sign, a, b in links)
            case tree.Logic():
                return (all if node.operator == "and" else any)(map(of, node.operands))
            case tree.Conditional():
                return of(node.value if of(node.condition) else node.otherwise)
            case tree.Range():
                return range(int(of(node.low)), int(of(node.high)) + 1)
            case tree.ListOf() | tree.SetOf():
                return [of(item) for item in node.items]
            case tree.MapOf() | tree.MapComprehension():
                return dict(self.entries(node, names))
            case tree.Comprehension():
                return [self.value(node.element, inner) for inner in self.turns(node, names)]
            case tree.Index():
                items, index = of(node.container), of(node.index)
                return items[index if isinstance(items, dict) else place(index, items)]
        arguments = [of(argument) for argument in node.arguments]
        if function := self.named.get(node.function.text):
            own = zip((each.text for each in function.parameters), arguments, strict=True)
            return self.value(function.value, {**names, **dict(own)})
        return FUNCTIONS[node.function.text](*arguments)

    def turns(self, node, names):
        scopes = ({**names, node.variable.text: item} for item in self.value(node.domain, names))
        return [inner for inner in scopes if self.value(node.condition, inner)]

    def entries(self, node, names):
        if isinstance(node, tree.MapOf):
            pairs = [(entry, names) for entry in node.entries]
        else:
            pairs = [(node.entry, inner) for inner in self.turns(node, names)]
        return [(self.value(each.key, at), self.value(each.value, at)) for each, at in pairs]

    def distribution(self, node, names):
        if isinstance(node, tree.Call):
            arguments = (self.value(argument, names) for argument in node.arguments)
            outcomes = DISTRIBUTIONS[node.function.text](*arguments)
        else:
            outcomes = self.entries(node, names)
        total = sum(chance for _, chance in outcomes)
        require(abs(total - 1) <= 1e-5 and all(chance > -1e-15 for _, chance in outcomes))
        return [(value, chance / total) for value, chance in outcomes if chance > 0]

    def assigned(self, target, value, names):
        name = target.name.text + "'" * target.primed
        if target.index is not None:
            items = list(names[name])
            items[place(self.value(target.index, names), items)] = value
            value = items
        return {**names, name: value}

    def run(self, body, names, chance=1.0, reward=0.0):
        """Each way through: the names at its end (None after `end`), its chance and its reward."""
        if not body:
            yield names, chance, reward
            return
        node, *rest = body
        match node:
            case tree.End():
                yield None, chance, reward
                return
            case tree.Draw():
                for value, own in self.distribution(node.distribution, names):
                    drawn = self.assigned(node.target, value, names)
                    yield from self.run(rest, drawn, chance * own, reward)
                return
            case tree.Let():
                names = {**names, node.name.text: self.value(node.value, names)}
            case tree.Assign():
                names = self.assigned(node.target, self.value(node.value, names), names)
            case tree.Reward() | tree.Cost():
                reward += self.value(node.value, names) * (1 if node.kind == "reward" else -1)
            case tree.If():
                taken = (each.body for each in node.branches if self.value(each.condition, names))
                rest = [*next(taken, node.otherwise), *rest]
            case tree.For():
                for item in reversed(self.value(node.domain, names)):
                    turn = tree.Let(name=node.variable, value=tree.Number(value=item))
                    rest = [turn, *node.body, *rest]
        yield from self.run(rest, names, chance, reward)

    def fitted(self, name, value):
        domain = self.domains[name]
        if isinstance(value, list):
            return [self.fitted(name, item) for item in value]
        require(value in domain)
        return domain[domain.index(value)]

    def start_states(self):
        starts = [({}, 1.0)]
        for var in self.all(tree.Var):
            name, longer = var.name.text, []
            for names, chance in starts:
                if var.distribution:
                    options = self.distribution(var.distribution, names)
                elif var.value:
                    options = [(self.value(var.value, names), 1)]
                else:
                    options = [(value, 1) for value in self.domains[name]]
                for drawn in itertools.product(options, repeat=self.value(var.length, {})):
                    values, chances = zip(*drawn, strict=True)
                    value = self.fitted(name, list(values) if var.length else values[0])
                    longer.append(({**names, name: value}, chance * math.prod(chances)))
            starts = longer
        filters = [line.condition for line in self.all(tree.StartWhen)]
        return [start for start in starts if all(self.value(each, start[0]) for each in filters)]

    def offers(self, action, names, arguments=()):
        if len(arguments) < len(action.parameters):
            parameter = action.parameters[len(arguments)]
            for value in dict.fromkeys(self.value(parameter.domain, names)):
                inner = {**names, parameter.name.text: value}
                yield from self.offers(action, inner, (*arguments, value))
        elif self.value(action.condition, names):
            yield str(Action(action.name.text, arguments)), names

    def explore(self):
        starts = self.start_states()
        waiting = [state for state, _ in starts]
        while waiting:
            state = waiting.pop()
            if state_name(state) not in self.choices:
                waiting += self.expand(state)
        acting = [start for start in starts if self.choices[state_name(start[0])]] or starts
        require(acting)
        self.start = defaultdict(float)
        for state, chance in acting:
            self.start[state_name(state)] += chance / sum(chance for _, chance in acting)

    def expand(self, state):
        offered = self.choices[state_name(state)] = {}
        for line in self.all(tree.TerminalWhen):
            if self.value(line.condition, state):
                payoff = self.value(line.reward, state) if line.reward else 0
                self.terminal_values[state_name(state)] = payoff
                return
        names = {**state, **{name + "'": value for name, value in state.items()}}
        for action in self.all(tree.Action):
            body = [*action.body, *(line for each in self.all(tree.EachStep) for line in each.body)]
            for label, bound in self.offers(action, names):
                outcomes = offered[label] = defaultdict(float)
                for after, chance, reward in self.run(body, bound):
                    if after is None:
                        self.choices["end"] = {}
                        outcomes["end", reward] += chance
                    else:
                        target = {name: self.fitted(name, after[name + "'"]) for name in state}
                        outcomes[state_name(target), reward] += chance
                        yield target
        require(offered)
