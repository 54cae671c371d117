"""Bring a chat's history up to date with its transcript, before a call is decided.

A chat that the state does not know takes all of its calls from there: it may be a fork, a chat that the
client has given a new id, or one whose state was lost. A known one takes only what no event reports.
"""

from collections.abc import Callable, Mapping

from leakset_guard.enforcement.history import add_prompt, log, storable
from leakset_guard.enforcement.state import Connection, State
from leakset_guard.hooks.events import Past
from leakset_guard.policy.matcher import Matcher

_WORTH_A_WRITE = 1 << 20
"""To read fewer bytes than these again is quicker than to note that they were read."""


def catch_up(
    state: State, conversation: str, matcher: Matcher, past_of: Callable[[Mapping[str, int]], Past]
) -> None:
    with state.reading() as connection:
        before = _read(connection, conversation)
    past = past_of(before)
    is_far = any(
        part not in before or size - before[part] > _WORTH_A_WRITE for part, size in past.read.items()
    )
    if not (past.calls or past.expanded or is_far):
        return
    calls = [(each.tool, " ".join(matcher.unmet(each))) for each in past.calls]
    with state.transaction() as connection:
        now = _read(connection, conversation)
        if past.read and all(now.get(part, -1) >= size for part, size in past.read.items()):
            return  # another hook has just done the same
        for tool, unmet in calls:
            log(connection, conversation, tool, "allowed", "(found in the transcript)", None, unmet)
        _correct_prompts(connection, conversation, past)
        rows = [(conversation, storable(part), size) for part, size in past.read.items()]
        connection.executemany("REPLACE INTO transcripts VALUES (?, ?, ?)", rows)


def _read(connection: Connection, conversation: str) -> dict[str, int]:
    return dict(
        connection.execute("SELECT part, read FROM transcripts WHERE conversation = ?", [conversation])
    )


def _correct_prompts(connection: Connection, conversation: str, past: Past) -> None:
    # A transcript does not prove who wrote a message, so one counts only if a hook has heard the user type it.
    shown = {storable(each).strip() for each in past.prompts}
    rows = connection.execute("SELECT text FROM prompts").fetchall() if shown else []
    for text in [text for (text,) in rows if text.strip() in shown]:
        add_prompt(connection, conversation, text)
    for made, typed in past.expanded:
        delete = "DELETE FROM prompts WHERE conversation = ? AND instr(?, trim(text, char(9, 10, 13, 32)))"
        connection.execute(delete, [conversation, storable(made)])
        add_prompt(connection, conversation, typed)
