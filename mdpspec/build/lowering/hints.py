"""What to tell someone who brings a habit from another language."""

_DRAW = "Draw a value first, as in `roll ~ uniform(1..6)` or `hit ~ bernoulli(0.3)`."
_CLAUSE = (
    "The word is read as a value here. Check the sign before it: `%` is a remainder, so write"
    " 0.5 for 50%."
)

# By what kind of name is unknown, and the name.
UNKNOWN = {
    "function": {
        "range": "Write a range as `0..9`; it includes both ends.",
        "int": "Use `floor`, `round` or `//`; a truth value already counts as 0 or 1.",
        "pow": "Write a power as `a ** b`.",
        **dict.fromkeys(["random", "rand", "randint", "choice"], _DRAW),
    },
    "distribution": dict.fromkeys(
        ["normal", "gaussian", "exponential", "gamma", "beta"],
        "Distributions are discrete. Use `binomial`, `poisson`, `geometric` or `{value: chance}`.",
    ),
    "name": {
        **dict.fromkeys(["prob", "reward", "cost"], _CLAUSE),
        **dict.fromkeys(["int", "float", "real"], "A domain is finite, such as `0..9`."),
        **dict.fromkeys(
            ["inf", "infinity"], "Numbers are finite. To forbid an action, give it a `when`."
        ),
    },
}

# For a call with the wrong number of arguments.
CALLS = {
    "uniform": "It takes a domain, as in `uniform(1..6)` or `uniform([2, 5])`.",
    "categorical": "It takes a list, as in `categorical([0.3, 0.7])`.",
    "clamp": "Write `clamp(x, lo, hi)`.",
    "round": "For two decimals, write `round(100 * x) / 100`.",
    "log": "For another base, write `log(x) / log(base)`.",
    **{name: f"It takes a list, as in `{name}([a, b])`." for name in ("sum", "any", "all")},
}
