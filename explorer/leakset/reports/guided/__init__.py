"""What only the reports of a guided run show: its groups of routes, and how data flows."""
