"""`explain`: why a solution takes the action that it does in one state."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from mdpspec.diagnostics import UsageError
from mdpspec.model.flatten import outcomes_of
from mdpspec.policy.lookup import find_state
from mdpspec.policy.regret import regrets, relative_values
from mdpspec.policy.solution import Solution

OUTCOMES_SHOWN = 3


@dataclass(frozen=True)
class Prospect:
    """One outcome of an action. Under a horizon `value` is None: it has one step fewer left."""

    state: str
    probability: float
    reward: float
    value: float | None


@dataclass(frozen=True)
class Option:
    """One action. `q` is `now` plus `later`, the discounted value of what follows.

    Under the average criterion `q` is the long-run average, and `later` the mean bias of the next
    state. `regret` is what taking this action once loses against the chosen one.
    """

    action: str
    q: float
    now: float
    later: float
    regret: float
    outcomes: tuple[Prospect, ...]  # the likeliest
    outcome_count: int


@dataclass(frozen=True)
class Explanation:
    """Figures are as the model reports them. The chosen action is first, then the rest by merit."""

    state: str
    value: float
    action: str | None
    margin: float | None  # over the best other action; None if there is no other
    optimal: bool  # whether the solution explained is proved so
    verdict: str
    actions: tuple[Option, ...]

    def document(self) -> dict[str, Any]:
        return {"format": "mdpspec-explanation/1", **asdict(self)}


def explain(solution: Solution, state: object, outcomes: int = OUTCOMES_SHOWN) -> Explanation:
    """Each action's Q-value, split into reward now and value later, with its likeliest outcomes.

    Spaces and the order of variables in the name of `state` do not matter.
    """
    if not isinstance(solution, Solution):
        raise UsageError("`explain` takes a solution: call `mdpspec.solve` first.")
    if not isinstance(outcomes, int) or outcomes < 0:
        raise UsageError(f"`outcomes` must be a whole number from 0 up, not {outcomes!r}.")
    model = solution.model
    number = find_state(model.states, state)
    taken = int(solution.choices[number])
    options = _options(solution, number, outcomes)
    has_rival = taken >= 0 and len(options) > 1
    return Explanation(
        state=model.states[number],
        value=solution.state_values.item(number),
        action=options[0].action if taken >= 0 else None,
        margin=options[1].regret if has_rival else None,
        optimal=solution.optimal,
        verdict=_verdict(solution, taken, options),
        actions=options,
    )


def _options(solution: Solution, state: int, most: int) -> tuple[Option, ...]:
    model, lost = solution.model, regrets(solution)
    whole = solution.choice_values if solution.state_biases is None else relative_values(solution)

    def option(choice: int) -> Option:
        now = model.criterion.sign * model.expected_rewards.item(choice) + 0.0
        return Option(
            model.action_name(choice),
            solution.choice_values.item(choice),
            now,
            whole.item(choice) - now,
            lost.item(choice),
            *_prospects(solution, choice, most),
        )

    def rank(choice: int) -> tuple[bool, float, float]:
        merit = model.criterion.sign * solution.choice_values[choice]
        return choice != solution.choices[state], lost[choice], -merit if lost[choice] else 0.0

    return tuple(map(option, sorted(model.choices_of(state), key=rank)))


def _prospects(solution: Solution, choice: int, most: int) -> tuple[tuple[Prospect, ...], int]:
    model = solution.model
    values = solution.state_values if solution.state_biases is None else solution.state_biases
    found = sorted(outcomes_of(model, choice), key=lambda outcome: -outcome.probability)
    likeliest = (
        Prospect(
            model.states[state],
            probability,
            model.criterion.sign * reward + 0.0,
            None if model.criterion.horizon else values.item(state),
        )
        for state, probability, reward in found[:most]
    )
    return tuple(likeliest), len(found)


def _verdict(solution: Solution, taken: int, options: tuple[Option, ...]) -> str:
    if not options:
        return "The episode ends here."
    if taken < 0:
        return "The policy draws its action here."
    chosen = f"`{options[0].action}`"
    if len(options) == 1:
        return f"{chosen} is the only action here."
    rival, margin = f"`{options[1].action}`", options[1].regret
    unproved = ", by the learner's estimates" if solution.history else ""
    if margin == 0:
        others = sum(option.regret == 0 for option in options[2:])
        more = f" and {others:,} more" if others else ""
        return f"{chosen} ties with {rival}{more}{unproved}."
    amount = f"by {abs(margin):.6g}"
    if math.isinf(margin):
        apart = abs(options[0].q - options[1].q)
        amount = "without limit" if math.isinf(apart) else f"by {apart:.6g} a step in the long run"
    if margin < 0:
        return f"The policy takes {chosen}, but {rival} beats it {amount}."
    if not solution.optimal:
        return f"{chosen} leads {rival} {amount}, but the policy is not proved optimal."
    return f"{chosen} is best: it beats {rival} {amount}{unproved}."
