"""Example models, each a lesson."""
