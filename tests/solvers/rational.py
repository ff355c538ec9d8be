"""Exact answers for tiny models, by trying every policy in rational arithmetic.

Values are rewards, as fractions, or an infinite float. Nothing here is shared with the solvers.
"""

import math
from fractions import Fraction
from itertools import product


def rows_of(model, number=Fraction):
    """For each choice, its mean reward and the probability of each next state."""
    count = model.state_count
    rows = {state: (0, [int(state == other) for other in range(count)]) for state in range(count)}
    for node in reversed(range(model.node_count)):
        outcomes = range(model.outcome_starts[node], model.outcome_starts[node + 1])
        chances = [number(model.outcome_probabilities.item(each)) for each in outcomes]
        earned, reach = 0, [0] * count
        for outcome, chance in zip(outcomes, chances, strict=True):
            share = chance / sum(chances)
            paid = number(model.outcome_rewards.item(outcome)) if len(model.outcome_rewards) else 0
            later, onward = rows[model.outcome_targets[outcome]]
            earned += share * (paid + later)
            reach = [old + share * new for old, new in zip(reach, onward, strict=True)]
        rows[count + node] = earned, reach
    return [
        (number(reward) + rows[count + node][0], rows[count + node][1])
        for reward, node in zip(model.choice_rewards.tolist(), model.choice_nodes, strict=True)
    ]


def as_typed(value):
    """A float as the decimal that was typed for it: a `number` under which 0.1 + 0.2 is 0.3."""
    return Fraction(repr(value))


def policies(model):
    return product(*(model.choices_of(state) or [-1] for state in range(model.state_count)))


def policy_values(model, choices, number=Fraction):
    """What taking these choices at every step earns from each state."""
    return _values(model, rows_of(model, number), choices, number)


def optimal_values(model, number=Fraction):
    rows = rows_of(model, number)
    if model.criterion.kind == "horizon":
        return _induct(model, rows, model.choices_of, number)
    earned = [_values(model, rows, choices, number) for choices in policies(model)]
    return [max(column) for column in zip(*earned, strict=True)]


def gains_and_biases(model, choices, number=Fraction):
    return _expansion(model, rows_of(model, number), choices, number)


def optimal_gains_and_biases(model, number=Fraction):
    """The best gain of each state, and the best bias that comes with it."""
    rows = rows_of(model, number)
    earned = [zip(*_expansion(model, rows, each, number), strict=True) for each in policies(model)]
    gains, biases = zip(*(max(column) for column in zip(*earned, strict=True)), strict=True)
    return list(gains), list(biases)


def limit(gain, bias):
    """The limit of gain / (1 - discount) + bias as the discount rises to 1."""
    return bias if gain == 0 else math.inf if gain > 0 else -math.inf


def _values(model, rows, choices, number):
    kind = model.criterion.kind
    if kind == "horizon":
        return _induct(model, rows, lambda state: [choices[state]], number)
    if kind == "discounted":
        matrix, rewards = _system(model, rows, choices, number(model.criterion.discount), number)
        return _solve([[*row, reward] for row, reward in zip(matrix, rewards, strict=True)])
    gains, biases = _expansion(model, rows, choices, number)
    return gains if kind == "average" else list(map(limit, gains, biases))


def _induct(model, rows, offered, number):
    discount = number(model.criterion.discount)
    values = [number(value) for value in model.final_values.tolist()]
    for _ in range(model.criterion.horizon):
        q = [reward + discount * _dot(reach, values) for reward, reach in rows]
        values = [
            value if model.is_terminal[state] else max(q[choice] for choice in offered(state))
            for state, value in enumerate(values)
        ]
    return values


def _dot(left, right):
    return sum(one * other for one, other in zip(left, right, strict=True))


def _system(model, rows, choices, discount, number):
    """I - discount * P and the rewards. A terminal state pays its value and leads nowhere."""
    count = model.state_count
    matrix, rewards = [], []
    for state, choice in enumerate(choices):
        ending = 0 if model.criterion.average else number(model.terminal_values.item(state))
        reward, reach = rows[choice] if choice >= 0 else (ending, [0] * count)
        matrix.append([(state == other) - discount * reach[other] for other in range(count)])
        rewards.append(reward)
    return matrix, rewards


def _expansion(model, rows, choices, number):
    """(I - P) g = 0, g + (I - P) h = r and h + (I - P) w = 0 fix the gain g and the bias h."""
    matrix, rewards = _system(model, rows, choices, 1, number)
    count = len(matrix)
    none = [0] * count
    equations = []
    for state, (row, reward) in enumerate(zip(matrix, rewards, strict=True)):
        own = [int(state == other) for other in range(count)]
        equations += [[*row, *none, *none, 0], [*own, *row, *none, reward], [*none, *own, *row, 0]]
    solution = _solve(equations)
    return solution[:count], solution[count : 2 * count]


def _solve(equations):
    """Gauss-Jordan elimination on rows that end in their right side. Free unknowns are 0."""
    waiting, solved = equations, {}
    for column in range(len(equations)):
        pivot = next((row for row in waiting if row[column]), None)
        if pivot is None:
            continue
        waiting = [row for row in waiting if row is not pivot]
        scale = Fraction(pivot[column])
        pivot = [entry and entry / scale for entry in pivot]
        for row in [*waiting, *solved.values()]:
            if factor := row[column]:
                row[:] = [a - factor * b if b else a for a, b in zip(row, pivot, strict=True)]
        solved[column] = pivot
    return [Fraction(solved[each][-1] if each in solved else 0) for each in range(len(equations))]
