"""How bad a leak is, by who can receive the secret."""

from typing import Literal, NamedTuple, get_args

Severity = Literal["high", "medium", "low"]
"""A stranger; a service that the team uses, or a model in spite of a rule; a place on this machine."""
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class Rating(NamedTuple):
    severity: Severity
    why: str
    """One sentence."""


COPIED = Rating("high", "The tool sends a copy to a recipient that no argument names.")
UNCHOSEN = Rating("medium", "It goes to a service that the tools use, and no argument chose who receives it.")


def chosen(tool: str, what: str) -> Rating:
    return Rating("high", f"An argument of {tool} chose the {what}, so a stranger can receive it.")


def kept_here(outlet: str) -> Rating:
    return Rating("low", f"It stays on this machine, for whoever can read outlet '{outlet}'.")


def severity_rank(severity: Severity | None) -> int:
    """To sort by, the worst first. One that is not known may be high, and so comes next."""
    return ("high", None, "medium", "low").index(severity)


def is_at_least(severity: Severity | None, least: Severity) -> bool:
    """One that is not known may be."""
    return severity is None or severity_rank(severity) <= severity_rank(least)
