"""Crash campaigns against the plan layer. Only `victim` imports the layer."""
