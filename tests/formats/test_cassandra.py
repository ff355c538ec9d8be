import itertools
import tracemalloc

import numpy as np
import pytest

import mdpspec
from mdpspec.formats.cassandra import cells
from tests.formats.oracle import optimal_values, refusal
from tests.random_models import dense

MDP = "discount: 0.5\nvalues: reward\nstates: dry wet\nactions: wait pump\n"
POMDP = MDP + "observations: drip hush\n"
STILL = "T: * identity\n"


def test_costs_are_minimized_and_reported_as_costs():
    model = mdpspec.loads(
        MDP.replace("reward", "cost") + STILL + "T: pump : wet\n1 0\n"
        "R: wait : wet : * 4\nR: pump : * : * 3\n"
    )
    assert optimal_values(model) == pytest.approx({"dry": 0, "wet": 3})
    assert model.notes == ()


def test_a_pomdp_averages_rewards_over_observations_and_says_what_it_is():
    model = mdpspec.loads(POMDP + STILL + "O: *\n.25 .75\n1 0\nR: wait : * : * : drip 8")
    assert optimal_values(model) == pytest.approx({"dry": 2 / 0.5, "wet": 8 / 0.5})
    assert "fully observable" in model.notes[0]


class RandomFile:
    """Statements of every shape, applied one by one to dense arrays as they are written."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        actions, states, seen = rng.integers(1, 4), rng.integers(2, 5), rng.integers(0, 4)
        self.start = self.chances([states])
        self.tables = {
            "T": np.zeros((actions, states, states)),
            "R": np.zeros((actions, states, states, seen) if seen else (actions, states, states)),
            **({"O": np.zeros((actions, states, seen))} if seen else {}),
        }
        self.lines = [f"values: reward discount: .9 actions: {actions} states: {states}"]
        self.lines += [f"observations: {seen}"] * bool(seen)
        self.lines.append(f"start: {self.written(self.start)}")
        for letter in sorted(self.tables.keys() - {"R"}):
            self.state(letter, ["*"], "uniform", 1 / self.tables[letter].shape[-1])
        for letter in rng.choice(sorted(self.tables), 14):
            self.rewards() if letter == "R" else self.probabilities(letter)

    def chances(self, shape):
        return self.rng.multinomial(4, np.full(shape[-1], 1 / shape[-1]), shape[:-1]) / 4

    def written(self, numbers):
        return " ".join(map(str, np.ravel(numbers)))

    def items(self, sizes):
        return ["*" if self.rng.random() < 0.4 else self.rng.integers(size) for size in sizes]

    def state(self, letter, items, text, value):
        colon = self.rng.choice([":", " : ", "\n:\t"])
        self.lines.append(f"{colon.join(map(str, [letter, *items]))} {text}")
        self.tables[letter][tuple(slice(None) if item == "*" else item for item in items)] = value

    def rewards(self):
        shape = self.tables["R"].shape
        count = self.rng.integers(len(shape) - 2, len(shape) + 1)
        numbers = self.rng.integers(-2, 3, shape[count:])
        self.state("R", self.items(shape[:count]), self.written(numbers), numbers)

    def probabilities(self, letter):
        shape = self.tables[letter].shape
        items = self.items(shape[: self.rng.integers(1, 3)])
        numbers, form = self.chances(shape[len(items) :]), self.rng.integers(4)
        if form == 0 and letter == "T":
            word, value = [("identity", np.eye(shape[1])), ("reset", self.start)][len(items) - 1]
            self.state(letter, items, word, value)
        elif form == 1 and len(items) == 2:
            background = self.rng.choice(numbers)
            self.state(letter, [*items, "*"], background, background)
            for column in np.flatnonzero(numbers != background):
                self.state(letter, [*items, column], numbers[column], numbers[column])
        elif form == 2 and len(items) == 2:
            for column, number in enumerate(numbers):
                self.state(letter, [*items, column], number, number)
        else:
            self.state(letter, items, self.written(numbers), numbers)


@pytest.mark.parametrize("batch", [3, cells.CELLS_PER_BATCH])
def test_the_last_statement_that_covers_a_cell_wins(batch, monkeypatch):
    monkeypatch.setattr(cells, "CELLS_PER_BATCH", batch)
    for seed in range(80):
        file = RandomFile(seed)
        moves, paid = file.tables["T"], file.tables["R"]
        if "O" in file.tables:
            paid = np.einsum("ato,asto->ast", file.tables["O"], paid)
        model = mdpspec.loads("\n".join(file.lines))
        reach, rewards = dense(model)
        assert reach == pytest.approx(moves.swapaxes(0, 1).reshape(reach.shape))
        assert rewards == pytest.approx((moves * paid).sum(2).T.ravel())
        assert model.start_probabilities == pytest.approx(file.start)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("", [0.5, 0.5]),
        ("start: wet", [0, 1]),
        ("start: 0", [1, 0]),
        ("start: 0 1", [0, 1]),
        ("start: .25 # dry\n 7.5e-1", [0.25, 0.75]),
        ("start: uniform", [0.5, 0.5]),
        ("start: dry wet", [0.5, 0.5]),
        ("start include: 1", [0, 1]),
        ("start exclude: wet", [1, 0]),
    ],
)
def test_each_form_of_start(start, expected):
    assert mdpspec.loads(f"{MDP}{start}\n{STILL}").start_probabilities.tolist() == expected


def test_start_1_of_a_single_state_is_a_probability():
    text = "discount: 0 values: reward states: 1 actions: 1 start: 1 T: 0 uniform"
    assert mdpspec.loads(text).start_probabilities.tolist() == [1]


@pytest.mark.parametrize(
    "rewards",
    [
        "R: * : * : * -.1",
        "R:*:*:*\n- 1.E-1 # später\n",
        "R : * : * : * : * -0.1\n",
        "R: * : * -.1-1e-1",
        "R: * : dry : 0 -.1\rR: * : 1 : wet -.1\r",
    ],
)
def test_loose_spellings_of_one_reward(rewards):
    model = mdpspec.loads(MDP.replace("reward", "rewards") + STILL + rewards)
    assert model.expected_rewards.tolist() == [-0.1] * 4


def test_rows_that_nearly_total_one_are_rescaled():
    model = mdpspec.loads(MDP + "T: * : * 0.499996 0.499996")
    assert set(model.outcome_probabilities) == {0.5}


def test_a_long_run_of_statements_keeps_its_line_numbers():
    moves = "".join(f"T: 0 : {state} : {state} 1\n" for state in range(12_000))
    header = "discount: 0.5\nvalues: reward\nstates: 12000\nactions: 1\n"
    assert mdpspec.loads(header + moves).outcome_targets.tolist() == list(range(12_000))
    found = refusal(header + moves.replace(": 7000 1", ": 12000 1"))
    assert found.span == (7005, 15, 7005, 20)


def test_a_long_list_of_names_does_not_hide_the_format():
    names = " ".join(f"a-state-with-a-long-name-{number}" for number in range(8000))
    text = f"states: {names}\nactions: 1 discount: 0 values: cost T: 0 identity"
    assert mdpspec.loads(text, name="m.mdp").state_count == 8000


def test_wildcards_do_not_make_a_sparse_model_dense():
    model = mdpspec.loads(
        "discount: 0.5 values: reward states: 200000 actions: 2 observations: 100000\n"
        "T: * uniform T: * : * : * 0 T: 0 identity T: 1 : * : 5 1\n"
        "O: * uniform R: * : * : * : * 1 R: 1 : * : * : 7 100001"
    )
    assert len(model.outcome_targets) == 400_000
    assert model.expected_rewards[:2] == pytest.approx([1, 2])


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (MDP + "T: wait : dry : wett 1\n", 5, "`wet`"),
        (MDP + "T: 2 identity", 5, "no action `2`"),
        (MDP + "T: wait identity", None, "`T: pump : dry` add up to 0"),
        (MDP + STILL + "T: pump : dry : wet 0.5", 6, "add up to 1.5"),
        (MDP + STILL + "T: pump : dry -0.5 1.5", 6, "not -0.5"),
        (MDP + STILL + "R: wait : dry 5", 6, "needs 2 numbers"),
        (MDP + STILL + "R: wait : dry : dry 1 2\n", 6, "needs 1 number"),
        (MDP + STILL + "R: wait : dry : dry 1e999", 6, "too large"),
        (MDP + STILL + "R: wait : dry : dry : 0 1\n", 6, "no `observations:`"),
        (MDP + STILL + "O: * uniform", 6, "needs `observations:`"),
        (MDP + STILL + "R: * uniform", 6, "cannot stand here"),
        (MDP + "T: * : * reset", 5, "no `start`"),
        (MDP + "T: * : * : dry : 1.0", 5, "No colon"),
        (MDP + "T: * : * : dry : 1\n\n", 5, "No colon"),
        (MDP + STILL + "R: 0 : 0 : 0 : 7\nR: 1 : 0 : 0 7\n", 6, "No colon"),
        (MDP + "T: * : * : dry\n# next\nT: * identity", 5, "before its number"),
        (MDP + "T: * : * 0,5 0,5", 5, "take a point"),
        (MDP + "T: wait :", 5, "ends where"),
        (MDP + "goals: wet\n" + STILL, 5, "no `goals:`"),
        (MDP + STILL + "start: dry", 6, "out of place"),
        (MDP + "start: 0.5 0.4\n" + STILL, 5, "add up to 0.9"),
        (MDP + "start exclude: dry wet\n" + STILL, 5, "every state"),
        (MDP + "states: 3\n" + STILL, 5, "twice"),
        (MDP.replace("wet", "dry") + STILL, 3, "twice"),
        (MDP.replace("dry wet", "0") + STILL, 3, "from 1 up"),
        (MDP.replace("dry", "reset") + STILL, 3, "reserved"),
        (MDP.replace("wet", "reset") + STILL, 3, "reserved"),
        (MDP.replace("0.5", "1.5") + STILL, 1, "from 0 to 1"),
        (MDP.replace("discount: 0.5", "") + STILL, 1, "`discount:`"),
        (POMDP + STILL + "O: * uniform O: * : wet : drip 1", 7, "`O: wait : wet` add up to 1.5"),
        (POMDP + STILL + "O: * uniform R: wait 1 2 3 4", 7, "too few"),
        (POMDP + STILL + "O: * uniform\nR: wait : dry : dry 1\n", 8, "needs 2 numbers"),
    ],
)
def test_a_mistake_is_told_at_its_line(text, line, words):
    found = refusal(text)
    assert (found.span and found.span.line) == line
    assert words in f"{found.message} {found.hint}"


@pytest.mark.parametrize(
    ("rest", "limit"),
    [
        ("states: 99999999999 actions: 1", "states"),
        (f"states: 1 actions: {'9' * 5000}", "states"),
        ("states: 1000000 actions: 1000000", "choices"),
        ("states: 100000 actions: 2 T: * uniform", "outcomes"),
        ("states: 100000 actions: 2 start: uniform T: * : * reset", "outcomes"),
        ("states: 100000 actions: 2 T: * : * : * 0.00001", "outcomes"),
        (
            "states: 100000 actions: 9 " + " ".join(f"T:*:*:{to} .001" for to in range(1000)),
            "outcomes",
        ),
    ],
    ids=itertools.count(),
)
def test_a_huge_model_is_refused_before_it_is_made(rest, limit):
    assert refusal(f"discount: 0.5 values: reward {rest}").code == f"limit-{limit}"


@pytest.mark.parametrize(
    ("rest", "row", "count"),
    [
        ("T: 0 identity T: * : 0 reset T: 1 : 1 : 0 1 T: 2 : * : * 0", "T: 2 : 1", 2_999_996),
        ("observations: 2 T: * identity O: * : 0 uniform", "O: 0 : 1", 3_999_996),
    ],
)
def test_millions_of_empty_rows_are_told_in_a_few_bytes_each(rest, row, count):
    start = "start: 0" * ("reset" in rest)
    text = f"discount: 0.5 values: reward states: 1000000 actions: 4 {start} {rest}"
    refusal(MDP + "T: wait identity")  # so that imports are not counted
    tracemalloc.start()
    found = refusal(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert f"`{row}` add up to 0" in found.message
    assert found.notes == (f"{count:,} of the 4,000,000 rows are empty.",)
    assert peak < 8 * 4_000_000
