"""A first policy for a coding agent."""

from pathlib import Path


def starter_policy() -> str:
    return Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
