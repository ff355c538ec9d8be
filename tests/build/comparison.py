"""Reads a compiled model the slow way, to hold it against the interpreter."""

from collections import defaultdict
from functools import cache

import numpy as np
import pytest

import mdpspec
from tests.build.interpreter import FaultError, Interpreter


def steps_of(model):
    """For each state and action, the probability of each next state and reward."""
    names = list(model.states)

    @cache
    def leaves(target):
        if target < model.state_count:
            return {(names[target], 0.0): 1.0}
        node, found = target - model.state_count, defaultdict(float)
        for outcome in range(model.outcome_starts[node], model.outcome_starts[node + 1]):
            paid = model.outcome_rewards[outcome] if len(model.outcome_rewards) else 0
            for (state, reward), chance in leaves(model.outcome_targets[outcome]).items():
                found[state, paid + reward] += chance * model.outcome_probabilities[outcome]
        return found

    def outcomes(choice):
        found, paid = defaultdict(float), model.choice_rewards[choice]
        for (state, reward), chance in leaves(len(names) + model.choice_nodes[choice]).items():
            found[state, paid + reward] += chance
        return found

    return {
        name: {model.action_name(choice): outcomes(choice) for choice in model.choices_of(state)}
        for state, name in enumerate(names)
    }


def moments(outcomes):
    """By next state: its probability, and two bounded functions that pin down the rewards."""
    found = defaultdict(lambda: np.zeros(3))
    for (state, reward), chance in outcomes.items():
        found[state] += chance * np.array([1, np.sin(reward), np.arctan(reward / 10)])
    return found


def assert_well_formed(model):
    states, lengths = model.state_count, np.diff(model.outcome_starts)
    assert (lengths > 0).all()
    assert (model.outcome_probabilities > 0).all()
    owners = np.repeat(np.arange(model.node_count), lengths)
    assert np.allclose(np.bincount(owners, model.outcome_probabilities), 1, rtol=0, atol=1e-12)
    inner = model.outcome_targets >= states
    later = model.outcome_targets[inner] - states
    layers = np.searchsorted(model.layer_starts, np.arange(model.node_count), side="right")
    assert (layers[later] > layers[owners[inner]]).all()
    assert (lengths[later] > 1).all()
    assert {*later, *model.choice_nodes} == set(range(model.node_count))
    assert model.layer_starts[-1] == model.node_count
    rows = list(zip(*model.states.positions, strict=True))
    assert rows == sorted(set(rows))


def assert_agrees(text):
    """Returns whether the spec is sound."""
    try:
        plain = Interpreter(mdpspec.parse(text))
    except FaultError:
        with pytest.raises(mdpspec.SpecError, match=r"In `|At the start|start values"):
            mdpspec.loads(text)
        return False
    model = mdpspec.loads(text)
    assert_well_formed(model)
    steps = steps_of(model)
    assert steps.keys() == plain.choices.keys()
    for number, (state, offered) in enumerate(steps.items()):
        assert list(offered) == list(plain.choices[state])
        assert model.start_probabilities[number] == pytest.approx(plain.start[state])
        assert model.terminal_values[number] == pytest.approx(plain.terminal_values.get(state, 0))
        for action, outcomes in offered.items():
            got, wanted = moments(outcomes), moments(plain.choices[state][action])
            assert got.keys() == wanted.keys(), (state, action)
            assert all(abs(got[key] - wanted[key]).max() < 1e-9 for key in got), (state, action)
    return True
