import io
import itertools
import re
from contextlib import redirect_stdout

import gymnasium
import networkx as nx
import numpy as np
import pytest

import mdpspec
from mdpspec.diagnostics import UsageError
from mdpspec.pictures.arrows import grid_arrows
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.shapes.section import section_of
from tests.pictures.models import solved, solved_text


def cells(solution):
    rows = grid_arrows(solution).splitlines()
    return ["".join(row.split()[1:]) for row in rows if re.match(r" *\d+  ", row)]


def section(solution, **options):
    return section_of(solution, PictureOptions.of(**options))


def test_russell_and_norvigs_policy():
    assert cells(solved("four_by_three")) == ["→→→T", "↑#↑T", "↑←←←"]


def test_the_cliff_walk_hugs_the_edge():
    assert cells(solved("cliff"))[2:] == ["→" * 11 + "↓", "↑" + "#" * 10 + "T"]


def test_slippery_moves_point_where_they_aim_even_into_a_wall():
    solution = solved("frozen_lake")
    arrows = {"move(left)": "←", "move(down)": "↓", "move(right)": "→", "move(up)": "↑", None: "T"}
    expected = ["".join(arrows[solution.policy(row=r, col=c)] for c in range(8)) for r in range(8)]
    assert cells(solution) == expected


def walk(first, second, ways, extra=""):
    """A 3 by 4 room whose exit is where both variables are 0."""
    moves = ", ".join(f"{name}: [{a}, {b}]" for name, (a, b) in ways.items())
    return solved_text(
        f"discount 0.9\nvar {first} in 0..2\nvar {second} in 0..3\nlet step = {{{moves}}}\n"
        f"terminal when {first} == 0 and {second} == 0 reward 1\n"
        f"action go(way in {{{', '.join(ways)}}}):\n"
        f"    {first}' = clamp({first} + step[way][0], 0, 2)\n"
        f"    {second}' = clamp({second} + step[way][1], 0, 3)\n{extra}"
    )


@pytest.mark.parametrize(("first", "second"), [("x", "y"), ("row", "col"), ("a", "b")])
@pytest.mark.parametrize("names", [("p", "q", "r", "s"), ("up", "down", "left", "right")])
@pytest.mark.parametrize("flips", list(itertools.product([1, -1], repeat=2)))
def test_following_the_arrows_on_the_page_reaches_the_exit(first, second, names, flips):
    a, b = flips
    solution = walk(
        first, second, dict(zip(names, [(a, 0), (-a, 0), (0, b), (0, -b)], strict=True))
    )
    board, shifts = cells(solution), {"→": (0, 1), "←": (0, -1), "↑": (-1, 0), "↓": (1, 0)}
    [exit_cell] = [(r, line.index("T")) for r, line in enumerate(board) if "T" in line]
    for row, line in enumerate(board):
        for column, mark in enumerate(line):
            if mark != "T":
                gap = np.subtract(exit_cell, (row, column))
                assert np.abs(gap - shifts[mark]).sum() == np.abs(gap).sum() - 1
    if "up" in names:
        assert {"↑ go(up)", "→ go(right)"} <= set(
            grid_arrows(solution).splitlines()[-1].split("   ")
        )


def test_without_compass_names_y_counts_up_and_rows_down():
    ways = {"p": (1, 0), "q": (-1, 0), "r": (0, 1), "s": (0, -1)}
    assert cells(walk("x", "y", ways))[-1][0] == "T"
    assert cells(walk("row", "col", ways))[0][0] == "T"


def test_wind_does_not_bend_the_arrows():
    solution = solved_text(
        "discount 0.99\nvar row in 0..6\nvar col in 0..9\n"
        "let wind = [0, 0, 0, 1, 1, 1, 2, 2, 1, 0]\nterminal when row == 3 and col == 7\n"
        "action go(k in 0..3):\n    cost 1\n"
        "    row' = clamp(row + [-1, 0, 1, 0][k] - wind[col], 0, 6)\n"
        "    col' = clamp(col + [0, 1, 0, -1][k], 0, 9)\n"
    )
    assert "↑ go(0)   → go(1)   ↓ go(2)   ← go(3)" in grid_arrows(solution)


def test_an_action_that_stays_gets_a_mark_of_its_own():
    ways = {"p": (1, 0), "q": (-1, 0), "r": (0, 1), "s": (0, -1)}
    solution = walk("x", "y", ways, "action dig: reward 5 * (x == 2 and y == 3)\n")
    assert cells(solution)[0][-1] == "o"
    assert "o dig" in grid_arrows(solution)


def test_a_networkx_grid_is_a_grid():
    graph = nx.grid_2d_graph(2, 4).to_directed()
    graph.remove_nodes_from([(0, 1), (0, 2)])
    graph.remove_edges_from(list(graph.out_edges((0, 3))))
    nx.set_edge_attributes(graph, 1, "cost")
    solution = mdpspec.solve(mdpspec.from_networkx(graph, discount=0.9))
    assert cells(solution) == ["↓##T", "→→→↑"]


@pytest.mark.parametrize("name", ["car_rental", "access_control", "inventory", "robot", "sysadmin"])
def test_other_models_are_no_grids(name):
    assert grid_arrows(solved(name)) is None


def test_each_cell_of_a_slice_holds_the_state_that_its_axes_name():
    solution = solved("sysadmin")
    part = section(solution, axes="up[2:4],up[0]", where={"up[1]": False, "up[7]": "true"})
    assert part.states.shape == (2, 4)
    for (row, column), state in np.ndenumerate(part.states):
        up = solution.model.states.values_between(state, state + 1)[0]["up"]
        assert (up[0], up[1], up[7]) == (part.y[row], False, True)
        assert f"{up[2]:d}{up[3]:d}" == part.x[column]
    assert "up[1]=false" in part.notes[0]


def test_a_range_narrows_an_axis():
    solution = solved("car_rental")
    part = section(solution, where={"first": "18..25", "second": range(2)})
    assert [solution.model.states[each] for each in part.states[1]] == [
        f"first={cars}, second=1" for cars in (18, 19, 20)
    ]
    assert part.states.shape == (2, 3)
    assert section(solved("three_months"), where={"steps_left": "1..2"}).steps.tolist() == [[2, 1]]


def test_an_array_fills_both_axes():
    # A reboot always leaves one machine up, so one cell is empty.
    assert sorted(section(solved("sysadmin")).states.ravel()) == [-1, *range(255)]


@pytest.mark.parametrize("axes", [None, "stock,steps_left"])
def test_putermans_orders_by_steps_left(axes):
    solution = solved("three_months")
    part = section(solution, axes=axes)
    choices = part.choices.T if axes else part.choices
    orders = [[solution.model.action_name(each) for each in row] for row in choices]
    assert orders == [["order(0)", "order(2)", "order(3)"], *[["order(0)"] * 3] * 3]
    later = section(solution, where={"steps_left": 2})
    assert solution.model.action_name(later.choices[0, 0]) == "order(2)"
    assert not later.is_first_step


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"axes": "frist"}, "Did you mean `first`"),
        ({"axes": "first,first"}, "two different"),
        ({"where": {"first": 99}}, "from 0 to 20"),
        ({"where": {"first": 1, "second": 1}}, "nothing to plot"),
        ({"axes": "first", "where": {"first": 1}}, "only once"),
        ({"axes": "first", "view": "heatmap"}, "needs two axes"),
        ({"axes": "first,second", "view": "steps"}, "one axis"),
        ({"where": {"first": "30..40"}}, "no value in"),
        ({"axes": "first", "where": {"second": "1..2"}}, "must be an axis"),
        ({"view": "pie"}, "no view `pie`"),
        ({"view": "curve"}, "no learning curve"),
        ({"view": "grid", "depth": 1}, "for the graph view"),
        ({"axis": "first"}, "Did you mean `axes`"),
    ],
)
def test_a_request_that_makes_no_sense_is_explained(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        solved("car_rental").save(tmp_path / "p.png", **options)
    assert not list(tmp_path.iterdir())


def test_gymnasiums_numbered_lake_is_a_grid():
    solution = mdpspec.solve(mdpspec.from_gymnasium(gymnasium.make("FrozenLake-v1"), discount=0.99))
    # Gymnasium's actions are left, down, right and up.
    assert "← 0   ↓ 1   → 2   ↑ 3" in grid_arrows(solution)
    assert cells(solution)[2:] == ["↑↓←T", "T→↓T"]


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
def test_a_terminal_without_arrows_gets_ascii(encoding):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)):
        text = grid_arrows(solved("four_by_three"))
    assert text.isascii()
    assert ["".join(row.split()[1:]) for row in text.splitlines()[1:4]] == [">>>T", "^#^T", "^<<<"]


@pytest.mark.parametrize(
    ("criterion", "axes"), [("horizon 5", ["steps_left", "offer"]), ("discount 0.1", ["offer"])]
)
def test_a_flag_that_only_ends_the_episode_is_no_axis(criterion, axes):
    found = section(
        solved_text(
            f"{criterion}\nvar offer in 0..9 = 9\nvar open in bool = true\nterminal when not open\n"
            "action accept:\n    reward offer\n    open' = false\n"
            "action wait:\n    offer' ~ binomial(9, 0.5)\n"
        )
    )
    assert [axis.name for axis in (found.x, found.y) if axis] == axes
    assert not found.terminal.any()
