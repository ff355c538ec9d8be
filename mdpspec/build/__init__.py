"""Syntax tree to model."""
