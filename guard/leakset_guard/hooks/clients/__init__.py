"""Each client's events and answers. A hook starts for every call, so nothing heavy is imported here."""
