"""Three results of Sutton and Barto's book: examples 6.6, 6.7 and 8.1."""

import statistics

import mdpspec
from mdpspec.solvers.learning import episodes

MAXIMISATION_BIAS = """
discount 1
var side in {a, b} = a
action right when side == a: end
action left when side == a: side' = b
action gamble(n in 1..10) when side == b:
    heads ~ bernoulli(0.5)
    reward -0.1 + (1 if heads else -1)
    end
"""
MAZE = """
discount 0.95
let maze = [".......#G",
            "..#....#.",
            "..#....#.",
            "..#......",
            ".....#...",
            "........."]
let down = {north: -1, south: 1, east: 0, west: 0}
let across = {north: 0, south: 0, east: 1, west: -1}
var row in 0..5 = 2
var col in 0..8 = 0
terminal when maze[row][col] == "G" reward 1
action move(way in {north, south, east, west}):
    let r = clamp(row + down[way], 0, 5)
    let c = clamp(col + across[way], 0, 8)
    if maze[r][c] != "#":
        row' = r
        col' = c
"""


def rows_crossed(solution):
    """The row in which the greedy policy passes the middle of the cliff."""
    moves = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
    row, col = 3, 0
    for _ in range(20):
        down, across = moves[solution.policy(row=row, col=col).removeprefix("move(")[:-1]]
        row, col = max(row + down, 0), max(col + across, 0)
        if col == 6:
            return row
    return None


def test_sarsa_takes_the_safe_path_and_q_learning_the_edge(monkeypatch):
    monkeypatch.setattr(episodes, "CHECKPOINTS", 2)
    cliff = mdpspec.load(mdpspec.example("cliff"))
    q_learning, sarsa = (
        [mdpspec.solve(cliff, method, seed, episodes=3000) for seed in range(3)]
        for method in ["q-learning", "sarsa"]
    )
    assert {rows_crossed(solution) for solution in q_learning} == {2}
    assert {rows_crossed(solution) for solution in sarsa} <= {0, 1}

    def earned(solutions):
        return statistics.fmean(each.history[-1]["mean_return"] for each in solutions)

    assert earned(sarsa) > earned(q_learning) + 10


def test_double_q_learning_removes_the_maximisation_bias(monkeypatch):
    monkeypatch.setattr(episodes, "CHECKPOINTS", 1)
    model = mdpspec.loads(MAXIMISATION_BIAS)

    def runs_that_go_left(method):
        runs = (mdpspec.solve(model, method, seed, episodes=30) for seed in range(40))
        return sum(solution.policy(side="a") == "left" for solution in runs)

    assert runs_that_go_left("q-learning") >= 30
    assert runs_that_go_left("double-q-learning") <= 20


def test_dyna_q_needs_fewer_episodes_in_a_maze():
    maze = mdpspec.loads(MAZE)

    def episodes_needed(method, **settings):
        runs = mdpspec.compare(maze, method, 5, episodes=50, max_steps=10_000, **settings)[method]
        # The shortest way takes 14 steps; count the episodes that take over 25.
        return statistics.fmean(
            sum(at["mean_return"] < 0.95**25 for at in history) for history in runs.histories
        )

    assert 3 * episodes_needed("dyna-q", planning_steps=50) < episodes_needed("q-learning")
