"""What is explored: the world file, its sandbox, tools and outlets, and one session.

This package is internal. Its errors are exported by `leakset` and `leakset_guard`.
"""
