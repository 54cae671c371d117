"""Turn a coding agent's settings into a world and the calls to try in it, and work out a fix for them."""
