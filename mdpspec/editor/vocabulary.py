"""The words that editors colour and offer. Tests keep them equal to the language's own."""

STATEMENT_WORDS = (
    *("discount", "horizon", "maximize", "minimize", "average", "param", "let"),
    *("states", "actions", "start", "terminal", "prob", "reward", "cost"),
    *("var", "final", "action", "each", "step", "policy", "end", "pass"),
)
CONTROL_WORDS = ("if", "elif", "else", "for", "when")
OPERATOR_WORDS = ("in", "and", "or", "not")
CONSTANT_WORDS = ("true", "false", "bool")
FUNCTIONS = (
    *("min", "max", "abs", "clamp", "floor", "ceil", "round", "sqrt", "exp", "log", "len"),
    *("sum", "any", "all"),
)
DISTRIBUTIONS = (
    *("bernoulli", "uniform", "categorical", "binomial", "poisson", "geometric"),
    "negative_binomial",
)
