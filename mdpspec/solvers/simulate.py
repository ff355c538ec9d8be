"""`simulate`: sample episodes of any policy, the optimal one by default."""

from numbers import Integral

from mdpspec.diagnostics import UsageError
from mdpspec.model.model import Model
from mdpspec.policy.episodes import run_episodes
from mdpspec.policy.given import PolicyLike, behaviour_of, means_optimal
from mdpspec.policy.lookup import find_state
from mdpspec.policy.simulation import Simulation
from mdpspec.policy.solution import Solution
from mdpspec.solvers.solve import as_model, solve

DEFAULT_EPISODES = 1000
MOST_EPISODES = 100_000_000
MOST_STEPS = 10**12
MOST_TRACED_STEPS = 1_000_000


def simulate(
    subject: Model | Solution,
    policy: PolicyLike | None = None,
    *,
    episodes: int = DEFAULT_EPISODES,
    seed: int = 0,
    max_steps: int | None = None,
    start: str | None = None,
) -> Simulation:
    """Run episodes of a policy, given as for `evaluate`. A single episode keeps its trace.

    Without `policy`, a solution follows its own and a model is solved first. An episode is cut off
    after `max_steps`, which by default suits the criterion; the result's `notes` then say so.
    """
    _require_whole("episodes", episodes, 1, MOST_EPISODES)
    _require_whole("seed", seed, 0)
    if max_steps is not None:
        _require_whole("max_steps", max_steps, 1, MOST_STEPS if episodes > 1 else MOST_TRACED_STEPS)
    model = subject.model if isinstance(subject, Solution) else as_model(subject)
    first = None if start is None else find_state(model.states, start)
    if policy is None and isinstance(subject, Solution):
        policy = subject
    elif policy is None or means_optimal(model, policy):
        policy = solve(model, "exact")
    steps = None if max_steps is None else int(max_steps)
    return run_episodes(model, behaviour_of(model, policy), int(episodes), int(seed), steps, first)


def _require_whole(name: str, value: object, least: int, most: int | None = None) -> None:
    if not isinstance(value, Integral) or int(value) < least or (most and int(value) > most):
        span = f"from {least} up" if most is None else f"from {least} to {most:,}"
        raise UsageError(f"`{name}` must be a whole number {span}, not {value!r}.")
