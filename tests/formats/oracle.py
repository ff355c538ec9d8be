"""Optimal values by plain iteration on dense matrices, and other things these tests share."""

import numpy as np
import pytest

import mdpspec
from tests.random_models import dense

SWEEPS = 600


def optimal_values(model):
    """By state name, as the model reports them. For a horizon, or a discount of 0.95 at most."""
    reach, rewards = dense(model)
    criterion, acts = model.criterion, ~model.is_terminal
    values = model.final_values.copy()
    for _ in range(criterion.horizon or SWEEPS):
        worth = rewards + criterion.discount * reach @ values
        values[acts] = np.maximum.reduceat(worth, model.choice_starts[:-1][acts])
    return dict(zip(model.states, criterion.sign * values, strict=True))


def refusal(text, name="<text>", **options):
    """The first diagnostic that loading `text` raises."""
    with pytest.raises(mdpspec.SpecError) as caught:
        mdpspec.loads(text, name=name, **options)
    return caught.value.diagnostics[0]
