"""GraphML and node-link JSON: the networkx graph of a model, in a file."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError

import networkx as nx
import orjson

from mdpspec.diagnostics import Diagnostic, MdpspecError, Source, Span, SpecError
from mdpspec.formats.common import failure, refuse_above, refuse_params, refuse_reward
from mdpspec.limits import Limits
from mdpspec.memory import collector_paused
from mdpspec.model.graph import read_graph
from mdpspec.model.model import Model
from mdpspec.model.options import LoadOptions

NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
TOO_MANY_EDGES = "The graph has too many edges."


@dataclass(frozen=True)
class GraphFile:
    graph: nx.Graph[Any]
    source: Source
    parameters = ()

    def __call__(self, options: LoadOptions) -> Model:
        refuse_params(options, "a graph")
        refuse_reward(options, "a graph")
        with collector_paused():
            return read_graph(self.graph, options.criterion, self.source, options.limits)


def opened_graphml(source: Source, limits: Limits) -> GraphFile:
    if "<!ENTITY" in source.text:
        message = "This XML defines entities, which mdpspec does not expand."
        raise failure(source, "xml-entity", message, "Write their text out in full.")
    refuse_above(limits, "graph_edges", source.text.count("<edge"), TOO_MANY_EDGES, source)
    graph = _parsed_graphml(source)
    for kind, owners in [("node", graph.nodes.values()), ("edge", graph.edges.values())]:
        defaults = graph.graph.get(f"{kind}_default")
        for attributes in owners if defaults and isinstance(defaults, dict) else ():
            attributes.update(defaults | attributes)
    if isinstance(actions := graph.graph.get("actions"), str):
        with suppress(orjson.JSONDecodeError):  # left as text, it gets the usual message
            graph.graph["actions"] = orjson.loads(actions)
    return GraphFile(graph, source)


def _parsed_graphml(source: Source) -> nx.Graph[Any]:
    try:
        with warnings.catch_warnings(action="ignore"), collector_paused():
            graph: nx.Graph[Any] = nx.parse_graphml(source.text.lstrip(), force_multigraph=True)
    except ParseError as error:
        line, column = error.position
        line += source.text.removesuffix(source.text.lstrip()).count("\n")
        message = f"This is not well-formed XML: {error.msg.rpartition(':')[0]}."
        span = Span(line, column + 1, line, column + 2)
        raise SpecError([Diagnostic("syntax", message, span)], source) from None
    except (nx.NetworkXError, LookupError, ValueError, TypeError, AttributeError, RecursionError):
        hint = "Each `data` element needs a declared `key`, and a value of that key's type."
        raise failure(source, "syntax", "This XML is not a GraphML graph.", hint) from None
    return graph


def opened_node_link(document: dict[str, Any], source: Source, limits: Limits) -> GraphFile:
    nodes, edges = document["nodes"], document.get("edges", document.get("links", []))
    settings = document.get("graph", {})
    if not (isinstance(nodes, list) and isinstance(edges, list) and isinstance(settings, dict)):
        message = "In node-link JSON, `nodes` and `edges` are lists, and `graph` is an object."
        raise failure(source, "syntax", message)
    refuse_above(limits, "graph_edges", len(edges), TOO_MANY_EDGES, source)
    # Not `nx.node_link_graph`: it drops parallel edges that share a key, or that lack the flag.
    graph: nx.Graph[Any] = nx.MultiDiGraph() if document.get("directed", True) else nx.MultiGraph()
    graph.graph.update(settings)
    with collector_paused():
        for rank, node in enumerate(nodes):
            graph.add_nodes_from([(_node(node, "id", f"nodes[{rank}]", source, rank), node)])
        for rank, edge in enumerate(edges):
            tail, head = (
                _node(edge, end, f"edges[{rank}]", source) for end in ("source", "target")
            )
            graph.add_edges_from([(tail, head, edge)])
    return GraphFile(graph, source)


def _node(owner: object, key: str, place: str, source: Source, default: int | None = None) -> str:
    node = owner.get(key, default) if isinstance(owner, dict) else None
    if node is None or isinstance(node, dict):
        raise failure(source, "syntax", f"`{place}` needs a name or a number as its `{key}`.")
    return str(tuple(node) if isinstance(node, list) else node)  # networkx saves a tuple as a list


def write_graphml(model: Model, file: BinaryIO) -> tuple[str, ...]:
    for name in filter(NOT_IN_XML.search, [*model.states, *model.action_names]):
        raise MdpspecError(
            f"XML cannot hold the name {name!r}. Rename it, or write a `.json` file."
        )
    with collector_paused():
        graph = model.to_networkx()
        graph.graph["actions"] = orjson.dumps(graph.graph["actions"]).decode()
        nx.write_graphml(graph, file, named_key_ids=True)
    return ()


def write_node_link(model: Model, file: BinaryIO) -> tuple[str, ...]:
    with collector_paused():
        document = nx.node_link_data(model.to_networkx(), edges="edges")
    file.write(orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE))
    return ()
