import json

import jsonschema
import numpy as np
import pytest

import mdpspec
from mdpspec.syntax import tree
from tests.syntax.mutations import SHIPPED, assert_handled, damaged
from tests.syntax.random_trees import RandomTrees


@pytest.mark.parametrize("seed", range(10))
def test_printing_then_parsing_gives_the_same_tree(seed):
    trees = RandomTrees(seed)
    for _ in range(20):
        spec = trees.spec()
        text = mdpspec.unparse(spec)
        assert mdpspec.parse(text).without_spans() == spec
        assert mdpspec.format_text(text) == text


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_a_damaged_spec_gets_diagnostics_or_round_trips(first):
    for seed in range(first, first + 50):
        assert_handled(damaged(seed))


@pytest.mark.parametrize("name", ["robot.mdp", "gridworld.mdp"])
def test_formatting_keeps_the_model(name):
    untidy = SHIPPED[name].replace("    ", "\t").replace(" = ", "=").replace(", ", " ,")
    before, after = (mdpspec.loads(text) for text in (untidy, mdpspec.format_text(untidy)))
    assert list(before.states) == list(after.states)
    arrays = [name for name, value in vars(before).items() if isinstance(value, np.ndarray)]
    assert arrays
    for array in arrays:
        assert np.array_equal(getattr(before, array), getattr(after, array))


def test_parsed_trees_fit_the_published_schema_and_come_back_from_json():
    validator = jsonschema.Draft202012Validator(tree.Spec.model_json_schema())
    spec = mdpspec.parse("# a\ndiscount .5\na -go-> b prob 1\naction a: x' ~ {0: 1}")
    document = json.loads(spec.model_dump_json())
    validator.validate(document)
    assert tree.Spec.model_validate(document) == spec
    document["statements"][0]["kind"] = "rebate"
    assert not validator.is_valid(document)


def test_printing_keeps_comments_beside_their_statements():
    text = "# top\ndiscount 0.9  # why\n\naction a:\n    # inside\n    pass\n\n# last\n"
    assert mdpspec.unparse(mdpspec.parse(text)) == text


def test_a_negative_number_built_in_code_keeps_its_meaning():
    square = tree.Power(base=tree.Number(value=-2), exponent=tree.Number(value=2))
    assert mdpspec.unparse(square) == "(-2) ** 2"


def test_a_value_name_that_no_text_could_hold_is_refused():
    with pytest.raises(mdpspec.UsageError, match="a b"):
        mdpspec.unparse(tree.Discount(value=tree.Name(text="a b")))
