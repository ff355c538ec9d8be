"""Policy graphs, plots and the HTML report."""
