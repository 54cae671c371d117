"""Fit rules to a run's leaks and to recorded work."""
