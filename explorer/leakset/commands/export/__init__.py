"""`explore --out`: a world with the calls of a guided run's findings, for `sweep`."""
