"""`Board`: a section seen as a grid world, with the way that each action moves.

Directions come from the transitions. Names only decide which way up the grid is drawn.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from mdpspec.model.arrays import Floats, Indices, entries_of
from mdpspec.model.expectation import expected
from mdpspec.model.model import Model
from mdpspec.pictures.choices import Role, role_of
from mdpspec.pictures.shapes.section import ACROSS, DOWNWARD, UPWARD, Axis, Section

# A heading counts eighths of a turn anticlockwise from rightward.
ARROWS = "→↗↑↖←↙↓↘"
STILL = len(ARROWS)
COMPASS = {
    **dict.fromkeys(["right", "east"], (1, 0)),
    **dict.fromkeys(["up", "north"], (0, 1)),
    **dict.fromkeys(["left", "west"], (-1, 0)),
    **dict.fromkeys(["down", "south"], (0, -1)),
}
MOST_ACTIONS = 12
LONGEST_STEP = 2.5  # in cells; anything longer is a jump, which says little of a direction
SHORTEST_STEP = 0.1
LEAST_AGREEMENT = 0.5
LEAST_STRIDE_OF_A_WALKER = 0.2


@dataclass(frozen=True, eq=False)
class Board:
    """The section's first row is the top one, and its first column the leftmost."""

    section: Section
    headings: NDArray[np.int8]  # for each choice of a state on the board
    action_headings: Mapping[int, int]  # empty if no action keeps to one direction
    looks_like_a_grid: bool

    def choices_in(self, row: int, column: int) -> dict[int, Role]:
        """The choices that the policy takes in a cell, and those that tie with them."""
        section = self.section
        solution, state = section.solution, int(section.states[row, column])
        if not section.filled[row, column] or solution.model.is_terminal[state]:
            return {}
        if not section.is_first_step:
            return {int(section.choices[row, column]): "chosen"}
        roles = {each: role_of(solution, state, each) for each in solution.model.choices_of(state)}
        return {choice: role for choice, role in roles.items() if role != "other"}


def board_of(section: Section, keep_axes: bool = False) -> Board | None:
    """None unless both axes are variables. `keep_axes` forbids swapping them."""
    model, x, y = section.solution.model, section.x, section.y
    if y is None or section.has_clock or not (section.filled & ~section.terminal).any():
        return None
    choices = entries_of(model.choice_starts, section.states[section.filled])
    moves = _mean_moves(model, x, y, choices)
    actions, kinds = np.unique(model.choice_actions[choices], return_inverse=True)
    acting = np.count_nonzero(section.filled & ~section.terminal)
    are_shared = len(actions) <= MOST_ACTIONS and len(choices) > 0.4 * acting * len(actions)
    usual = _usual_moves(moves, kinds) if are_shared else None
    meant = np.array([_named_direction(model, action) for action in actions[:MOST_ACTIONS]])
    turn = _orientation(x, y, np.zeros((2, 2)) if usual is None else meant.T @ usual, keep_axes)
    headings = np.full(model.choice_count, STILL, np.int8)
    if usual is None:
        headings[choices] = _headings(moves @ turn.T)
        strides = np.hypot(*moves.T)
        is_grid = _has_map_names(x, y) and np.mean((strides >= 0.5) & (strides <= 1.5)) > 0.7
        return Board(_turned(section, x, y, turn), headings, {}, bool(is_grid))
    ways = _headings(usual @ turn.T)
    headings[choices] = ways[kinds]
    is_named = (_has_map_names(x, y) and not x.coordinate.is_guessed) or bool(meant.any())
    moving = ways[ways != STILL]
    is_grid = (
        x.numbers is not None
        and y.numbers is not None
        and 2 <= len(moving) == len(set(moving))
        and (is_named or _goes_every_way(usual, LEAST_STRIDE_OF_A_WALKER))
    )
    by_action = dict(zip(actions.tolist(), ways.tolist(), strict=True))
    return Board(_turned(section, x, y, turn), headings, by_action, is_grid)


def _mean_moves(model: Model, x: Axis, y: Axis, choices: Indices) -> Floats:
    """How many cells each choice moves along each axis, on average, unless it leads to `end`."""
    count = len(x.coordinate.places)
    padding = (0, model.state_count - count)
    staying = expected(model, np.pad(np.ones(count), padding))[choices] if padding[1] else 1.0
    moves = []
    for axis in x, y:
        places = np.interp(axis.coordinate.places, axis.places, np.arange(len(axis)))
        here = places[model.choice_states[choices]]
        moves.append(expected(model, np.pad(places, padding))[choices] - here * staying)
    return np.column_stack(moves)


def _usual_moves(moves: Floats, kinds: np.ndarray) -> Floats | None:
    """Each action's mean step over the board; None if its steps disagree.

    One cell's own step would mislead: beside a wall, all that is left of a move is its slip.
    """
    strides = np.hypot(*moves.T)
    weights = np.where(strides <= LONGEST_STEP, 1.0, 1e-6)
    steps = moves / np.maximum(strides, 1)[:, None]
    totals = np.bincount(kinds, weights)
    usual = np.column_stack([np.bincount(kinds, weights * each) / totals for each in steps.T])
    effort = np.bincount(kinds, weights * np.minimum(strides, 1)) / totals
    if np.hypot(*usual.T).sum() < LEAST_AGREEMENT * effort.sum():
        return None
    if len(usual) >= 4 and _goes_every_way(usual, SHORTEST_STEP):
        moving = np.hypot(*usual.T) >= SHORTEST_STEP
        wind = (usual.max(axis=0) + usual.min(axis=0)) / 2
        usual[moving] -= wind
    return usual


def _goes_every_way(usual: Floats, stride: float) -> bool:
    """Whether some action goes straight along each axis, in each direction."""
    is_both_ways = (usual.max(axis=0) >= stride) & (usual.min(axis=0) <= -stride)
    is_flat = np.linalg.matrix_rank(usual, tol=stride) < 2
    return bool(is_both_ways.all() and not is_flat)


def _headings(moves: Floats) -> NDArray[np.int8]:
    # Slips and walls skew a mean, so a diagonal has to be a clear one.
    sizes = np.abs(moves)
    signs = np.sign(moves) * (sizes >= 0.6 * sizes.max(axis=1, keepdims=True))
    eighths = np.rint(np.arctan2(signs[:, 1], signs[:, 0]) / (np.pi / 4)) % len(ARROWS)
    return np.where(np.hypot(*moves.T) < SHORTEST_STEP, STILL, eighths).astype(np.int8)


def _named_direction(model: Model, action: int) -> Floats:
    words = re.findall(r"[a-z]+", str(model.actions[action]).lower())
    return sum((np.array(COMPASS[word]) for word in words if word in COMPASS), np.zeros(2))


def _has_map_names(x: Axis, y: Axis) -> bool:
    return {x.name.lower(), y.name.lower()} <= ACROSS | DOWNWARD | UPWARD


def _orientation(x: Axis, y: Axis, evidence: Floats, keep_axes: bool) -> Floats:
    """The turn or mirror, from the axes to the page, under which `up` goes up.

    Where actions' names say nothing, `row` counts downward and all else rightward or upward.
    """
    habit = np.diag([1.0, -1.0 if y.name.lower() in DOWNWARD else 1.0])
    turns = [np.diag(signs) for signs in product([1.0, -1.0], repeat=2)]
    if not keep_axes:
        turns += [turn[::-1] for turn in turns]
    return max(turns, key=lambda turn: float((turn * (evidence + 0.01 * habit)).sum()))


def _turned(section: Section, x: Axis, y: Axis, turn: Floats) -> Section:
    states = section.states
    if turn[0, 0] == 0:
        x, y, states = y, x, states.T
    if turn[0].sum() < 0:
        x, states = x.reversed(), states[:, ::-1]
    if turn[1].sum() > 0:
        y, states = y.reversed(), states[::-1]
    return replace(section, x=x, y=y, states=states)
