"""What the report's script is given: states, their actions and outcomes, and a few episodes."""

import heapq
from typing import Any

import numpy as np

from mdpspec.diagnostics import printable
from mdpspec.model.model import Model
from mdpspec.pictures.captions import model_of
from mdpspec.pictures.choices import distinct_outcomes, ranked_choices, role_of
from mdpspec.pictures.visits import most_visited
from mdpspec.policy.solution import Solution
from mdpspec.solvers.simulate import simulate

Record = dict[str, Any]
MOST_STATES = 5_000
MOST_CHOICES = 30_000
MOST_CHOICES_A_STATE = 60
MOST_OUTCOMES_A_CHOICE = 10
MOST_OUTCOMES = 80_000
MOST_OUTCOMES_EXAMINED = 600_000
EPISODES = 5
MOST_STEPS = 200


def episodes_of(solution: Solution) -> list[Record]:
    """Each step is a state's number, an action, a reward and the next state's number."""
    model, episodes = solution.model, []
    find = model.states.find
    for seed in range(EPISODES):
        run = simulate(solution, episodes=1, seed=seed, max_steps=MOST_STEPS)
        steps = [
            (find(step.state), printable(step.action), step.reward, find(step.next_state))
            for step in run.trace or ()
        ]
        episode = {"steps": steps, "cut": bool(run.cut_off), "total": run.mean, "of": run.measure}
        if steps and episode not in episodes:
            episodes.append(episode)
    return episodes


def listed_states(subject: Model | Solution, needed: list[int]) -> list[int]:
    """The states that the report describes: those needed, the most visited, then a spread."""
    count = model_of(subject).state_count
    spread = np.linspace(0, count - 1, min(count, MOST_STATES)).round().astype(int)
    spread = np.random.default_rng(0).permutation(spread)
    return list(dict.fromkeys([*needed, *most_visited(subject, MOST_STATES), *spread.tolist()]))[
        :MOST_STATES
    ]


def state_records(subject: Model | Solution, states: list[int]) -> tuple[list[Record], Record]:
    """A record for each state, in declared order, and the name of each state that they mention."""
    model = model_of(subject)
    most = min(MOST_CHOICES_A_STATE, MOST_CHOICES // len(states))
    choices = {state: ranked_choices(subject, state)[:most] for state in states}
    outcomes = _outcomes(model, list(choices.values()), most)
    records = [_state(subject, state, choices[state], outcomes) for state in sorted(states)]
    targets = {target for each in outcomes.values() for target, _, _ in each["likeliest"]}
    names = {str(state): printable(model.states[state]) for state in sorted({*states, *targets})}
    return records, names


def _state(
    subject: Model | Solution, state: int, choices: list[int], outcomes: dict[int, Record]
) -> Record:
    model = model_of(subject)
    actions = [
        {
            "name": printable(model.action_name(choice)),
            "role": role_of(subject, state, choice),
            **({"q": subject.choice_values.item(choice)} if isinstance(subject, Solution) else {}),
            **outcomes.get(choice, {}),
        }
        for choice in choices
    ]
    record = {"id": state, "offered": len(model.choices_of(state)), "actions": actions}
    if isinstance(subject, Solution):
        record["value"] = subject.state_values.item(state)
        if subject.state_biases is not None:
            record["bias"] = subject.state_biases.item(state)
    return record


def _outcomes(model: Model, ranked: list[list[int]], most: int) -> dict[int, Record]:
    """Outcomes for each state's first choice, then for its second, as far as the budget goes."""
    found: dict[int, Record] = {}
    kept = examined = 0
    for choice in (each[rank] for rank in range(most) for each in ranked if rank < len(each)):
        if kept > MOST_OUTCOMES or examined > MOST_OUTCOMES_EXAMINED:
            break
        outcomes = distinct_outcomes(model, choice)
        likeliest = heapq.nlargest(MOST_OUTCOMES_A_CHOICE, outcomes, lambda each: each.probability)
        found[choice] = {
            "outcomes": len(outcomes),
            "likeliest": [
                (target, _short(chance), _short(model.criterion.sign * reward))
                for target, chance, reward in likeliest
            ],
        }
        kept, examined = kept + len(likeliest), examined + len(outcomes)
    return found


def _short(value: float) -> float:
    return float(f"{value:.9g}") + 0.0
