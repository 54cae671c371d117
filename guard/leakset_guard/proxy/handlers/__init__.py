"""A module for each kind of the client's requests."""
