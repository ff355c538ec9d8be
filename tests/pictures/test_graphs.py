import re
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pygraphviz
import pytest

import mdpspec
from mdpspec.diagnostics import MdpspecError
from mdpspec.model.criterion import Criterion
from mdpspec.pictures.graphs import layout
from mdpspec.pictures.graphs.dot import drawing_of
from mdpspec.pictures.graphs.excerpt import ELSEWHERE, ON_A_PAGE, excerpt_of
from mdpspec.pictures.options import PictureOptions
from mdpspec.pictures.visits import most_visited, visits
from tests.pictures.models import AWKWARD_NAMES, awkward, corridor, solved, solved_text
from tests.random_models import dense, random_model


def drawn(subject, **options):
    return drawing_of(subject, PictureOptions(**options), ON_A_PAGE)


def words_in(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return [each.text.strip() for each in texts]


def plain(label):
    return " ".join(re.sub("<[^<>]*>", " ", label).split())


def test_dot_has_the_robots_values_and_only_its_policy_in_bold(tmp_path):
    solved("robot").save(tmp_path / "robot.dot")
    graph = pygraphviz.AGraph(tmp_path / "robot.dot", strict=False)
    # v(high) = 2 + 0.9 (0.8 v(high) + 0.2 v(low)) and v(low) = 0.9 v(high).
    high = 2 / (1 - 0.72 - 0.18 * 0.9)
    assert plain(graph.get_node("s0").attr["label"]) == f"high {high:.2f}"
    assert plain(graph.get_node("s1").attr["label"]) == f"low {0.9 * high:.2f}"
    labels = {(edge[0], edge.attr["label"]) for edge in graph.edges()}
    bold = {(state, plain(label)) for state, label in labels if "<b>" in label}
    assert bold == {("s0", "search +2"), ("s1", "recharge")}
    assert {"80%", "20%", "40%, +2", "60%, −3", "wait +0.5"} <= {plain(each) for _, each in labels}
    assert graph.has_edge("start0", "s0")


def test_dot_loads_no_graphviz_or_matplotlib(tmp_path):
    script = (
        "import sys, mdpspec\n"
        "mdpspec.solve(mdpspec.load(mdpspec.example('robot'))).save('p.dot')\n"
        "assert not {'pygraphviz', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "p.dot").read_text(encoding="utf-8").startswith("digraph")


def test_names_stay_text():
    words = words_in(drawn(awkward()).render("svg"))
    for name in AWKWARD_NAMES[1:-1]:
        assert words.count(name) == 2  # a state, and an action
    assert {AWKWARD_NAMES[0], AWKWARD_NAMES[-1]} <= set(words)


def test_costs_infinities_and_terminals_are_shown_as_such():
    solution = solved_text(
        "discount 1\nminimize cost\nterminal done\na -go-> done cost 2\ntrap -stay-> trap cost 1\n"
    )
    graph = pygraphviz.AGraph(string=drawn(solution).dot, strict=False)
    nodes = {plain(node.attr["label"]): node.attr["peripheries"] for node in graph}
    assert nodes == {"a 2": "1", "done 0": "2", "trap ∞": "1"}
    assert "go cost 2" in {plain(edge.attr["label"]) for edge in graph.edges()}


def test_a_near_certainty_is_not_drawn_as_certain():
    model = mdpspec.loads("discount 0.9\na -go-> a prob 1 - 1e-6\na -go-> b prob 1e-6\nb -> a\n")
    assert "99.9999%" in drawn(model).dot


def test_a_large_model_shows_where_the_policy_goes_and_says_so():
    drawing = drawn(corridor(500), view="graph")
    assert drawing.states == list(range(12))
    assert "Shows 12 of 500 states" in drawing.dot


@pytest.mark.parametrize("seed", range(12))
def test_around_is_the_ball_of_breadth_first_search(seed):
    model = random_model(seed, Criterion(0.9), states=40, layers=1 + seed % 2)
    graph = nx.DiGraph()
    for choice, target in np.argwhere(dense(model)[0]):
        graph.add_edge(model.choice_states[choice], target)
    ball = nx.single_source_shortest_path_length(graph, 0, seed % 4)
    assert drawn(model, around="0", depth=seed % 4, max_states=40).states == sorted(ball)


@pytest.mark.parametrize("seed", range(12))
def test_drawn_outcomes_and_the_rest_make_up_each_distribution(seed):
    model = random_model(seed, Criterion(0.9), states=8 * seed + 3, layers=1 + seed % 3)
    subject = mdpspec.solve(model, "exact") if seed % 2 else model
    excerpt, chances = excerpt_of(subject, PictureOptions(), ON_A_PAGE), dense(model)[0]
    assert excerpt.moves
    for move in excerpt.moves:
        assert sum(each.probability for each in move.outcomes) == pytest.approx(1)
        for state, chance, _ in move.outcomes:
            if state != ELSEWHERE:
                assert state in excerpt.states
                assert chance <= chances[move.choice, state] + 1e-12


@pytest.mark.parametrize("seed", range(6))
def test_visits_are_the_sum_of_the_chains_powers(seed):
    model = random_model(seed, Criterion(0.9), states=9, layers=1 + seed % 3)
    solution = mdpspec.solve(model, "exact")
    chain = dense(model)[0][solution.choices] * ~model.is_terminal[:, None]
    powers = sum(np.linalg.matrix_power(chain, step) for step in range(300))
    assert visits(solution) == pytest.approx(model.start_probabilities @ powers)


def test_states_do_not_overlap_and_are_where_the_report_looks():
    _, boxes = drawn(solved("rooms")).render_with_boxes("svg", list(range(6)))
    assert sorted(box.state for box in boxes) == list(range(6))
    assert all(0 < box.left < box.right < 1 and 0 < box.top < box.bottom < 1 for box in boxes)
    for a, b in combinations(boxes, 2):
        assert a.right < b.left or b.right < a.left or a.bottom < b.top or b.bottom < a.top


def test_a_slow_layout_is_stopped_and_spoils_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "SECONDS_AN_ENGINE", 0.001)
    (tmp_path / "p.svg").write_text("earlier")
    with pytest.raises(MdpspecError, match="took too long"):
        solved("robot").save(tmp_path / "p.svg")
    assert (tmp_path / "p.svg").read_text() == "earlier"
    solved("robot").save(tmp_path / "p.html")
    assert "took too long" in (tmp_path / "p.html").read_text(encoding="utf-8")


def test_a_tangle_is_laid_out_by_springs(monkeypatch):
    monkeypatch.setattr(layout, "MOST_ARROWS_IN_RANKS", 0)
    assert {"high", "low", "recharge"} <= set(words_in(drawn(solved("robot")).render("svg")))


def test_draw_writes_the_unsolved_graph(mdpspec_command, tmp_path):
    done = mdpspec_command("draw", mdpspec.example("student"), "-o", "m.svg", "-o", "m.html")
    assert done.returncode == 0
    words = words_in((tmp_path / "m.svg").read_bytes())
    assert {"class1", "asleep", "pub", "+10", "20%", "start"} <= set(words)
    assert "optimal" not in " ".join(words)


def test_of_states_visited_equally_often_the_first_are_shown():
    solution = solved_text(
        "discount 0.9\nvar cell in 0..59 = 59\nterminal when cell == 0\n"
        "action walk:\n    slip ~ bernoulli(0.2)\n    if not slip: cell' = cell - 1\n"
    )
    shown = [solution.model.states[state] for state in most_visited(solution, 12)]
    assert shown == [f"cell={cell}" for cell in range(59, 47, -1)]
