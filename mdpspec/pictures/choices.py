"""What a policy does with each choice, for a model that is solved, evaluated or neither."""

from typing import Literal

import numpy as np

from mdpspec.model.arrays import Floats, Indices
from mdpspec.model.flatten import Outcome, outcomes_of
from mdpspec.model.model import Model
from mdpspec.pictures.captions import model_of
from mdpspec.policy.evaluation import Evaluation
from mdpspec.policy.solution import Solution

Role = Literal["chosen", "tied", "other", "offered"]


def drawn_weights(subject: Model | Solution) -> Floats | None:
    """The probability of each choice, under a policy that draws its actions."""
    return subject.choice_weights if isinstance(subject, Evaluation) else None


def role_of(subject: Model | Solution, state: int, choice: int) -> Role:
    if isinstance(subject, Model):
        return "offered"
    weights = drawn_weights(subject)
    if subject.choices[state] == choice or (weights is not None and weights[choice] > 0):
        return "chosen"
    return "tied" if subject.tied[choice] else "other"


def ranked_choices(subject: Model | Solution, state: int) -> list[int]:
    """A state's choices: the policy's, then the others from best to worst."""
    offered = model_of(subject).choices_of(state)
    if isinstance(subject, Model):
        return list(offered)
    own, weights = slice(offered.start, offered.stop), drawn_weights(subject)
    worth = subject.model.criterion.sign * subject.choice_values[own]
    taken = np.arange(own.start, own.stop) == subject.choices[state]
    order = np.lexsort([-worth, ~taken if weights is None else -weights[own]])
    ranked: list[int] = (offered.start + order).tolist()
    return ranked


def distinct_outcomes(model: Model, choice: int) -> list[Outcome]:
    """A choice's outcomes, with those that a reader could not tell apart added up."""
    outcomes = outcomes_of(model, choice)
    if len({outcome.state for outcome in outcomes}) == len(outcomes):
        return outcomes
    chances: dict[tuple[int, float], float] = {}
    for state, chance, reward in outcomes:
        chances[state, reward] = chances.get((state, reward), 0.0) + chance
    return [Outcome(state, chance, reward) for (state, reward), chance in chances.items()]


def choices_at(solution: Solution, states: np.ndarray, steps: np.ndarray | int) -> Indices:
    """The choice in each state after so many steps; -1 where there is none, or it is drawn."""
    first: Indices = solution.choices[states]
    if solution.schedule is None:
        return first
    later = solution.model.choice_starts[states] + solution.schedule[steps, states]
    return np.where(first < 0, -1, later).astype(np.int32)
