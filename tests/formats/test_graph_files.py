import json

import networkx as nx
import pytest

import mdpspec
from tests.formats.oracle import optimal_values, refusal

GRAPHML = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="r" for="edge" attr.name="reward" attr.type="double"><default>3</default></key>
<graph edgedefault="directed">
<node id="a"/><node id="b"/><node id="c"/>
<edge source="a" target="b"/>
<edge source="b" target="c"><data key="r">8</data></edge>
</graph></graphml>
"""


def test_graphml_defaults_apply():
    assert optimal_values(mdpspec.loads(GRAPHML, discount=0.5)) == {"a": 7, "b": 8, "c": 0}


@pytest.mark.parametrize("edges", ["edges", "links"])
def test_what_networkx_writes_reads_as_the_graph_itself(edges):
    graph = nx.grid_2d_graph(2, 2)
    nx.set_edge_attributes(graph, {edge: rank for rank, edge in enumerate(graph.edges)}, "reward")
    expected = optimal_values(mdpspec.from_networkx(graph, discount=0.5))
    for text in [
        json.dumps(nx.node_link_data(graph, edges=edges)),
        "\n".join(nx.generate_graphml(graph)),
    ]:
        assert optimal_values(mdpspec.loads(text, discount=0.5)) == pytest.approx(expected)


def test_parallel_edges_are_all_kept():
    edge = {"source": "a", "target": "b", "key": 0, "action": "toss", "probability": 0.5}
    edges = [edge | {"reward": 2}, edge | {"reward": 6}]
    document = {"multigraph": False, "graph": {"discount": 0.5}, "nodes": [], "edges": edges}
    assert optimal_values(mdpspec.loads(json.dumps(document))) == {"a": 4, "b": 0}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (GRAPHML.replace("<graphml", '<!DOCTYPE g [<!ENTITY a "aa">]><graphml'), None, "entities"),
        (GRAPHML.replace('"c"/>', '"c">'), 8, "mismatched tag"),
        ("\n" + GRAPHML.replace(">8<", ">&eight;<"), 8, "undefined entity"),
        (GRAPHML.replace(">8<", ">eight<"), None, "not a GraphML graph"),
        ("<html></html>", None, "not a GraphML graph"),
        ('{"nodes": [],\n"edges": [}', 2, "not valid JSON"),
        ('{"nodes": 3}', None, "are lists"),
        ('{"nodes": [], "edges": [{"source": "a"}]}', None, "`edges[0]`"),
        ('{"nodes": [], "edges": [{"source": 1, "target": 1, "reward": []}]}', None, "`reward`"),
        ('{"other": 1}', None, "not a model"),
        ('{"nodes":' + "[" * 100_000, 1, "not valid JSON"),
    ],
    ids=range(11),
)
def test_a_faulty_file_is_explained(text, line, words):
    found = refusal(text, discount=0.5)
    assert (found.span and found.span.line) == line
    assert words in found.message


def test_too_many_edges_are_refused():
    assert refusal(GRAPHML, limits=mdpspec.Limits(graph_edges=1)).code == "limit-graph-edges"
