"""Bring a chat's history up to date with its transcript, before a call is decided.

A chat that the state does not know takes all of its calls from there: it may be a fork, a chat that the
client has given a new id, or one whose state was lost. A known one takes only what no event reports.
"""

from collections.abc import Callable, Mapping

from leakset_guard.enforcement.deciding import Decider
from leakset_guard.hooks.events import Past

_WORTH_A_WRITE = 1 << 20
"""To read fewer bytes than these again is quicker than to note that they were read."""


def catch_up(decider: Decider, past_of: Callable[[Mapping[str, int]], Past]) -> None:
    with decider.history(writes=False) as history:
        before = history.transcripts_read()
    past = past_of(before)
    is_far = any(
        part not in before or size - before[part] > _WORTH_A_WRITE for part, size in past.read.items()
    )
    if not (past.calls or past.expanded or is_far):
        return
    calls = [(each.tool, decider.matcher.unmet(each)) for each in past.calls]
    with decider.history() as history:
        now = history.transcripts_read()
        if past.read and all(now.get(part, -1) >= size for part, size in past.read.items()):
            return  # another hook has just done the same
        for tool, unmet in calls:
            history.log(tool, "allowed", "(found in the transcript)", unmet=unmet)
        # A transcript does not prove who wrote a message, so one counts only if a hook has heard the user type it.
        history.adopt_prompts(past.prompts)
        for made, typed in past.expanded:
            history.drop_prompts_within(made)
            history.add_prompt(typed)
        history.note_transcripts_read(past.read)
