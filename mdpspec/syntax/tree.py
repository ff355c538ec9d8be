"""The syntax tree of a `.mdp` file. `kind` tells the nodes apart in JSON.

Brackets that only group leave no node. Runs such as `a + b - c` or `if`/`elif` are one node each,
so a tree is as shallow as its text looks, and never deeper than the limit `nesting`.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mdpspec.syntax.node import Node as Node

ArithmeticOperator = Literal["+", "-", "*", "/", "//", "%"]
ComparisonOperator = Literal["==", "!=", "<", "<=", ">", ">=", "in", "not in"]


class Name(Node):
    """A word; for a state or action also digits or quoted text. `text` is unquoted and in NFC."""

    kind: Literal["name"] = "name"
    text: str


class Next(Node):
    """`x'`"""

    kind: Literal["next"] = "next"
    name: Name


class Number(Node):
    """A finite number: an `int` if written with digits alone. The sign of `-3` is a `Unary`."""

    kind: Literal["number"] = "number"
    value: int | float


class Truth(Node):
    """`true` or `false`"""

    kind: Literal["truth"] = "truth"
    value: bool


class Text(Node):
    """Quoted text in an expression, with escapes read and in NFC."""

    kind: Literal["text"] = "text"
    value: str


class BoolDomain(Node):
    """`bool`"""

    kind: Literal["bool"] = "bool"


class Unary(Node):
    """`-x`, `+x` or `not x`"""

    kind: Literal["unary"] = "unary"
    operator: Literal["-", "+", "not"]
    operand: "Expression"


class Power(Node):
    """`base ** exponent`"""

    kind: Literal["power"] = "power"
    base: "Expression"
    exponent: "Expression"


class Arithmetic(Node):
    """A sum or a product, worked from the left. `operators[i]` stands after `operands[i]`."""

    kind: Literal["arithmetic"] = "arithmetic"
    operands: "Operands"
    operators: tuple[ArithmeticOperator, ...]

    @model_validator(mode="after")
    def _is_one_run(self) -> Self:
        if len({operator in "+-" for operator in self.operators}) > 1:
            raise ValueError("a run is a sum or a product: nest one in the other")
        _check_counts(self)
        return self


class Comparison(Node):
    """`a < b`, `x in D` or a chain like `a < b <= c`. `operators[i]` stands after `operands[i]`."""

    kind: Literal["comparison"] = "comparison"
    operands: "Operands"
    operators: tuple[ComparisonOperator, ...]

    @model_validator(mode="after")
    def _is_one_run(self) -> Self:
        _check_counts(self)
        return self


def _check_counts(run: Arithmetic | Comparison) -> None:
    if len(run.operators) != len(run.operands) - 1:
        raise ValueError("one operator must stand between each two operands")


class Logic(Node):
    """`a and b and c`, or the same with `or`"""

    kind: Literal["logic"] = "logic"
    operator: Literal["and", "or"]
    operands: "Operands"


class Conditional(Node):
    """`value if condition else otherwise`"""

    kind: Literal["conditional"] = "conditional"
    value: "Expression"
    condition: "Expression"
    otherwise: "Expression"


class Range(Node):
    """`low..high`"""

    kind: Literal["range"] = "range"
    low: "Expression"
    high: "Expression"


class ListOf(Node):
    """`[a, b]`"""

    kind: Literal["list"] = "list"
    items: "tuple[Expression, ...]"


class SetOf(Node):
    """`{a, b}`, and the empty `{}`"""

    kind: Literal["set"] = "set"
    items: "tuple[Expression, ...]"


class Entry(Node):
    """`key: value` in a map, or an outcome and its probability in a distribution"""

    kind: Literal["entry"] = "entry"
    key: "Expression"
    value: "Expression"


class MapOf(Node):
    """`{a: 1, b: 2}`: a map, or after `~` a distribution"""

    kind: Literal["map"] = "map"
    entries: Annotated[tuple[Entry, ...], Field(min_length=1)]


class MapComprehension(Node):
    """`{key: value for variable in domain if condition}`"""

    kind: Literal["map_comprehension"] = "map_comprehension"
    entry: Entry
    variable: Name
    domain: "Expression"
    condition: "Expression | None" = None


class Comprehension(Node):
    """`element for variable in domain if condition`: only ever the one argument of a `Call`."""

    kind: Literal["comprehension"] = "comprehension"
    element: "Expression"
    variable: Name
    domain: "Expression"
    condition: "Expression | None" = None


class Call(Node):
    """`function(a, b)`: a built-in function, one made by `let`, or a distribution"""

    kind: Literal["call"] = "call"
    function: Name
    arguments: "tuple[Expression, ...]"


class Index(Node):
    """`container[index]`. In `up'[i]` the container is a `Next`."""

    kind: Literal["index"] = "index"
    container: "Expression"
    index: "Expression"


Expression = Annotated[
    Name | Next | Number | Truth | Text | BoolDomain | Unary | Power | Arithmetic | Comparison
    | Logic | Conditional | Range | ListOf | SetOf | MapOf | MapComprehension | Comprehension
    | Call | Index,
    Field(discriminator="kind"),
]  # fmt: skip
Operands = Annotated[tuple[Expression, ...], Field(min_length=2)]
Names = Annotated[tuple[Name, ...], Field(min_length=1)]


class Let(Node):
    """`let name = value`, or outside a body also `let name(parameters) = value`"""

    kind: Literal["let"] = "let"
    name: Name
    parameters: tuple[Name, ...] | None = None
    value: Expression


class Target(Node):
    """What stands before `=` or `~` in a body: `y`, `x'`, `up'[i]`, or by mistake `up[i]`."""

    kind: Literal["target"] = "target"
    name: Name
    primed: bool = False
    index: Expression | None = None


class Assign(Node):
    """`target = value`"""

    kind: Literal["assign"] = "assign"
    target: Target
    value: Expression


class Draw(Node):
    """`target ~ distribution`. The parser takes any expression for a distribution."""

    kind: Literal["draw"] = "draw"
    target: Target
    distribution: Expression


class Reward(Node):
    """`reward value` in a body"""

    kind: Literal["reward"] = "reward"
    value: Expression


class Cost(Node):
    """`cost value` in a body"""

    kind: Literal["cost"] = "cost"
    value: Expression


class Branch(Node):
    """`if condition:` or `elif condition:`, with its block"""

    kind: Literal["branch"] = "branch"
    condition: Expression
    body: "Body"


class If(Node):
    """An `if` and its `elif`s. `otherwise` is the `else` block, and empty without one."""

    kind: Literal["if"] = "if"
    branches: Annotated[tuple[Branch, ...], Field(min_length=1)]
    otherwise: "tuple[BodyStatement, ...]" = ()


class For(Node):
    """`for variable in domain:`"""

    kind: Literal["for"] = "for"
    variable: Name
    domain: Expression
    body: "Body"


class End(Node):
    """`end`"""

    kind: Literal["end"] = "end"


class Pass(Node):
    """`pass`"""

    kind: Literal["pass"] = "pass"


BodyStatement = Annotated[
    Let | Assign | Draw | Reward | Cost | If | For | End | Pass, Field(discriminator="kind")
]
Body = Annotated[tuple[BodyStatement, ...], Field(min_length=1)]


class Discount(Node):
    """`discount value`"""

    kind: Literal["discount"] = "discount"
    value: Expression


class Horizon(Node):
    """`horizon value`"""

    kind: Literal["horizon"] = "horizon"
    value: Expression


class Objective(Node):
    """`maximize reward` or `minimize cost`, each with or without `average`"""

    kind: Literal["objective"] = "objective"
    minimize: bool = False
    average: bool = False


class Param(Node):
    """`param name = value`"""

    kind: Literal["param"] = "param"
    name: Name
    value: Expression


class States(Node):
    """`states a, b`"""

    kind: Literal["states"] = "states"
    names: Names


class Actions(Node):
    """`actions x, y`"""

    kind: Literal["actions"] = "actions"
    names: Names


class Edge(Node):
    """`a, b -go-> c prob P reward R cost C`. `*` has no `sources`, and `a -> b` no `action`."""

    kind: Literal["edge"] = "edge"
    sources: tuple[Name, ...]
    action: Name | None = None
    target: Name
    probability: Expression | None = None
    reward: Expression | None = None
    cost: Expression | None = None


class Start(Node):
    """`start a, b` or `start a prob P`"""

    kind: Literal["start"] = "start"
    states: Names
    probability: Expression | None = None


class Terminal(Node):
    """`terminal a, b`, then perhaps `reward R` or `cost C`"""

    kind: Literal["terminal"] = "terminal"
    states: Names
    reward: Expression | None = None
    cost: Expression | None = None


class Var(Node):
    """`var name[length] in domain`, then at most one of `= value` and `~ distribution`"""

    kind: Literal["var"] = "var"
    name: Name
    length: Expression | None = None
    domain: Expression
    value: Expression | None = None
    distribution: Expression | None = None


class StartWhen(Node):
    """`start when condition`"""

    kind: Literal["start_when"] = "start_when"
    condition: Expression


class TerminalWhen(Node):
    """`terminal when condition`, then perhaps `reward R` or `cost C`"""

    kind: Literal["terminal_when"] = "terminal_when"
    condition: Expression
    reward: Expression | None = None
    cost: Expression | None = None


class Final(Node):
    """`final reward R` or `final cost C`"""

    kind: Literal["final"] = "final"
    reward: Expression | None = None
    cost: Expression | None = None


class Parameter(Node):
    """`name in domain`, between an action's brackets"""

    kind: Literal["parameter"] = "parameter"
    name: Name
    domain: Expression


class Action(Node):
    """`action name(parameters) when condition:`"""

    kind: Literal["action"] = "action"
    name: Name
    parameters: tuple[Parameter, ...] = ()
    condition: Expression | None = None
    body: Body


class EachStep(Node):
    """`each step:`"""

    kind: Literal["each_step"] = "each_step"
    body: Body


class PolicyRule(Node):
    """`action(arguments) when condition`: a line of a policy in the rule form"""

    kind: Literal["policy_rule"] = "policy_rule"
    action: Name
    arguments: tuple[Expression, ...] = ()
    condition: Expression | None = None


class PolicyEntry(Node):
    """`state: action`: a line of a policy in the edge form"""

    kind: Literal["policy_entry"] = "policy_entry"
    state: Name
    action: Name


PolicyLine = Annotated[PolicyRule | PolicyEntry, Field(discriminator="kind")]


class Policy(Node):
    """`policy name:`. The parser takes lines of either form."""

    kind: Literal["policy"] = "policy"
    name: Name
    lines: Annotated[tuple[PolicyLine, ...], Field(min_length=1)]


Statement = Annotated[
    Discount | Horizon | Objective | Param | Let | States | Actions | Edge | Start | Terminal
    | Var | StartWhen | TerminalWhen | Final | Action | EachStep | Policy,
    Field(discriminator="kind"),
]  # fmt: skip


class Comment(Node):
    """`text` is all that follows the `#`, without spaces at its end."""

    kind: Literal["comment"] = "comment"
    text: Annotated[str, Field(pattern=r"^[^\r\n]*$")]


class Spec(Node):
    """A whole file. The parser does not mind a mix of the two forms: building a model does."""

    kind: Literal["spec"] = "spec"
    statements: tuple[Statement, ...] = ()
    comments: tuple[Comment, ...] = ()
