from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest

import mdpspec

solving = import_module("mdpspec.solvers.solve")

CHOICES = "horizon 3\na -good-> a reward 1\na -same-> a reward 1\na -poor-> a"


@pytest.mark.parametrize(("steps", "changed"), [([0, 1, 1], 0), ([0, 0, 2], 1), ([2, 2, 0], 1)])
def test_a_mistake_at_any_step_of_a_horizon_counts_and_a_tie_does_not(monkeypatch, steps, changed):
    model, first_stage = mdpspec.loads(CHOICES), solving.first_stage

    def following_steps(*arguments):
        learned, stage = first_stage(*arguments)
        schedule = np.uint8(steps)[:, None]
        return replace(learned, choices=np.int32(steps[:1]), schedule=schedule), stage

    monkeypatch.setattr(solving, "first_stage", following_steps)
    assert mdpspec.solve(model).stages[1]["actions_changed"] == changed


@pytest.mark.parametrize("horizon", [10**11, 10**23])
def test_a_horizon_past_the_limit_is_refused_before_any_learning(horizon):
    with pytest.raises(mdpspec.SpecError, match="limit `schedule`"):
        mdpspec.solve(mdpspec.loads(CHOICES, horizon=horizon))
