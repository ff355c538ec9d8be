"""`Excerpt`: as much of a model as one graph can show, and words for the rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mdpspec.diagnostics import counted
from mdpspec.model.flatten import Outcome, outcomes_of
from mdpspec.model.model import Model
from mdpspec.pictures.captions import label, model_of
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.visits import most_visited
from mdpspec.policy.solution import Solution

ELSEWHERE = -1
DEFAULT_DEPTH = 2
Role = Literal["chosen", "tied", "other", "offered"]


class Room(NamedTuple):
    """What a picture can hold before it turns into a tangle."""

    whole: int  # a model of up to this many states is shown whole
    part: int  # how many states of a larger one are shown
    arrows_a_state: int
    least_arrows: int


ON_A_PAGE = Room(whole=30, part=12, arrows_a_state=3, least_arrows=40)
IN_A_FILE = Room(whole=300, part=100, arrows_a_state=20, least_arrows=1_000)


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


def excerpt_of(subject: Model | Solution, options: PictureOptions, room: Room) -> Excerpt:
    model = model_of(subject)
    states, notes = _states_shown(subject, options, room)
    arrows = max(room.least_arrows, room.arrows_a_state * len(states))
    whole = _moves_shown(subject, states, arrows)
    hidden = sum(len(model.choices_of(state)) for state in states) - len(whole)
    if hidden and isinstance(subject, Solution):
        notes.append(f"Leaves out {counted(hidden, 'action')} that the policy does not take.")
    elif hidden:
        notes.append(f"Leaves out {counted(hidden, 'action')} of these states.")
    width, shown = _widest_fan(whole, set(states), arrows), set(states)
    moves = [move._replace(outcomes=_likeliest(move.outcomes, shown, width)) for move in whole]
    if any(move.outcomes[-1].state == ELSEWHERE for move in moves):
        notes.append("An arrow to … stands for the outcomes that are not drawn.")
    return Excerpt(states, moves, notes)


def _states_shown(
    subject: Model | Solution, options: PictureOptions, room: Room
) -> tuple[list[int], list[str]]:
    model = model_of(subject)
    total = model.state_count
    if options.around is not None or options.depth is not None:
        depth = DEFAULT_DEPTH if options.depth is None else options.depth
        centre = model.start_probabilities.argmax()
        if options.around is not None:
            centre = model.states.find(options.around)
        states, is_cut = _near(subject, int(centre), depth, options.max_states or room.whole)
        which = f"{'the likeliest' if is_cut else 'all'} within {counted(depth, 'step')}"
        which += f" of {label(model.states[int(centre)])}"
    elif total <= (options.max_states or room.whole):
        return list(range(total)), []
    else:
        states = most_visited(subject, options.max_states or room.part)
        walker = "the policy" if isinstance(subject, Solution) else "a random walk"
        which = f"those that {walker} visits most"
    note = f"Shows {len(states):,} of {total:,} states: {which}."
    return sorted(states), [note] * (len(states) < total)


def _near(subject: Model | Solution, centre: int, depth: int, most: int) -> tuple[list[int], bool]:
    """The states that any action can reach in so many steps, and whether some did not fit.

    The nearest come first, then the likeliest under the policy.
    """
    model = model_of(subject)
    found, ring = [centre], {centre: 1.0}
    for _ in range(depth):
        reached: dict[int, float] = {}
        for state, mass in ring.items():
            # Choices often share a node, which then needs following only once.
            by_node = {
                model.choice_nodes[each]: each for each in ranked_choices(subject, state)[::-1]
            }
            for choice in by_node.values():
                weight = mass * (1.0 if role_of(subject, state, choice) != "other" else 1e-3)
                for target, chance, _reward in outcomes_of(model, choice):
                    reached[target] = reached.get(target, 0.0) + weight * chance
        fresh = sorted(reached.keys() - found, key=lambda state: (-reached[state], state))
        ring = {state: reached[state] for state in fresh[: most - len(found)]}
        found += ring
        if len(ring) < len(fresh) or not ring:
            return found, bool(fresh)
    return found, False


def role_of(subject: Model | Solution, state: int, choice: int) -> Role:
    if isinstance(subject, Model):
        return "offered"
    if subject.choices[state] == choice:
        return "chosen"
    return "tied" if subject.tied[choice] else "other"


def ranked_choices(subject: Model | Solution, state: int) -> list[int]:
    """A state's choices: the policy's, then the others from best to worst."""
    offered = model_of(subject).choices_of(state)
    if isinstance(subject, Model):
        return list(offered)
    worth = subject.model.criterion.sign * subject.choice_values[offered.start : offered.stop]
    others = (offered.start + np.argsort(-worth, kind="stable")).tolist()
    taken = int(subject.choices[state])
    return sorted(others, key=lambda choice: choice != taken)


def _moves_shown(subject: Model | Solution, states: Sequence[int], arrows: int) -> list[Move]:
    """All choices if they fit; otherwise the policy's, or the first few of an unsolved model."""
    model = model_of(subject)
    ranked = {state: ranked_choices(subject, state) for state in states}

    def first(count: int) -> list[Move]:
        return [
            Move(state, choice, role_of(subject, state, choice), outcomes_of(model, choice))
            for state, choices in ranked.items()
            for choice in choices[:count]
        ]

    offered = sum(map(len, ranked.values()))
    if isinstance(subject, Model):
        return first(offered if offered <= arrows else max(2, arrows // (2 * len(states))))
    if offered <= arrows:
        moves = first(offered)
        if sum(len(move.outcomes) for move in moves) <= arrows:
            return moves
    return first(1)


def _widest_fan(moves: Sequence[Move], shown: set[int], arrows: int) -> int:
    """How many outcomes a choice may show for all to stay within the room."""
    widths = np.array([sum(each.state in shown for each in move.outcomes) for move in moves] or [0])
    width = min(int(widths.max()), arrows)
    while width > 2 and np.minimum(widths, width).sum() > arrows:
        width -= 1
    return width


def _likeliest(outcomes: list[Outcome], shown: set[int], most: int) -> list[Outcome]:
    inside = [each for each in outcomes if each.state in shown]
    kept = sorted(inside, key=lambda each: -each.probability)[:most]
    if len(kept) == len(outcomes):
        return outcomes
    rest = math.fsum([each.probability for each in outcomes] + [-each.probability for each in kept])
    rewards = {each.reward for each in outcomes}
    return [*kept, Outcome(ELSEWHERE, rest, rewards.pop() if len(rewards) == 1 else math.nan)]
