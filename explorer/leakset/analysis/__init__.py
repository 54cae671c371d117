"""Pure functions of what a sweep recorded."""
