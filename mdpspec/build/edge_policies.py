"""Named policies in the edge form: lines of `state: action`."""

from collections.abc import Sequence

import numpy as np

from mdpspec.build.edge_names import Names
from mdpspec.diagnostics import Diagnostic, raise_errors
from mdpspec.model.arrays import Indices
from mdpspec.model.model import Model
from mdpspec.model.validation import MOST_OF_A_KIND
from mdpspec.syntax.printer import quoted
from mdpspec.syntax.tree import Policy, PolicyEntry


def check_policies(policies: Sequence[Policy], states: Names, actions: Names) -> None:
    """Report the names that do not exist. Whether a policy is whole shows when it is used."""
    Names("policy", (policy.name for policy in policies), states.found)
    for line in (line for policy in policies for line in policy.lines):
        if not isinstance(line, PolicyEntry):
            message = "In a spec of edges, each line of a policy reads `state: action`."
            states.found.append(Diagnostic("policy-form", message, line.span, "Name the state."))
            continue
        for name, known in [(line.state, states), (line.action, actions)]:
            if name.text not in known.places:
                known.refuse(name, f"A policy can only name {known.noun}s that the edges have.")


def choices_of(model: Model, policy: Policy) -> Indices:
    choices = np.full(model.state_count, -1, np.int32)
    settled = model.is_terminal.copy()
    found = []
    for line in policy.lines:
        assert isinstance(line, PolicyEntry)
        state = model.states.find(line.state.text)
        if settled[state]:
            continue
        settled[state] = True
        offered = {model.action_name(choice): choice for choice in model.choices_of(state)}
        choices[state] = offered.get(line.action.text, -1)
        if choices[state] < 0:
            message = f"`{line.state.text}` does not offer `{line.action.text}`."
            hint = f"It offers {', '.join(f'`{action}`' for action in offered)}."
            found.append(Diagnostic("action-not-offered", message, line.action.span, hint))
    for state in np.flatnonzero(~settled)[:MOST_OF_A_KIND].tolist():
        name, first = model.states[state], model.action_name(model.choice_starts[state])
        message = f"The policy `{policy.name.text}` has no action for `{name}`."
        hint = f"Add a line such as `{quoted(name)}: {quoted(first)}`."
        found.append(Diagnostic("policy-incomplete", message, policy.name.span, hint))
    raise_errors(found, model.source)
    return choices
