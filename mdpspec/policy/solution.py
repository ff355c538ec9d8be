"""`Solution`: a policy, its values, and how good they are proved to be."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mdpspec.model.arrays import Flags, Floats, Indices, Unsigned
from mdpspec.model.model import Model
from mdpspec.policy.policy import ByState, Policy

if TYPE_CHECKING:
    import networkx as nx

    from mdpspec.files import FilePath

Stage = Mapping[str, int | float | str | None]
History = tuple[Mapping[str, float | None], ...]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution:
    """Values are as reported: costs where the model minimizes cost.

    Under a horizon they, and `choices`, are those with all steps left. Under the average
    criterion they are long-run averages.
    """

    model: Model
    choices: Indices  # the choice taken in each state; -1 in a terminal one
    state_values: Floats
    choice_values: Floats  # the Q-table
    tied: Flags  # the choices that are as good as the one taken, itself included

    optimal: bool  # `loss_bound` is within `tolerance`
    error_bound: float | None  # no value is further than this from the true one
    loss_bound: float | None  # from any state, the policy earns at most this less than the best
    tolerance: float
    stages: tuple[Stage, ...]
    notes: tuple[str, ...] = ()

    # Under a horizon, step t in state s takes choice `model.choice_starts[s] + schedule[t, s]`.
    schedule: Unsigned | None = None
    state_biases: Floats | None = None  # under the average criterion
    choice_frequencies: Floats | None = None  # from the linear program
    # Start states worth both infinities have no mean. This is the value of the draw among them.
    drawn_start_value: float | None = None
    # A learner's checkpoints, each with `updates`, `episodes`, `mean_return`, `loss`, `q_error`.
    history: History = ()
    # The history of the same training at a seed this much higher; it trains again when called.
    retrain: Callable[[int], History] | None = None
    trace: tuple[str, ...] = ()  # a learner's first updates, written out, where asked for
    rules: str | None = None  # the text of a `policy optimal:` block, where asked for

    @cached_property
    def policy(self) -> Policy:
        return Policy.of(self.model, self.choices, self.schedule)

    @cached_property
    def values(self) -> ByState[float]:
        return ByState(self.model.states, self.state_values.item)

    @cached_property
    def q(self) -> ByState[dict[str, float]]:
        return ByState(self.model.states, self._q_of)

    @cached_property
    def ties(self) -> ByState[list[str]]:
        """The other actions that are as good as the policy's."""
        return ByState(self.model.states, self._ties_of)

    @cached_property
    def bias(self) -> ByState[float] | None:
        biases = self.state_biases
        return None if biases is None else ByState(self.model.states, biases.item)

    @cached_property
    def start_value(self) -> float:
        if self.drawn_start_value is not None:
            return self.drawn_start_value
        weights = self.model.start_probabilities
        possible = weights > 0
        return float(weights[possible] @ self.state_values[possible])

    @property
    def is_exact(self) -> bool:
        """Whether the values, too, are proved to be within the tolerance."""
        return self.optimal and self.error_bound is not None and self.error_bound <= self.tolerance

    def facts(self) -> dict[str, Any]:
        """What a special kind of solution adds to its policy file."""
        return {}

    def _q_of(self, state: int) -> dict[str, float]:
        name = self.model.action_name
        return {name(each): self.choice_values.item(each) for each in self.model.choices_of(state)}

    def _ties_of(self, state: int) -> list[str]:
        others = (each for each in self.model.choices_of(state) if each != self.choices[state])
        return [self.model.action_name(each) for each in others if self.tied[each]]

    def __repr__(self) -> str:
        verdict = "optimal" if self.optimal else "not proved optimal"
        return f"<Solution: {verdict}, start value {self.start_value:.6g}>"

    def save(self, path: FilePath, **picture_options: Any) -> None:
        """Write the policy, or a picture of it, in the format that the extension names."""
        from mdpspec.outputs import save_solution

        save_solution(self, path, **picture_options)

    def to_networkx(self) -> nx.MultiDiGraph[str]:
        """The policy's graph: the edges of the chosen actions, and each state's `value`."""
        from mdpspec.policy.graph_view import policy_graph

        return policy_graph(self)

    def _repr_html_(self) -> str:
        from mdpspec.pictures.notebook import solution_html

        return solution_html(self)
