from itertools import product

import numpy as np
import pytest

from mdpspec import UnknownNameError
from mdpspec.model.names import NumberedStates, Variable, VariableStates

VARIABLES = [
    Variable("level", range(-1, 11)),
    Variable("up", (False, True), 2),
    Variable("sky", ("sun", "sun, rain", "%s")),
]
ROWS = list(product(range(12), range(2), range(2), range(3)))[::5]
STATES = VariableStates(VARIABLES, list(np.array(ROWS, np.uint8).T), has_end=True)


def test_rule_states_are_written_as_the_language_says():
    assert STATES[1] == "level=-1, up=[false, true], sky=%s"
    assert STATES[-1] == "end"
    assert STATES.values_between(1, 2) == [{"level": -1, "up": [False, True], "sky": "%s"}]


def test_each_state_is_found_by_its_name_and_by_its_variables():
    assert [STATES.find(name) for name in STATES] == list(range(len(ROWS) + 1))
    found = map(STATES.find_by, STATES.values_between(0, len(ROWS)))
    assert list(found) == list(range(len(ROWS)))


def test_a_state_that_was_not_reached_is_not_found():
    with pytest.raises(UnknownNameError, match="Did you mean"):
        STATES.find("level=-1, up=[false, true], sky=sun")


def test_numbered_states_have_one_spelling():
    assert [name in NumberedStates(10) for name in ["7", 7, "07", "10", "-1"]] == [1, 1, 0, 0, 0]
