"""Exact methods and their proof, for a discount below 1."""
