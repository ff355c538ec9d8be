import numpy as np
import pytest
from quantecon.markov import DiscreteDP, backward_induction, random_discrete_dp
from scipy import sparse

import mdpspec
from mdpspec.model.criterion import Criterion
from tests.formats.oracle import optimal_values
from tests.random_models import random_model

RNG = np.random.default_rng(0)
MOVES = RNG.multinomial(3, [0.25] * 4, (2, 4)) / 3
PAID = RNG.integers(-5, 6, (2, 4, 4)).astype(float)
MEAN = (MOVES * PAID).sum(2).T


def values(model):
    return list(optimal_values(model).values())


def sparse_list(stack):
    return [sparse.csr_matrix(matrix) for matrix in stack]


@pytest.mark.parametrize(
    ("transitions", "rewards"),
    [
        (MOVES, MEAN),
        (MOVES, PAID),
        (MOVES.tolist(), MEAN.tolist()),
        (MOVES.astype(np.float32), sparse.csr_array(MEAN)),
        (sparse_list(MOVES), MEAN),
        (sparse_list(MOVES), sparse_list(PAID)),
        (np.array(sparse_list(MOVES), object), PAID),
        (MOVES.swapaxes(0, 1), MEAN),
        (MOVES.swapaxes(0, 1), PAID.swapaxes(0, 1)),
    ],
)
def test_every_layout_gets_quantecons_answer(transitions, rewards):
    expected = DiscreteDP(MEAN, MOVES.swapaxes(0, 1), 0.9).solve().v
    model = mdpspec.from_arrays(transitions, rewards, discount=0.9)
    assert values(model) == pytest.approx(expected, abs=1e-5)


def test_a_reward_for_each_state_and_names_and_costs():
    model = mdpspec.from_arrays(
        [np.eye(2), [[1, 0], [1, 0]]],
        [1, 5],
        discount=0.5,
        minimize=True,
        states=["fine", "worn"],
        actions=["keep", "mend"],
        start=[0, 1],
    )
    solution = mdpspec.solve(model, method="exact")
    assert (solution.policy["worn"], solution.start_value) == ("mend", pytest.approx(6))


def test_a_cube_is_read_by_action_unless_told_otherwise():
    moves, rewards = np.array([[[1, 0], [1, 0]], [[0, 1], [0, 1]]]), [0, 1]
    by_action = mdpspec.from_arrays(moves, rewards, discount=0.5)
    assert values(by_action) == pytest.approx([1, 2])
    assert "(A, S, S)" in by_action.notes[0]
    by_state = mdpspec.from_arrays(moves, rewards, discount=0.5, layout="quantecon")
    assert values(by_state) == pytest.approx([0, 2])


def test_unavailable_actions_and_terminal_states():
    moves = [[[0, 1], [0, 0]], [[9, 9], [0, 0]]]
    model = mdpspec.from_arrays(moves, [[-3, -np.inf], [0, 0]], discount=0.5)
    assert (values(model), model.choice_count) == ([-3, 0], 1)
    assert "2 rows, starting with `transitions[0][1]`" in model.notes[-2]
    assert "terminal" in model.notes[-1]


def test_pairs_in_any_order_get_quantecons_answer():
    problem = random_discrete_dp(12, 3, 0.9, k=3, sparse=True, sa_pair=True, random_state=1)
    order = RNG.permutation(36)
    rows = (problem.s_indices[order], problem.Q[order], problem.R[order])
    named = mdpspec.from_pairs(*rows, problem.a_indices[order], discount=0.9)
    answer = problem.solve()
    assert values(mdpspec.from_pairs(*rows, discount=0.9)) == pytest.approx(answer.v)
    policy = mdpspec.solve(named, method="exact").policy
    assert [int(policy[state]) for state in named.states] == answer.sigma.tolist()


@pytest.mark.parametrize("seed", range(6))
def test_quantecon_gets_our_values_from_our_arrays(seed):
    model = random_model(seed, Criterion(0.9), layers=1 + seed % 3)
    pairs = mdpspec.to_pairs(model)
    moves, rewards = mdpspec.to_arrays(model, layout="quantecon")
    for problem in [
        DiscreteDP(pairs.rewards, pairs.transitions, 0.9, pairs.state_of_row, pairs.action_of_row),
        DiscreteDP(rewards, moves, 0.9),
    ]:
        assert problem.solve().v == pytest.approx(values(model))
    for again in [
        mdpspec.from_pairs(*pairs, discount=0.9),
        mdpspec.from_arrays(*mdpspec.to_arrays(model), discount=0.9),
        mdpspec.from_arrays(*mdpspec.to_arrays(model, sparse=True), discount=0.9),
    ]:
        assert values(again) == pytest.approx(values(model))


@pytest.mark.parametrize("seed", range(3))
def test_final_values_serve_quantecons_backward_induction(seed):
    model = random_model(seed, Criterion(0.5, horizon=3))
    moves, rewards = mdpspec.to_arrays(model, layout="quantecon")
    worth, _ = backward_induction(DiscreteDP(rewards, moves, 0.5), 3, model.final_values)
    assert worth[0] == pytest.approx(values(model))


def test_at_discount_one_a_terminal_value_is_paid_into_an_added_state():
    model = mdpspec.loads("discount 1\na -go-> b reward 1\nterminal b reward 5")
    assert values(mdpspec.from_pairs(*mdpspec.to_pairs(model), horizon=9)) == [6, 5, 0]


def test_the_model_shares_nothing_with_the_caller():
    moves, rewards = sparse.csr_array(np.eye(2)), np.ones(2)
    model = mdpspec.from_pairs([0, 1], moves, rewards, discount=0.5)
    for array in (moves.data, moves.indices, rewards, mdpspec.to_pairs(model).rewards):
        array[:] = 0
    assert values(model) == pytest.approx([2, 2])


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((MOVES, MEAN.T), {}, r"shape \(4, 2\)"),
        ((MOVES[0], MEAN), {}, "from_pairs"),
        ((MOVES[:, :3], MEAN), {}, r"not \(2, 3, 4\)"),
        ((MOVES, MEAN), {"layout": "quantecon"}, r"\(S, A, S\)"),
        ((MOVES, MEAN), {"layout": "other"}, "toolbox"),
        (([[[1], [1, 0]]], MEAN), {}, "equal length"),
        ((MOVES, "high"), {}, "real numbers"),
        ((MOVES, MEAN), {"states": "aabc"}, "twice"),
        ((MOVES, MEAN), {"actions": ["one"]}, "2 names"),
        ((MOVES, MEAN), {"start": [1]}, "start"),
        ((MOVES * 0.5, MEAN), {}, r"add up to 0.5[^`]*`transitions\[0\]\[0\]`"),
        ((MOVES, MEAN * np.nan), {}, "nan"),
        ((np.zeros((0, 0, 0)), np.zeros((0, 0))), {}, "no states"),
    ],
)
def test_bad_arrays_are_explained(arguments, options, words):
    with pytest.raises(mdpspec.MdpspecError, match=words):
        mdpspec.from_arrays(*arguments, discount=0.5, **options)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([0, 2], np.eye(2), [1, 1]), r"state_of_row\[1\]` is 2"),
        (([0, 0.5], np.eye(2), [1, 1]), "whole number"),
        (([0], np.eye(2), [1, 1]), r"shape \(2,\)"),
        (([0, 0], np.eye(2), [1, 1], [3, 3]), "both row 0"),
        (([0], sparse.csr_array((1, 10**12)), [1]), "limit `states`"),
    ],
)
def test_bad_pairs_are_explained(arguments, words):
    with pytest.raises(mdpspec.MdpspecError, match=words):
        mdpspec.from_pairs(*arguments, discount=0.5)


def test_dense_arrays_of_a_large_model_are_refused():
    count = 20_000
    model = mdpspec.from_pairs(range(count), sparse.eye_array(count), np.ones(count), discount=0)
    with pytest.raises(mdpspec.SpecError, match="to_pairs"):
        mdpspec.to_arrays(model)
