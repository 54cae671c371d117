"""Where a call sends its data, and whether a rule allows that."""
