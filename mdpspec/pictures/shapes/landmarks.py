"""What a small grid's arrows and values would hide: rewards on arrival, and jumps."""

import math
from typing import NamedTuple

import numpy as np

from mdpspec.pictures.choices import distinct_outcomes
from mdpspec.pictures.shapes.section import Section

Cell = tuple[int, int]  # row and column
MOST_JUMPS = 4
SHORTEST_JUMP = 2


class Jump(NamedTuple):
    source: Cell
    target: Cell
    reward: float


def jumps_of(section: Section) -> list[Jump]:
    """Where the policy is surely thrown across the grid. None if that is the common way to move."""
    cells = {int(state): (row, column) for (row, column), state in np.ndenumerate(section.states)}
    jumps = []
    for (row, column), choice in np.ndenumerate(section.choices):
        outcomes = distinct_outcomes(section.solution.model, int(choice)) if choice >= 0 else []
        target = cells.get(outcomes[0].state) if len(outcomes) == 1 else None
        if target and math.dist((row, column), target) >= SHORTEST_JUMP:
            jumps.append(Jump((row, column), target, outcomes[0].reward))
    return jumps if len(jumps) <= MOST_JUMPS else []


def entry_rewards(section: Section) -> dict[Cell, float]:
    """What entering a terminal pays, where that is not just the reward of any other step.

    Without it, a goal that pays on arrival would look like a pit: both are worth 0.
    """
    model = section.solution.model
    on_entry: dict[int, set[float]] = {}
    ordinary: set[float] = set()
    for state in section.states[section.filled & section.terminal.any()].tolist():
        for choice in model.choices_of(state):
            for target, _, reward in distinct_outcomes(model, choice):
                paid = on_entry.setdefault(target, set()) if model.is_terminal[target] else ordinary
                paid.add(reward)
    return {
        (row, column): min(rewards)
        for row, column in np.argwhere(section.terminal)
        if len(rewards := on_entry.get(section.states[row, column], set())) == 1
        and not rewards <= ordinary
    }
