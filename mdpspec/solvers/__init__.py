"""Learners, exact methods and the proofs of their answers."""
