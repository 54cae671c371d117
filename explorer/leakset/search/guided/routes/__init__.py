"""Find the routes that may leak, and turn those that do into findings."""
