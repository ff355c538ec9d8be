"""Mangled files give a sound model or one of our own errors. `FUZZ_ROUNDS=N` runs for longer."""

import os
import random
import re
import warnings

import pytest

import mdpspec
from mdpspec.formats.archive.checks import first_fault

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "400"))
LIMITS = mdpspec.Limits(states=5000, choices=20_000, outcomes=100_000)
NUMBERS = ["0", "1", "2", "-1", "0.5", "1e308", "-1e308", "1e999", "5e-324", "9" * 30, "9" * 5000]
CHARACTERS = [*" \t\n\r\0\x1c\x85\xa0\u2028\ufeff\ud800é²٣#*:;,.+-e\"'|/%()", "\r\n", ""]
SAMPLES = {
    "m.pomdp": [
        "discount: 0.9 values: cost states: a b actions: 2 observations: x y\nstart: .5 .5\n"
        "T: 0 identity T: 1 : a reset\nT: 1 : b : * 0.5\nO: * uniform O: 0 : a 1 0\n"
        "O: 1 : b : x 0.5\nR: * : a : * : y 3\nR: 1 : b 1 2 3 4 R: 0 : b : b -1 2 # end",
        "states: 2\nactions: go\nvalues: reward\ndiscount: 1\nstart exclude: 0\nT: go\n0 1\n1 0\n"
        "T: go : 0 : 1 1\nR: go : 0 : 1 5\nR: go : 1 : * : * 2\nR: go\n1 2\n3 4\n",
        "discount: 0 values: reward states: 1 actions: 1 start: 0 T: * uniform",
    ],
    "m.csv": [
        'Title\nstate,action,next_state,probability,reward\na,go,a,0.5,1\na,go,"b",1/2,-2\n',
        "from;action;to;count;cost;reward;done\r\n0;x;1;3;1,5;2;no\r\n1;x;0;1;2;;yes\r\n;;\r\n",
        "s\ta\ts'\tr\tweek\na\tgo\tb\t1\t1\na\tgo\tb\t1\t2\n# remark\n",
        "from to cost\na b 1\nb c 2\n",
    ],
}


def pieces(text):
    return re.findall(r"[\w.]+|.", text, re.DOTALL)


def mangled(rng, samples):
    parts = pieces(rng.choice(samples))
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        at = rng.randrange(len(parts) + 1)
        donor = pieces(rng.choice(samples))
        stretch = donor[rng.randrange(len(donor)) :][: rng.choice([1, 1, 4, 15])]
        new = rng.choice([[], stretch, [rng.choice(NUMBERS)], [rng.choice(CHARACTERS)]])
        parts[at : at + rng.choice([0, 1, 1, 1, 2, 5, 99])] = new
    return "".join(parts)


def check(text, name):
    with warnings.catch_warnings(action="error"):
        try:
            model = mdpspec.loads(text, name=name, discount=0.5, limits=LIMITS)
        except mdpspec.SpecError as error:
            shown = str(error)
        else:
            assert first_fault(model, []) is None, ascii(text)
            return
    assert shown.startswith(name), ascii(text)


@pytest.mark.parametrize("name", SAMPLES)
def test_only_our_own_errors_come_out(name):
    rng = random.Random(ROUNDS)
    for sample in SAMPLES[name]:
        assert mdpspec.loads(sample, name=name, discount=0.5).choice_count
    for _ in range(ROUNDS):
        check(mangled(rng, SAMPLES[name]), name)
