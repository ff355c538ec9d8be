"""Gymnasium's tabular environments as models, and models as environments."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np
import orjson

from mdpspec.diagnostics import MdpspecError, Source, UsageError
from mdpspec.extras import needing_extra
from mdpspec.formats.common import Edges, acting, criterion_for, ending, failure, refuse_reward
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.memory import collector_paused
from mdpspec.model.arrays import Flags, Floats
from mdpspec.model.assemble import Frame, assemble_edges
from mdpspec.model.criterion import Criterion, CriterionChoice
from mdpspec.model.model import Model
from mdpspec.model.names import Action, ListedStates, composed
from mdpspec.model.options import LoadOptions

TABLE_FORM = "`P[state][action]` must be a list of `(probability, next_state, reward, terminated)`."
# These change only how an episode is checked, shown or cut short, never what a step does.
HARMLESS_WRAPPERS = {"OrderEnforcing", "PassiveEnvChecker", "TimeLimit", "RecordEpisodeStatistics"}


def from_gymnasium(
    env: Any,
    *,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Model:
    """The model in an environment's table `P`, as the toy-text environments have it.

    A transition flagged `terminated` earns its reward and nothing after it. A time limit is no
    part of the table: pass it as `horizon` to plan for it.
    """
    name = getattr(getattr(env, "spec", None), "id", "<environment>")
    source = Source(name)
    criterion = criterion_for(CriterionChoice(discount, horizon, average), source)
    return _read(env, criterion, source, limits)


def to_gymnasium(model: Model, **options: Any) -> Any:
    with needing_extra("gymnasium"):
        from mdpspec.formats.environment import ModelEnv
    return ModelEnv(model, **options)


@dataclass(frozen=True)
class Registered:
    """Builds the environment with this id. Parameters are the keywords of `gymnasium.make`."""

    identifier: str
    source: Source

    @property
    def parameters(self) -> tuple[str, ...]:
        with closing(self._made({})) as env:
            return tuple(signature(type(env.unwrapped)).parameters)

    def __call__(self, options: LoadOptions) -> Model:
        refuse_reward(options, "an environment")
        keywords = {name: _keyword(value) for name, value in options.params.items()}
        with closing(self._made(keywords)) as env:
            criterion = criterion_for(options.criterion, self.source)
            return _read(env, criterion, self.source, options.limits)

    def _made(self, keywords: dict[str, Any]) -> Any:
        with needing_extra("gymnasium"):
            import gymnasium
        if ":" in self.identifier:  # Gymnasium would import what comes before the colon
            raise UsageError("`gym:` takes a registered id. For others, use `from_gymnasium`.")
        try:
            with warnings.catch_warnings(action="ignore"):
                return gymnasium.make(self.identifier, **keywords)
        except Exception as error:  # an environment's constructor may raise anything
            cause = f"It knows no {error}." if isinstance(error, KeyError) else error
            raise MdpspecError(f"Gymnasium cannot make `{self.identifier}`: {cause}") from None


def _keyword(value: object) -> object:
    """The value of `--set NAME=TEXT`: a truth value, JSON, a fraction, or else the text itself."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return orjson.loads(value.lower() if value in {"True", "False"} else value)
    with suppress(ValueError, ArithmeticError):
        above, below = map(float, value.split("/"))
        return above / below
    return value


def _read(env: Any, criterion: Criterion, source: Source, limits: Limits) -> Model:
    core = getattr(env, "unwrapped", env)
    table = core if isinstance(core, Mapping) else getattr(core, "P", None)
    if table is None:
        hint = "Only tabular environments have one, such as FrozenLake, CliffWalking and Taxi."
        raise failure(source, "no-table", "This environment has no transition table `P`.", hint)
    if getattr(core, "fickle_passenger", False):
        message = "A fickle passenger's change of mind is not in Taxi's transition table."
        raise failure(source, "no-table", message, "Make it with `fickle_passenger=False`.")
    with collector_paused():
        names, actions, edges, ends = _columns(table, source)
    start = _start(core, len(names), source)
    names, edges, notes = ending(names, *_without_resting(len(names), edges, ends))
    frame = Frame(
        criterion=criterion,
        states=ListedStates(names),
        actions=list(map(Action, actions)),
        start_probabilities=None if start is None else np.pad(start, (0, len(names) - len(start))),
        source=source,
        limits=limits,
        notes=(*notes, *_wrapper_notes(env, criterion)),
    )

    def place(edge: int) -> str:
        return f"`P[{names[edges.sources[edge]]}][{actions[edges.actions[edge]]}]`"

    return assemble_edges(frame, **edges._asdict(), places=place)


def _items(table: Any) -> Iterable[tuple[Any, Any]]:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _columns(table: Any, source: Source) -> tuple[list[str], list[str], Edges, Flags]:
    actions: dict[Any, int] = {}
    try:
        states = {state: number for number, (state, _) in enumerate(_items(table))}
        rows = [
            (number, actions.setdefault(action, len(actions)), states[target], chance, reward, ends)
            for number, (_, offered) in enumerate(_items(table))
            for action, outcomes in _items(offered)
            for chance, target, reward, ends in outcomes
        ]
        sources, chosen, targets, chances, rewards, ends = np.array(rows, float).reshape(-1, 6).T
    except KeyError as error:
        message = f"The table `P` leads to the state {error}, but has no entry for it."
        raise failure(source, "unknown-state", message) from None
    except (TypeError, ValueError):
        raise failure(source, "no-table", TABLE_FORM) from None
    edges = Edges(sources.astype(int), chosen.astype(int), targets.astype(int), chances, rewards)
    return list(map(composed, states)), list(map(composed, actions)), edges, ends != 0


def _without_resting(state_count: int, edges: Edges, ends: Flags) -> tuple[Edges, Flags]:
    """A state is terminal if all that it does is end the episode where it is, for nothing."""
    rests = ends & (edges.targets == edges.sources) & (edges.rewards == 0)
    kept = acting(state_count, edges.sources[~rests])[edges.sources]
    return edges.at(kept), ends[kept]


def _start(core: Any, count: int, source: Source) -> Floats | None:
    given = getattr(core, "initial_state_distrib", getattr(core, "isd", None))
    if given is not None and np.shape(given) != (count,):
        message = f"`initial_state_distrib` must have a probability for each of {count:,} states."
        raise failure(source, "start-total", message)
    return None if given is None else np.asarray(given, float)


def _wrapper_notes(env: Any, criterion: Criterion) -> Iterator[str]:
    steps = getattr(getattr(env, "spec", None), "max_episode_steps", None)
    if steps and criterion.horizon is None:
        yield f"The time limit of {steps:,} steps is left out: a horizon would plan for it."
    while hasattr(env, "env"):
        if type(env).__name__ not in HARMLESS_WRAPPERS:
            yield f"The table leaves out what the wrapper `{type(env).__name__}` does."
        env = env.env
