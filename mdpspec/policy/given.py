"""A policy in any form that a user may give it, checked against a model and put as arrays."""

import inspect
import math
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from mdpspec.diagnostics import MdpspecError, UnknownNameError, UsageError, counted, did_you_mean
from mdpspec.files import FilePath
from mdpspec.model.arrays import Floats, Indices, Unsigned
from mdpspec.model.model import Model
from mdpspec.model.names import NAMES_PER_BATCH, Action, Value, composed
from mdpspec.policy.evaluation import Evaluation
from mdpspec.policy.lookup import find_state, loose_numbers, loosely, matching_states
from mdpspec.policy.policy import Policy
from mdpspec.policy.saved import SavedPolicy, load_policy
from mdpspec.policy.solution import Solution

PolicyLike = FilePath | Policy | Solution | Mapping[Any, Any] | Callable[..., Any]

RANDOM = "random"
OPTIMAL = "optimal"
STEPS_LEFT = "steps_left"
PROBABILITY_TOLERANCE = 1e-5
MOST_LISTED = 8


@dataclass(frozen=True, eq=False)
class Behaviour:
    """What a policy does in one model. `choices` and `schedule` are as in `Solution`.

    A policy that draws its action has `weights`, the probability of each choice in its state.
    Its `choices` hold -1 wherever it may take more than one.
    """

    name: str
    choices: Indices
    schedule: Unsigned | None = None
    weights: Floats | None = None

    def taken_at(self, model: Model, step: int) -> Indices:
        """Every choice that the policy may take at this step."""
        if self.weights is not None:
            return np.flatnonzero(self.weights).astype(np.int32)
        if self.schedule is None:
            return self.choices[self.choices >= 0]
        choices: Indices = model.choice_starts[:-1] + self.schedule[step].astype(np.int32)
        return choices[~model.is_terminal]


def means_optimal(model: Model, policy: PolicyLike) -> bool:
    """Whether the caller must solve the model to learn what `policy` stands for."""
    return isinstance(policy, str) and policy == OPTIMAL and OPTIMAL not in model.policies


def behaviour_of(model: Model, policy: PolicyLike) -> Behaviour:
    if isinstance(policy, str | os.PathLike):
        return _named(model, os.fspath(policy))
    if isinstance(policy, Solution):
        if policy.model is model:
            return _from_solution(policy)
        policy = policy.policy
    if isinstance(policy, Policy):
        return _from_policy(_Reader(model, "given"), policy)
    if isinstance(policy, Mapping):
        return _from_mapping(_Reader(model, "given"), policy)
    if callable(policy):
        name = getattr(policy, "__name__", "")
        return _from_function(_Reader(model, name if name.isidentifier() else "given"), policy)
    raise UsageError(
        "A policy is a name, a file, a Policy, a Solution, a dict or a function, "
        f"not {type(policy).__name__}."
    )


def _from_solution(solution: Solution) -> Behaviour:
    if isinstance(solution, Evaluation):
        weights = solution.choice_weights
        return Behaviour(solution.name, solution.choices, solution.schedule, weights)
    name = OPTIMAL if solution.optimal else "given"
    return Behaviour(name, solution.choices, solution.schedule)


def _named(model: Model, text: str) -> Behaviour:
    name = composed(text)
    if name in model.policies:
        return Behaviour(name, model.policies[name]())
    if name == RANDOM:
        return _drawn(model, name, 1 / np.diff(model.choice_starts)[model.choice_states])
    if os.path.exists(text) or os.path.splitext(text)[1]:
        return _from_policy(_Reader(model, text), load_policy(text))
    known = list(dict.fromkeys([*model.policies, OPTIMAL, RANDOM]))
    hint = did_you_mean(name, known, f"Give a saved file or one of: {_listed(known)}.")
    raise UnknownNameError(f"There is no policy or file `{name}`. {hint}")


def _drawn(model: Model, name: str, weights: Floats) -> Behaviour:
    choices = np.full(model.state_count, -1, np.int32)
    certain = np.flatnonzero(weights == 1)
    choices[model.choice_states[certain]] = certain
    is_mixed = np.count_nonzero(weights) > len(certain)
    return Behaviour(name, choices, weights=weights if is_mixed else None)


class _Reader:
    """Turns what a policy says, one thing for each state, into choices."""

    def __init__(self, model: Model, name: str) -> None:
        self.model = model
        self.name = name
        self._numbers = {name: action for action, name in enumerate(model.action_names)}

    def stationary(self, said: Sequence[object]) -> Behaviour:
        if not any(issubclass(kind, Mapping) for kind in set(map(type, said))):
            return Behaviour(self.name, self.choices(said))
        weights = np.zeros(self.model.choice_count)
        for state in np.flatnonzero(~self.model.is_terminal).tolist():
            mix = said[state]
            self._weigh(state, mix if isinstance(mix, Mapping) else {mix: 1}, weights)
        return _drawn(self.model, self.name, weights)

    def planned(self, plans: Iterable[Sequence[object]], horizon: int) -> Behaviour:
        """`plans` has the action of each step, for each state that is not terminal."""
        model = self.model
        kind = np.min_scalar_type(np.diff(model.choice_starts).max())
        schedule = np.zeros((horizon, model.state_count), kind)
        for state, plan in zip(np.flatnonzero(~model.is_terminal).tolist(), plans, strict=True):
            offered = self._offered(state)
            if not all(issubclass(kind, Hashable) for kind in set(map(type, plan))):
                raise self._error("reads the steps left, so it must name one action", state)
            places = {said: offered.get(self._action_of(said)) for said in dict.fromkeys(plan)}
            for said in (said for said, place in places.items() if place is None):
                raise self._fault(state, said)
            schedule[:, state] = list(map(places.get, plan))
        firsts = model.choice_starts[:-1] + schedule[0].astype(np.int32)
        return Behaviour(self.name, np.where(model.is_terminal, -1, firsts), schedule)

    def _offered(self, state: int) -> dict[int, int]:
        """The place of each action among the state's choices."""
        own = self.model.choices_of(state)
        actions = self.model.choice_actions[own.start : own.stop].tolist()
        return {action: place for place, action in enumerate(actions)}

    def choices(self, said: Sequence[object]) -> Indices:
        model = self.model
        wanted = np.fromiter(map(self._action_of, said), np.int32, model.state_count)
        offered = np.flatnonzero(model.choice_actions == wanted[model.choice_states])
        choices = np.full(model.state_count, -1, np.int32)
        choices[model.choice_states[offered]] = offered
        faulty = np.flatnonzero((choices < 0) & ~model.is_terminal).tolist()
        if faulty:
            raise self._fault(faulty[0], said[faulty[0]], len(faulty) - 1)
        return choices

    def _weigh(self, state: int, mix: Mapping[Any, Any], weights: Floats) -> None:
        own, offered = self.model.choices_of(state), self._offered(state)
        for action, chance in mix.items():
            if not (isinstance(chance, Real) and float(chance) >= 0):
                raise self._error(f"gives `{action}` the probability {chance!r}", state)
            if self._action_of(action) in offered:
                weights[own[offered[self._action_of(action)]]] += float(chance)
            elif chance:
                raise self._fault(state, action)
        total = math.fsum(weights[own.start : own.stop])
        if abs(total - 1) > PROBABILITY_TOLERANCE:
            raise self._error(f"has probabilities that add up to {total:.12g}, not 1,", state)
        weights[own.start : own.stop] /= total

    def _action_of(self, said: object) -> int:
        if said is None:
            return -1
        name = said if type(said) is str else _action_name(said)
        if name not in self._numbers:
            self._numbers[name] = self._loose_numbers.get(loosely(name), -1)
        return self._numbers[name]

    @cached_property
    def _loose_numbers(self) -> dict[str, int]:
        return loose_numbers((name, action) for action, name in enumerate(self.model.action_names))

    def _fault(self, state: int, said: object, others: int = 0) -> MdpspecError:
        offered = [self.model.action_name(choice) for choice in self.model.choices_of(state)]
        rest = f" That state offers {_listed(offered)}."
        if others:
            rest += f" The policy fails in {counted(others, 'other state')} too."
        if said is None:
            return self._error("gives no action", state, rest)
        return self._error(f"takes `{_action_name(said)}`, which is not offered,", state, rest)

    def _error(self, deed: str, state: int, rest: str = "") -> MdpspecError:
        subject = "The policy" if self.name == "given" else f"The policy `{self.name}`"
        return MdpspecError(f"{subject} {deed} in `{self.model.states[state]}`.{rest}")


def _action_name(said: object) -> str:
    """`("order", 4)` stands for `order(4)`."""
    if isinstance(said, tuple) and said and not isinstance(said, Action):
        return str(Action(str(said[0]), said[1:]))
    return str(said)


def _listed(names: Sequence[str]) -> str:
    shown = [f"`{name}`" for name in names]
    if len(shown) > MOST_LISTED:
        shown[MOST_LISTED - 2 : -1] = ["..."]
    return ", ".join(shown)


def _from_mapping(reader: _Reader, policy: Mapping[Any, Any]) -> Behaviour:
    states = reader.model.states
    numbers = {name: state for state, name in enumerate(states)}
    said: list[object] = [None] * len(states)
    for name, action in policy.items():
        state = numbers.get(name if type(name) is str else str(name))
        said[find_state(states, name) if state is None else state] = action
    return reader.stationary(said)


def _from_policy(reader: _Reader, policy: Policy) -> Behaviour:
    """The policy may know more states than the model has, and plan for more steps."""
    model, horizon = reader.model, reader.model.criterion.horizon
    places = matching_states(model.states, policy.states)
    if horizon is None or policy.horizon is None:
        return reader.stationary([None if at is None else policy.item_of(at) for at in places])
    if policy.horizon < horizon:
        steps = counted(policy.horizon, "step")
        raise MdpspecError(f"The policy plans for {steps}, but the horizon is {horizon:,}.")
    acting = compress(places, (~model.is_terminal).tolist())
    plans = ([None] if place is None else _plan(policy, place)[-horizon:] for place in acting)
    return reader.planned(plans, horizon)


def _plan(policy: Policy, state: int) -> Sequence[object]:
    if isinstance(policy, SavedPolicy):  # it reads a state's whole row for any one step
        return list(policy.rows.item_of(state)["schedule"])
    return [policy.action_at(step, state) for step in range(policy.horizon or 0)]


def _from_function(reader: _Reader, function: Callable[..., Any]) -> Behaviour:
    model, horizon = reader.model, reader.model.criterion.horizon
    variables, is_timed = _asked_for(function, model)
    if variables is None:
        calls = (partial(function, name) for name in model.states)
    else:
        calls = (partial(function, **row) for row in _rows(model, variables))
    acts = (~model.is_terminal).tolist()
    if not is_timed:
        return reader.stationary(
            [call() if due else None for call, due in zip(calls, acts, strict=True)]
        )
    if horizon is None:
        raise UsageError(f"The policy asks for `{STEPS_LEFT}`, but the model has no horizon.")
    counts = range(horizon, 0, -1)
    plans = ([call(steps_left=left) for left in counts] for call in compress(calls, acts))
    return reader.planned(plans, horizon)


def _asked_for(function: Callable[..., Any], model: Model) -> tuple[list[str] | None, bool]:
    """The variables that `function` takes, or None for the name; and if it takes the steps left."""
    known = [variable.name for variable in model.states.variables]
    try:
        asked = dict(inspect.signature(function).parameters)
    except ValueError:  # some built-in functions have no signature
        return None, False
    is_timed = STEPS_LEFT not in known and asked.pop(STEPS_LEFT, None) is not None
    kinds = [each.kind for each in asked.values()]
    needed = [
        name
        for name, each in asked.items()
        if each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    ]
    by_keyword = set(needed) <= set(known) and inspect.Parameter.POSITIONAL_ONLY not in kinds
    if by_keyword and known and inspect.Parameter.VAR_KEYWORD in kinds:
        return known, is_timed
    if by_keyword and (not asked or set(asked) & set(known)):
        return [name for name in known if name in asked], is_timed
    if len(needed) <= 1 and kinds[0] <= inspect.Parameter.VAR_POSITIONAL:
        return None, is_timed
    other = f", or any of the variables {_listed(known)}" if known else ""
    raise UsageError(f"A policy function takes the state's name{other}; not {_listed([*asked])}.")


def _rows(model: Model, variables: list[str]) -> Iterator[dict[str, Value]]:
    takes_all = len(variables) == len(model.states.variables)
    for first in range(0, model.state_count, NAMES_PER_BATCH):
        for row in model.states.values_between(first, first + NAMES_PER_BATCH):
            yield row if takes_all or not row else {name: row[name] for name in variables}
