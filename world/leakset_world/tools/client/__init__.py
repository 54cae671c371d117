"""A real coding agent as a source of tools. A scripted model makes the calls, and the client decides on each."""
