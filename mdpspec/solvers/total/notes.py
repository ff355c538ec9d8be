"""Say in the model's own names why a total is infinite."""

from collections.abc import Iterator

import numpy as np

from mdpspec.diagnostics import counted
from mdpspec.model.arrays import Flags, Floats, Indices
from mdpspec.model.model import Model
from mdpspec.solvers.approach import steps_to
from mdpspec.solvers.graphs.ends import closed_classes
from mdpspec.solvers.graphs.graph import flags_at, graph_of
from mdpspec.solvers.restrict import restricted

MOST_STEPS_SHOWN = 6

CAUSES = {
    1: "going round `{}` gains without limit.",
    -1: "every policy risks a cycle that loses without limit, such as `{}`.",
}
CANCELLED = "Gains and losses that cancel to within rounding are taken to cancel exactly."


def infinities(model: Model, choices: Indices, signs: Floats) -> Iterator[str]:
    noun = "cost" if model.criterion.minimize else "reward"
    for sign, cause in CAUSES.items():
        if count := int(np.count_nonzero(signs == sign)):
            value = "infinite" if sign * model.criterion.sign > 0 else "minus infinity"
            cycle = _cycle(model, choices, signs == sign, sign)
            yield f"The total {noun} is {value} in {counted(count, 'state')}: {cause.format(cycle)}"


def _cycle(model: Model, choices: Indices, among: Flags, sign: int) -> str:
    """The shortest cycle through the step that pays most, of those taken again and again."""
    chain = restricted(model, np.where(among, choices, np.int32(-1)))
    repeated = closed_classes(graph_of(chain), among).inside[among]
    home = chain.choice_states[
        np.argmax(np.where(repeated, sign * chain.expected_rewards, -np.inf))
    ]
    steps = steps_to(chain, flags_at(home, chain.state_count), repeated)
    state, text = int(home), model.states[int(home)]
    for _ in range(MOST_STEPS_SHOWN):
        action = model.action_name(choices[state])
        state = chain.state_count + int(chain.choice_nodes[chain.choice_starts[state]])
        while state >= chain.state_count:
            first, last = chain.outcome_starts[state - chain.state_count :][:2]
            targets = chain.outcome_targets[first:last]
            state = int(targets[np.argmin(steps[targets])])
        text += f" -{action}-> {model.states[state]}"
        if state == home:
            return text
    return f"{text} ..."
