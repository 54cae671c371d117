"""The servers of a client's config, brought into a draft."""
