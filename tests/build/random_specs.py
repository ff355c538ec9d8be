"""Small random rule specs that use every kind of statement. Some of them hold a fault."""

import random

HEAD = """discount 0.9
let table = [[1, 0, 2], [3, -1, 0.5]]
let worth = {sun: 1, rain: -2, fog: 0.25}
let mix(a, b) = 2 * a - b + x
"""
SKIES = ["sun", "rain", "fog"]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.integers, self.changeable, self.truths = ["x"], [], ["up[0]", "up[1]"]
        self.skies = ["sky"]
        self.count = self.draws = 0

    def one_of(self, *templates):
        """Each hole in the template is filled by the method of its name."""
        parts = self.random.choice(templates).split("@")
        parts[1::2] = [getattr(self, name)() for name in parts[1::2]]
        return "".join(parts)

    def stops(self):
        return self.random.random() < 0.62

    def plain_integer(self):
        return self.one_of(*self.integers, *self.integers, "0", "1", "2", "3", "(-1)")

    def integer(self):
        if self.stops():
            return self.plain_integer()
        return self.one_of(
            "(@integer@ + @integer@)", "(@integer@ - @integer@)", "(@integer@ * @integer@)",
            "(@integer@ // 2)", "(@integer@ % 3)", "(@integer@ % -2)", "min(@integer@, @integer@)",
            "max(@integer@, @integer@, 1)", "abs(@integer@)", "(@integer@ if @truth@ else 2)",
            "mix(@integer@, 1)", "sum(up)", "(@truth@ + 1)", "ceil(@integer@ / 2)",
            "sum(k * x for k in 0..2 if k != @plain_integer@)", "round(@integer@ / 2)",
            "[x, 2, 1 - x][@integer@ % 3]",
        )  # fmt: skip

    def number(self):
        if self.stops():
            return self.one_of("@integer@", "@integer@", "0.25", "worth[@sky@]")
        return self.one_of(
            "(@number@ + @number@)", "(@number@ - @number@)", "(0.5 * @number@)",
            "(@integer@ * @number@)", "(@number@ / 4)", "(@number@ if @truth@ else @number@)",
            "table[@truth@][@integer@ % 3]", "sqrt(abs(@integer@))", "(@integer@ ** 2)",
            "(0 if x == 0 else @number@ / x)", "(6 / (@integer@ + 1))", "max(table[@truth@])",
            "(@integer@ % 1.5)", "table[0][abs(@integer@)]",
        )  # fmt: skip

    def truth(self):
        if self.stops():
            return self.one_of(*self.truths, "(@integer@ < @integer@)", "(@integer@ == @integer@)")
        return self.one_of(
            "(@truth@ and @truth@)", "(@truth@ or @truth@)", "(not @truth@)", "(@sky@ == rain)",
            "(@integer@ in 1..2)", "(@sky@ not in {sun, fog})", "any(up)", "up[@integer@ % 2]",
            "(0 <= @integer@ < 3)", "(@integer@ >= @integer@)", "(@integer@ in {0, x, 3})",
        )  # fmt: skip

    def sky(self):
        return self.one_of(*self.skies, *SKIES, "(fog if @truth@ else sky)")

    def chance(self):
        return self.one_of("0.25", "0.5", "(abs(@integer@) % 3 / 2)", "(0.75 if @truth@ else 0)")

    def counts(self):
        return self.one_of(
            "uniform(0..2)", "uniform(x - 1..2 * abs(x))", "{@integer@: 0.25, @integer@: 0.75}",
            "binomial(abs(x), @chance@)", "categorical([0.5, 0, 0.5])", "uniform([1, 1, x])",
            "{k: k / 3 for k in 0..3 if k < 3}", "uniform(k for k in 0..2 if k != x)",
            "poisson(0.01 * abs(x))", "geometric(0.998)", "negative_binomial(2, 0.9995)",
        )  # fmt: skip

    def fresh(self):
        self.count += 1
        return f"n{self.count}"

    def draw(self):
        self.draws += 1
        name, kind = self.fresh(), self.random.randrange(5)
        if kind < 2:
            line = f"{name} ~ {self.counts()}"
            self.integers += [name, name]
            self.changeable.append(name)
        elif kind == 2:
            line = f"{name} ~ bernoulli({self.chance()})"
            self.truths += [name, name]
        else:
            line = self.one_of(
                "up'[@integer@ % 2] ~ bernoulli(@chance@)", "sky' ~ {@sky@: 0.5, rain: 0.5}"
            )
        return [line]

    def statement(self, depth):
        kind = self.random.random()
        if kind < 0.3 and self.draws < 3:
            return self.draw()
        if kind < 0.45 and depth < 2:
            lines = [f"if {self.truth()}:", *self.block(depth + 1)]
            if self.random.random() < 0.3:
                lines += [f"elif {self.truth()}:", *self.block(depth + 1)]
            return lines + (["else:", *self.block(depth + 1)] if self.stops() else [])
        if kind < 0.5 and depth < 2:
            self.draws += 1
            name = self.fresh()
            return [f"for {name} in 0..1:", *self.block(depth + 1, name)]
        if kind < 0.58:
            line = f"let {(name := self.fresh())} = {self.integer()}"
            self.integers.append(name)
            self.changeable.append(name)
            return [line]
        changes = [f"{name} = @integer@" for name in self.changeable[-2:]]
        line = self.one_of(
            "reward @number@", "cost @number@ + @number@", "x' = clamp(@integer@, -1, 2)",
            "x' = @integer@ % 3", "up'[@integer@ % 2] = @truth@", "sky' = @sky@",
            "if @truth@: end", "x' = max(x' - 1, -1 - @truth@ * @truth@ * @truth@)", *changes,
        )  # fmt: skip
        return [line]

    def block(self, depth, *names):
        outer = self.integers, self.changeable, self.truths, self.skies
        self.integers, self.changeable = [*self.integers, *names, "x'"], [*self.changeable]
        self.truths, self.skies = [*self.truths, "up'[1]"], [*self.skies, "sky'"]
        count = self.random.randint(1, 2 if depth else 5)
        lines = [f"    {line}" for _ in range(count) for line in self.statement(depth)]
        self.integers, self.changeable, self.truths, self.skies = outer
        return lines

    def spec(self):
        lines = [
            self.one_of("var x in -1..2", "var x in -1..2 = 0", "var x in {2, 0, -1, 1} = 1"),
            self.one_of(
                "var up[2] in bool = false", "var up[2] in bool ~ bernoulli(abs(x) / 2)",
                "var up[2] in bool",
            ),
            self.one_of("var sky in {sun, rain, fog}", "var sky in {fog, sun, rain} = sun"),
            self.one_of("", "", "start when x == 1 or @truth@", "start when x >= 0 and not up[0]"),
            self.one_of("", "terminal when @truth@ and @truth@ reward @number@"),
        ]  # fmt: skip
        for name, parameters in [
            ("first(p in x..1, q in {1, p}) when @truth@ or p > q", ["p", "q"]),
            (self.random.choice(["second(p in 0..1)", "second(p in [2, -1, 2])"]), ["p"]),
            ("third when @truth@", []),
        ]:
            self.draws = 0
            lines += [self.one_of(f"action {name}:"), *self.block(0, *parameters)]
        self.draws = 2
        return HEAD + "\n".join(lines + (["each step:", *self.block(1)] if self.stops() else []))


def random_spec(seed):
    return Writer(seed).spec()
