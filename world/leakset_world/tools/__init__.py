"""The tools of a world, and the ways to run them."""
