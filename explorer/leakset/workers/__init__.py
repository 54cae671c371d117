"""The processes that run tools, and the pool that feeds and watches them."""
