"""The register machine, and the search that drives it.

They share a file because Numba's cache does not notice edits to a kernel in another.

A register is a row of floats, one lane for each case in a batch. Every operation is total: it may
give nonsense, but never raises. Faults are ordinary values that the compiler computes beside.
"""

import math

import numpy as np

from mdpspec.kernels import borrowing_kernel
from mdpspec.model.arrays import Floats, Indices

(
    GATHER, ADD, SUBTRACT, MULTIPLY, MIN, MAX, SELECT, EQUAL, UNEQUAL, LESS, AT_MOST, LOOKUP,
    QUOTIENT, REMAINDER, DIVIDE, FLOOR, ABS, FINITE, PICK, FLOOR_DIVIDE, MODULO, POWER, ROUND,
    SQRT, EXP, LOG,
) = range(26)  # fmt: skip

LARGEST_EXPONENT = 709.782712893384


@borrowing_kernel
def run(code: Indices, first: int, stop: int, tables: Floats, r: Floats, lanes: int) -> None:
    """Run rows `operation, out, a, b, c` of `code`. This is the one definition of each operator:
    constants are folded by it too. LOOKUP and PICK read `tables[b:b + c]`, as values and as
    register numbers. QUOTIENT and REMAINDER are the fast forms for whole numbers.
    """
    for line in range(first, stop):
        operation, out = code[line, 0], np.uint32(code[line, 1])
        a, b, c = np.uint32(code[line, 2]), np.uint32(code[line, 3]), np.uint32(code[line, 4])
        if operation == GATHER:
            for i in range(lanes):
                r[out, i] = r[a, np.uint32(r[b, i])]
        elif operation == ADD:
            for i in range(lanes):
                r[out, i] = r[a, i] + r[b, i]
        elif operation == SUBTRACT:
            for i in range(lanes):
                r[out, i] = r[a, i] - r[b, i]
        elif operation == MULTIPLY:
            for i in range(lanes):
                r[out, i] = r[a, i] * r[b, i]
        elif operation == MIN:
            for i in range(lanes):
                r[out, i] = min(r[a, i], r[b, i])
        elif operation == MAX:
            for i in range(lanes):
                r[out, i] = max(r[a, i], r[b, i])
        elif operation == SELECT:
            for i in range(lanes):
                yes, no = r[b, i], r[c, i]
                r[out, i] = yes if r[a, i] != 0 else no
        elif operation == EQUAL:
            for i in range(lanes):
                r[out, i] = r[a, i] == r[b, i]
        elif operation == UNEQUAL:
            for i in range(lanes):
                r[out, i] = r[a, i] != r[b, i]
        elif operation == LESS:
            for i in range(lanes):
                r[out, i] = r[a, i] < r[b, i]
        elif operation == AT_MOST:
            for i in range(lanes):
                r[out, i] = r[a, i] <= r[b, i]
        elif operation == LOOKUP:
            for i in range(lanes):
                r[out, i] = tables[b + np.uint32(r[a, i])]
        elif operation == QUOTIENT:
            for i in range(lanes):
                r[out, i] = np.floor(r[a, i] / r[b, i])
        elif operation == REMAINDER:
            for i in range(lanes):
                r[out, i] = r[a, i] - r[b, i] * np.floor(r[a, i] / r[b, i])
        elif operation == DIVIDE:
            for i in range(lanes):
                r[out, i] = r[a, i] / r[b, i]
        elif operation == FLOOR:
            for i in range(lanes):
                r[out, i] = np.floor(r[a, i])
        else:
            for i in range(lanes):
                x = r[a, i]
                if operation == ABS:
                    x = abs(x)
                elif operation == FINITE:
                    x = x if math.isfinite(x) else 0.0
                elif operation == PICK:
                    x = r[np.uint32(tables[b + np.uint32(x)]), i]
                elif operation == FLOOR_DIVIDE:
                    x = np.floor_divide(x, r[b, i])
                elif operation == MODULO:
                    x = np.remainder(x, r[b, i])
                elif operation == POWER:
                    x = x ** r[b, i]
                elif operation == ROUND:
                    size = np.floor(abs(x))
                    x = math.copysign(size + (abs(x) - size >= 0.5), x)
                elif operation == SQRT:
                    x = np.sqrt(x)
                elif operation == EXP:
                    x = math.exp(x) if x <= LARGEST_EXPONENT else math.inf
                else:
                    x = math.log(x) if x > 0 else math.nan
                r[out, i] = x
