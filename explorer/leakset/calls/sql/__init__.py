"""Make SQL that a world's tables accept."""
