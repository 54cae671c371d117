"""What a run has not covered or reached, and so cannot call clean."""
