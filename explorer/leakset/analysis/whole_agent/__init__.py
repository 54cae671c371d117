"""One policy for a coding agent's shell, built-in tools and servers, from searches and audits together."""
