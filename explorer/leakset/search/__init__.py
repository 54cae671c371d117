"""Ways to run the sessions of a world. They know calls and traces, not files or screens."""
