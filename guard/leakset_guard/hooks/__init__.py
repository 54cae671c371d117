"""The guard as a hook of a coding agent: one short process for each event."""
