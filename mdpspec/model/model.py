"""`Model`: one Markov decision process, as flat arrays in compressed rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpspec.diagnostics import Diagnostic, Source, counted
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.model.arrays import Flags, Floats, Indices, owners_of
from mdpspec.model.criterion import Criterion
from mdpspec.model.names import Action, States

if TYPE_CHECKING:
    import networkx as nx

    from mdpspec.files import FilePath


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model:
    """A state offers choices; a choice pays a reward and points to a chance node; each outcome of
    a node has a probability, a reward and a target. Choices may share nodes.

    Every array is contiguous and is never changed. Rewards are finite and are always rewards:
    `criterion.minimize` only flips what is reported.
    """

    criterion: Criterion
    states: States
    actions: Sequence[Action]

    # State s offers choice_starts[s]:choice_starts[s + 1], in declared order; a terminal one none.
    choice_starts: Indices
    choice_actions: Indices
    choice_rewards: Floats
    choice_nodes: Indices

    # Node n has outcome_starts[n]:outcome_starts[n + 1]: one or more, positive, with total 1.
    # A target below the number of states is a state; otherwise it is node `target - state_count`.
    outcome_starts: Indices
    outcome_targets: Indices
    outcome_probabilities: Floats
    outcome_rewards: Floats  # empty when no outcome pays

    # Layer k holds nodes layer_starts[k]:layer_starts[k + 1], which lead only to later layers.
    layer_starts: Indices

    start_probabilities: Floats
    terminal_values: Floats  # 0 where the state is not terminal
    final_values: Floats  # when a horizon runs out; equal to terminal_values in terminal states

    # Each gives a choice for every state, -1 in a terminal one, or raises `SpecError`.
    policies: Mapping[str, Callable[[], Indices]] = field(default_factory=dict)
    source: Source = field(default_factory=lambda: Source("<model>"))
    limits: Limits = DEFAULT_LIMITS
    warnings: tuple[Diagnostic, ...] = ()
    notes: tuple[str, ...] = ()  # how the source was understood, for every summary to repeat

    @property
    def state_count(self) -> int:
        return len(self.choice_starts) - 1

    @property
    def choice_count(self) -> int:
        return len(self.choice_actions)

    @property
    def node_count(self) -> int:
        return len(self.outcome_starts) - 1

    @property
    def stored_outcomes(self) -> int:
        return self.choice_count + len(self.outcome_targets)

    @cached_property
    def is_terminal(self) -> Flags:
        return np.equal(self.choice_starts[1:], self.choice_starts[:-1])

    @cached_property
    def choice_states(self) -> Indices:
        return owners_of(self.choice_starts)

    @cached_property
    def action_names(self) -> list[str]:
        return [str(action) for action in self.actions]

    @cached_property
    def is_flat(self) -> bool:
        """Whether choice c has node c to itself, and every target is a state."""
        return (
            len(self.layer_starts) <= 2
            and self.node_count == self.choice_count
            and bool(np.all(self.choice_nodes[1:] > self.choice_nodes[:-1]))
        )

    @cached_property
    def expected_rewards(self) -> Floats:
        """The mean reward of a step, for each choice."""
        from mdpspec.model.expectation import expected_rewards

        return expected_rewards(self)

    def choices_of(self, state: int) -> range:
        return range(self.choice_starts[state], self.choice_starts[state + 1])

    def action_name(self, choice: int) -> str:
        return str(self.actions[self.choice_actions[choice]])

    def __repr__(self) -> str:
        sizes = f"{counted(self.state_count, 'state')}, {counted(self.choice_count, 'choice')}"
        return f"<Model: {sizes}, {self.criterion}>"

    def to_networkx(self) -> nx.MultiDiGraph[str]:
        """Edges carry `action`, `probability`, and `reward`, which is also their `weight`."""
        from mdpspec.model.graph_view import to_networkx

        return to_networkx(self)

    def to_gymnasium(self, **options: Any) -> Any:
        """A Gymnasium environment that samples this model."""
        from mdpspec.formats.gymnasium import to_gymnasium

        return to_gymnasium(self, **options)

    def save(self, path: FilePath) -> None:
        """Write the model in the format that the extension names."""
        from mdpspec.formats.saving import save_model

        save_model(self, path)

    def _repr_html_(self) -> str:
        from mdpspec.pictures.notebook import model_html

        return model_html(self)
