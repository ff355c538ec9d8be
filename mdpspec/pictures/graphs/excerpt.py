"""`Excerpt`: as much of a model as one graph can show, and words for the rest."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdpspec.diagnostics import counted
from mdpspec.model.flatten import Outcome
from mdpspec.model.model import Model
from mdpspec.pictures.captions import label, model_of
from mdpspec.pictures.choices import Role, distinct_outcomes, ranked_choices, role_of
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.visits import most_visited, nearest
from mdpspec.policy.solution import Solution

ELSEWHERE = -1
DEFAULT_DEPTH = 2
FEWEST_STATES = 3
ARROWS_A_STATE_ASKED_FOR = 12


class Room(NamedTuple):
    """What a picture holds before it turns into a tangle."""

    states: int  # a model within these two is shown whole
    arrows: int
    part_states: int  # and a larger one is cut down to these
    part_arrows: int
    actions: int  # a state
    fan: int  # the outcomes of an action that are worth keeping


ON_A_PAGE = Room(states=30, arrows=100, part_states=12, part_arrows=40, actions=6, fan=3)
IN_A_FILE = Room(states=500, arrows=5_000, part_states=100, part_arrows=2_000, actions=50, fan=20)


class Move(NamedTuple):
    """One choice. Its outcomes that are not drawn are summed into one, which leads ELSEWHERE."""

    state: int
    choice: int
    role: Role
    outcomes: list[Outcome]


@dataclass(frozen=True)
class Excerpt:
    states: list[int]
    moves: list[Move]
    notes: list[str]

    @property
    def arrows(self) -> int:
        return _arrows(self.moves)


def excerpt_of(subject: Model | Solution, options: PictureOptions, room: Room) -> Excerpt:
    model = model_of(subject)
    taken, arrows, notes = _part_shown(subject, options, room)
    states, moves = sorted(taken), [move for state in sorted(taken) for move in taken[state]]
    offered = sum(len(model.choices_of(state)) for state in states)
    if max(offered, _arrows(moves)) <= room.part_arrows:
        every = [move for state in states for move in _moves(subject, state, ())]
        if _arrows(every) <= room.part_arrows:
            moves = every
    if len(moves) < offered:
        notes.append(f"Leaves out {counted(offered - len(moves), 'other action')} of these states.")
    shown = set(states)
    width = _widest_fan(moves, shown, arrows)
    moves = [move._replace(outcomes=_likeliest(move.outcomes, shown, width)) for move in moves]
    if any(move.outcomes[-1].state == ELSEWHERE for move in moves):
        notes.append("An arrow to … stands for the outcomes that are not drawn.")
    return Excerpt(states, moves, notes)


def _arrows(moves: Iterable[Move]) -> int:
    return sum(len(move.outcomes) for move in moves)


def _part_shown(
    subject: Model | Solution, options: PictureOptions, room: Room
) -> tuple[dict[int, list[Move]], int, list[str]]:
    """The states to show with the moves taken in them, the arrows allowed, and a note."""
    model, asked = model_of(subject), options.max_states
    total, arrows = model.state_count, max(room.arrows, ARROWS_A_STATE_ASKED_FOR * (asked or 0))
    if options.around is not None or options.depth is not None:
        depth = DEFAULT_DEPTH if options.depth is None else options.depth
        centre = int(model.start_probabilities.argmax())
        if options.around is not None:
            centre = model.states.find(options.around)
        near = nearest(subject, centre, depth, (asked or room.states) + 1)
        arrows = arrows if asked else room.part_arrows
        taken = _fitting(subject, near[: asked or room.states], math.inf if asked else arrows, room)
        which = "all" if len(taken) == len(near) else "the likeliest"
        which += f" within {counted(depth, 'step')} of {label(model.states[centre])}"
    else:
        if total <= (asked or room.states):
            taken = _fitting(subject, range(total), math.inf if asked else arrows, room)
            if len(taken) == total:
                return taken, arrows, []
        arrows = arrows if asked else room.part_arrows
        busiest = most_visited(subject, asked or room.part_states)
        taken = _fitting(subject, busiest, math.inf if asked else arrows, room)
        walker = "the policy" if isinstance(subject, Solution) else "a random walk"
        which = f"those that {walker} visits most"
    return (
        taken,
        arrows,
        [f"Shows {len(taken):,} of {total:,} states: {which}."] * (len(taken) < total),
    )


def _fitting(
    subject: Model | Solution, states: Iterable[int], arrows: float, room: Room
) -> dict[int, list[Move]]:
    """The first states whose moves fit within so many arrows."""
    taken: dict[int, list[Move]] = {}
    for state in states:
        moves = _moves(subject, state, ("tied", "other"), room.actions)
        arrows -= sum(min(len(move.outcomes), room.fan + 1) for move in moves)
        if arrows < 0 and len(taken) >= FEWEST_STATES:
            break
        taken[state] = moves
    return taken


def _moves(
    subject: Model | Solution, state: int, without: Sequence[Role], most: int | None = None
) -> list[Move]:
    roles = {each: role_of(subject, state, each) for each in ranked_choices(subject, state)[:most]}
    return [
        Move(state, choice, role, distinct_outcomes(model_of(subject), choice))
        for choice, role in roles.items()
        if role not in without
    ]


def _widest_fan(moves: Sequence[Move], shown: set[int], arrows: int) -> int:
    """How many outcomes a choice may show for all to stay within the room."""
    widths = np.array([sum(each.state in shown for each in move.outcomes) for move in moves] or [0])
    sizes = np.array([len(move.outcomes) for move in moves] or [0])
    width = min(int(widths.max()), arrows)
    while width > 2 and np.minimum(np.minimum(widths, width) + 1, sizes).sum() > arrows:
        width -= 1
    return width


def _likeliest(outcomes: list[Outcome], shown: set[int], most: int) -> list[Outcome]:
    inside = [each for each in outcomes if each.state in shown]
    if len(inside) == len(outcomes) <= most + 1:  # an arrow for the rest would save nothing
        return outcomes
    kept = sorted(inside, key=lambda each: -each.probability)[:most]
    rest = math.fsum([each.probability for each in outcomes] + [-each.probability for each in kept])
    rewards = {each.reward for each in outcomes}
    return [*kept, Outcome(ELSEWHERE, rest, rewards.pop() if len(rewards) == 1 else math.nan)]
