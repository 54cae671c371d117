"""A world's PostgreSQL: a real one in each worker, behind a relay that lets it be reset under live connections."""
