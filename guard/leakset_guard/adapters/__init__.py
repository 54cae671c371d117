"""The guard inside agent frameworks. Each public module imports its own framework, and this one none."""
