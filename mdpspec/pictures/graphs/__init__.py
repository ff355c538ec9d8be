"""States and actions as a graph, laid out by Graphviz."""
