import itertools
import math
import random

import numpy as np
import pytest

from mdpspec.build import machine as op
from mdpspec.build.exploring.registers import evaluated
from mdpspec.build.exploring.rewards import rewards_by_level
from mdpspec.build.lowering.operators import OPERATORS
from mdpspec.build.terms.graph import Graph
from mdpspec.build.terms.term import computed


def test_integer_sums_in_any_order_are_one_term():
    graph = Graph()
    stock, n, sold = (graph.input(level, 0, 0, 100) for level in range(3))
    written = graph.add(graph.subtract(stock, sold), n)
    assert written is graph.subtract(graph.add(n, stock), sold)
    assert graph.add(stock, n) in written.operands


def test_float_sums_and_inexact_integer_sums_keep_their_order():
    graph = Graph()
    for x in (graph.input(0, 0, 0, 1, whole=False), graph.input(0, 1, 0, 2.0**53)):
        big = graph.constant(2**53 - 1)
        assert graph.subtract(graph.add(x, big), big) is not x


@pytest.mark.parametrize(
    ("operation", "operands", "result"),
    [
        (op.FLOOR_DIVIDE, (1, 0.1), 1 // 0.1),
        (op.MODULO, (-7.5, 2), -7.5 % 2),
        (op.QUOTIENT, (-7, 2), -4),
        (op.REMAINDER, (7, -2), -1),
        (op.ROUND, (-2.5,), -3),
        (op.ROUND, (0.49999999999999994,), 0),
        (op.EXP, (710,), math.inf),
    ],
)
def test_operations_have_their_stated_meaning(operation, operands, result):
    assert computed(operation, *operands) == result


def test_the_machine_gives_the_same_compiled_and_uncompiled():
    numbers = [-3.5, -2, 0, 0.1, 1, 2.5, 7, 1e300]
    pairs = np.array([*itertools.product(numbers, repeat=2)]).T
    for operation in set(range(op.LOG + 1)) - {op.GATHER, op.LOOKUP, op.PICK}:
        code, results = np.array([[operation, 2, 0, 1, 0]], np.int32), []
        for run in (op.run.compiled, op.run.uncompiled):
            registers = np.vstack([pairs, np.zeros(pairs.shape[1])])
            with np.errstate(all="ignore"):
                run(code, 0, 1, np.zeros(1), registers, pairs.shape[1])
            results.append(np.nan_to_num(registers[2], posinf=0, neginf=0))
        assert np.array_equal(*results), operation


@pytest.mark.parametrize("seed", range(10))
def test_what_is_known_of_a_term_holds_for_every_input(seed):
    chance, graph = random.Random(seed), Graph()
    terms = [graph.input(0, 0, -3, 2), graph.input(0, 1, 1, 4)]
    terms += map(graph.constant, (-2, 0.5, 3))
    for name in chance.choices(sorted(OPERATORS), k=60):
        count = 2 if name in ("min", "max") or not name.isalpha() else 1
        terms.append(graph.finite(OPERATORS[name](graph, *chance.choices(terms, k=count))))
    inputs = np.array([*itertools.product(range(-3, 3), range(1, 5))], float)
    ((_, values),) = evaluated(terms, inputs)
    for term, row in zip(terms, values, strict=True):
        assert term.low <= row.min() <= row.max() <= term.high
        assert not term.whole or (row == np.floor(row)).all()


def test_each_part_of_a_reward_is_paid_when_it_is_known():
    graph = Graph()
    early, late = graph.input(1, 0, 0, 9), graph.input(2, 0, 0, 9)
    half = graph.constant(0.5)
    reward = graph.multiply(half, graph.add(late, early))
    paid = rewards_by_level(graph, [reward], 1, exact_zeros=False)
    assert paid == {1: graph.multiply(half, early), 2: graph.multiply(half, late)}


def test_parts_that_could_cancel_stay_together_for_the_total_reward():
    graph = Graph()
    reward = graph.subtract(graph.input(2, 0, 0, 9), graph.input(1, 0, 0, 9))
    assert rewards_by_level(graph, [reward], 1, exact_zeros=True) == {2: reward}
