import pytest

import mdpspec
from tests.build.comparison import assert_agrees
from tests.build.random_specs import random_spec


@pytest.mark.parametrize("first_seed", range(0, 60, 10))
def test_compiled_specs_agree_with_the_plain_interpreter(first_seed):
    sound = [assert_agrees(random_spec(seed)) for seed in range(first_seed, first_seed + 10)]
    assert sum(sound) >= 5


@pytest.mark.parametrize("name", ["frozen_lake"])
def test_shipped_specs_agree_with_the_plain_interpreter(name):
    assert assert_agrees(mdpspec.example(name).read_text(encoding="utf-8"))
