"""Cassandra's MDP and POMDP text format."""
