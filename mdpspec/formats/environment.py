"""A Gymnasium environment that samples a model."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from numbers import Integral
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from mdpspec.diagnostics import UsageError
from mdpspec.formats.encodings import edges_of
from mdpspec.model.arrays import Floats
from mdpspec.model.flatten import flatten
from mdpspec.model.model import Model

DRAWS_PER_BATCH = 256
MOST_REMEMBERED = 200_000

Transition = tuple[float, int, float, bool]


class Memory(dict[int, Any]):
    """Plain Python copies of the parts of the arrays that episodes visit: they index faster."""

    def __init__(self, fetch: Callable[[int], Any]) -> None:
        self._fetch = fetch

    def __missing__(self, key: int) -> Any:
        if len(self) >= MOST_REMEMBERED:
            self.clear()
        self[key] = self._fetch(key)
        return self[key]


class ModelEnv(gymnasium.Env[int, int]):
    """Observations index `model.states`, and actions `model.actions`. A cost is a negative reward.

    `info["action_mask"]` marks the actions on offer. Any other acts as the first on offer, or with
    `strict` is an error. An episode is terminated in a terminal state, and truncated after the
    horizon or `max_steps`. A terminal or final value is added, discounted, to the last reward.
    """

    def __init__(self, model: Model, max_steps: int | None = None, strict: bool = False) -> None:
        if max_steps is not None and not (isinstance(max_steps, Integral) and max_steps >= 1):
            raise UsageError(f"`max_steps` must be a whole number from 1 up, not {max_steps!r}.")
        if not model.choice_count:
            raise UsageError("Every state of this model is terminal, so there is no step to take.")
        self.model, self._strict = model, strict
        self.observation_space = gymnasium.spaces.Discrete(model.state_count)  # type: ignore[assignment]
        self.action_space = gymnasium.spaces.Discrete(len(model.actions))  # type: ignore[assignment]
        self._state_count, self._horizon = model.state_count, model.criterion.horizon
        self._last_step = min(filter(None, [max_steps, self._horizon]), default=None)
        self._value_weight = 0.0 if model.criterion.average else model.criterion.discount
        self._start_totals = np.cumsum(model.start_probabilities)
        self._offers, self._nodes = Memory(self._offer), Memory(self._node)
        self._draws: list[float] = []
        self._state: int | None = None
        self._steps = 0

    def _offer(self, state: int) -> tuple[dict[int, tuple[float, int]], NDArray[np.int8]]:
        """The reward and first target of each action on offer, and the mask."""
        model = self.model
        own = slice(*model.choice_starts[state : state + 2])
        actions = model.choice_actions[own]
        nodes = model.choice_nodes[own] + self._state_count
        mask = np.zeros(len(model.actions), np.int8)
        mask[actions] = 1
        steps = zip(model.choice_rewards[own].tolist(), nodes.tolist(), strict=True)
        return dict(zip(actions.tolist(), steps, strict=True)), mask

    def _node(self, target: int) -> tuple[list[float], list[int], list[float]]:
        """The draws that part a chance node's outcomes, and their targets and rewards."""
        model, node = self.model, target - self._state_count
        own = slice(*model.outcome_starts[node : node + 2])
        targets = model.outcome_targets[own].tolist()
        cuts = list(accumulate(model.outcome_probabilities[own].tolist()[:-1]))
        return cuts, targets, model.outcome_rewards[own].tolist() or [0.0] * len(targets)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """`options={"state": NAME}` starts in that state."""
        super().reset(seed=seed)
        if seed is not None:
            self._draws.clear()
        if options and "state" in options:
            self._state = self.model.states.find(options["state"])
        else:
            draw = self.np_random.random() * self._start_totals[-1]
            self._state = int(self._start_totals.searchsorted(draw, side="right"))
        self._steps = 0
        return self._state, {"action_mask": self.action_masks()}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("Call `reset` before `step`.")
        try:
            reward, target = self._offers[self._state][0][action]
        except (KeyError, TypeError):
            reward, target = self._unusual(self._state, action)
        draws = self._draws
        while target >= self._state_count:
            if not draws:
                draws += self.np_random.random(DRAWS_PER_BATCH).tolist()
            cuts, targets, rewards = self._nodes[target]
            outcome = bisect_right(cuts, draws.pop())
            target = targets[outcome]
            reward += rewards[outcome]
        offers, mask = self._offers[target]
        self._steps += 1
        terminated = not offers
        if terminated or self._steps == self._horizon:
            reward += self._value_weight * self.model.final_values.item(target)
        self._state = target
        truncated = self._steps == self._last_step and not terminated
        return target, reward, terminated, truncated, {"action_mask": mask.copy()}

    def _unusual(self, state: int, action: Any) -> tuple[float, int]:
        if action not in self.action_space:
            raise UsageError(
                f"An action is a number from 0 to {len(self.model.actions) - 1}, not {action!r}."
            )
        offers: dict[int, tuple[float, int]] = self._offers[state][0]
        if not offers:  # the step that ends an episode adds the value, which is paid only once
            value = self.model.final_values.item(state)
            owed = value if self._steps == 0 and not self.model.criterion.average else 0.0
            return owed - self._value_weight * value, state
        if self._strict and int(action) not in offers:
            name = self.model.action_names[action]
            raise UsageError(f"`{self.model.states[state]}` does not offer `{name}`.")
        return offers.get(int(action)) or next(iter(offers.values()))

    def action_masks(self) -> NDArray[np.int8]:
        """1 for each action on offer, under the name that maskable learners look for."""
        if self._state is None:
            raise gymnasium.error.ResetNeeded("Call `reset` before `action_masks`.")
        mask: NDArray[np.int8] = self._offers[self._state][1]
        return mask.copy()

    @property
    def initial_state_distrib(self) -> Floats:
        return self.model.start_probabilities.copy()

    @cached_property
    def P(self) -> dict[int, dict[int, list[Transition]]]:
        """The table of the toy-text environments, with the actions that are on offer."""
        model = self.model
        table: dict[int, dict[int, list[Transition]]] = {
            state: {} for state in range(model.state_count)
        }
        edges = edges_of(flatten(model, limit="graph_edges"))
        rewards = edges.rewards + self._value_weight * model.terminal_values[edges.targets]
        columns = [*edges[:4], rewards, model.is_terminal[edges.targets]]
        for state, action, target, chance, reward, ends in zip(
            *(each.tolist() for each in columns), strict=True
        ):
            table[state].setdefault(action, []).append((chance, target, reward, ends))
        for state in np.flatnonzero(model.is_terminal).tolist():
            table[state] = {
                action: [(1.0, state, 0.0, True)] for action in range(len(model.actions))
            }
        return table
