import zipfile
from io import BytesIO

import numpy as np
import orjson
import pytest

import mdpspec
from mdpspec.formats.archive.layout import ARRAYS
from mdpspec.formats.saving import write_model
from mdpspec.model.criterion import Criterion
from tests.formats.oracle import optimal_values
from tests.random_models import random_model

COUNTER = """
discount 0.5
var x in 0..2
var up[2] in bool
action go:
    x' ~ uniform(0..2)
policy always:
    go
"""


def arrays_of(model, tmp_path):
    write_model(model, tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz", allow_pickle=False) as archive:
        return dict(archive)


def loaded(arrays, tmp_path, **options):
    np.savez_compressed(tmp_path / "m.npz", **arrays)
    return mdpspec.load(tmp_path / "m.npz", **options)


@pytest.fixture
def arrays(tmp_path):
    return arrays_of(random_model(1, Criterion(0.9), layers=3), tmp_path)


@pytest.mark.parametrize("name", ARRAYS)
def test_an_array_that_does_not_fit_the_rest_is_refused(name, arrays, tmp_path):
    own = arrays[name]
    wild = [-1, 2**31 - 1] if own.dtype == np.int32 else [np.nan, np.inf]
    spoilt = [own[:-1], own[None], own.astype(np.int8), own.astype(">f8")]
    spoilt += [np.where(np.arange(len(own)) == 1, value, own).astype(own.dtype) for value in wild]
    for array in spoilt:
        with pytest.raises(mdpspec.SpecError, match="damaged"):
            loaded(arrays | {name: array}, tmp_path)
    del arrays[name]
    with pytest.raises(mdpspec.SpecError, match=f"lacks `{name}`"):
        loaded(arrays, tmp_path)


@pytest.mark.parametrize(
    ("name", "place", "value", "words"),
    [
        ("outcome_targets", 0, 5, "backwards"),
        ("outcome_targets", -1, 19, "backwards"),
        ("outcome_probabilities", 0, 0.001, "total 1"),
        ("choice_actions", slice(None), 0, "twice"),
    ],
)
def test_arrays_in_range_must_still_be_a_model(name, place, value, words, arrays, tmp_path):
    arrays[name][place] = value
    with pytest.raises(mdpspec.SpecError, match=words):
        loaded(arrays, tmp_path)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("slot_0", 3, "domain"), ("slot_0", 0, "order"), ("policy_0", 0, "not offered")],
)
def test_variables_and_policies_are_checked(name, value, words, tmp_path):
    arrays = arrays_of(mdpspec.loads(COUNTER), tmp_path)
    arrays[name][-1] = value
    with pytest.raises(mdpspec.SpecError, match=words):
        loaded(arrays, tmp_path)


@pytest.mark.parametrize(
    "change",
    [
        {"discount": 2},
        {"average": True},
        {"states": ["a"] * 5},
        {
            "states": {
                "variables": [{"name": "x", "domain": [1], "length": 10**15}],
                "has_end": True,
            }
        },
    ],
)
def test_a_header_that_makes_no_sense(change, arrays, tmp_path):
    header = orjson.dumps(orjson.loads(arrays["header"].tobytes()) | change)
    with pytest.raises(mdpspec.SpecError, match="damaged"):
        loaded(arrays | {"header": np.frombuffer(header, np.uint8)}, tmp_path)


def test_a_later_version_is_told_apart(arrays, tmp_path):
    with pytest.raises(mdpspec.SpecError, match="Upgrade"):
        loaded(arrays | {"format": "mdpspec-model/2"}, tmp_path)


def test_pickles_are_never_loaded(arrays, tmp_path):
    with pytest.raises(mdpspec.SpecError, match="pickled"):
        loaded(arrays | {"header": np.array([{}])}, tmp_path)


def test_the_size_limit_counts_unpacked_bytes(tmp_path):
    with pytest.raises(mdpspec.SpecError, match="Unpacked"):
        loaded({"P": np.zeros(10**6)}, tmp_path, limits=mdpspec.Limits(file_size=10**5))


def test_an_array_that_claims_more_than_it_has(tmp_path):
    header = BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "m.npz", "w") as archive:
        archive.writestr("P.npy", header.getvalue())
    with pytest.raises(mdpspec.SpecError, match="shorter than it claims"):
        mdpspec.load(tmp_path / "m.npz")


def test_a_file_that_is_cut_short(arrays, tmp_path):
    path = tmp_path / "m.npz"
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(mdpspec.SpecError, match="not a whole"):
        mdpspec.load(path)


@pytest.mark.parametrize("names", [("transitions", "rewards"), ("P", "R")])
def test_plain_arrays_are_a_model_too(names, tmp_path):
    arrays = dict(zip(names, [np.eye(2)[None], [[1], [2]]], strict=True))
    assert optimal_values(loaded(arrays, tmp_path, discount=0.5)) == pytest.approx({"0": 2, "1": 4})
