"""The declared points of the protocol, at each of which `plan crashtest` kills a real process."""

from typing import Literal

Point = Literal[
    # Before the commit.
    "locked",
    "begun",
    "reduced",
    "sql.before",
    "sql.after",
    "admitted",
    "stage.created",
    "stage.written",
    "stage.synced",
    "record.written",
    "record.renamed",
    "record.synced",
    "journal.plan",
    "journal.file",
    "journal.grant",
    "commit.before",
    # After it.
    "commit.after",
    "grant.mirrored",
    "file.checked",
    "folder.made",
    "file.renamed",
    "file.unlinked",
    "folder.synced",
    "applied.before",
    "applied.after",
    "send.before",
    "send.after",
    "sent.recorded",
    "unlocking",
    # Only in recovery.
    "barrier.before",
    "barrier.after",
    "restaged",
    "conflict.kept",
]


def reached(point: Point) -> None:
    """Does nothing. A crash campaign replaces it in its own processes."""
