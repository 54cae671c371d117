"""All-or-nothing changes to files and one SQLite database."""
