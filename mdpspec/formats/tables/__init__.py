"""Transition tables and logs of steps, as CSV."""
