"""Putting the hook into a client's settings, taking it out, and checking that it holds."""
