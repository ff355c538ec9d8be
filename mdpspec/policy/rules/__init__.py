"""A policy as a short list of rules in the spec's own language."""
