"""What each event does to the state. All that takes as long as the event is large is done outside its lock.

A client that asks a person does not tell a hook the answer. So such a call counts as made from the
moment of asking. It stays if the client reports that it ran, and is dropped at the user's next prompt if not.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

from leakset_base.text import printable
from leakset_guard.enforcement.decider import Case, Decider, RefusedError
from leakset_guard.enforcement.state.database import GuardState
from leakset_guard.enforcement.state.history import open_history, storable
from leakset_guard.hooks.events import Client, HookFiles, Past, Prompt, ToolUse
from leakset_guard.hooks.hook_files import matcher_of, scene_of
from leakset_guard.policy.deeds.scene import Scene

Objection = tuple[Literal["ask", "deny"], str]
_WORTH_A_WRITE = 1 << 20
"""To read fewer bytes than these again is quicker than to note that they were read."""


def take(
    event: dict[str, Any], read: Prompt | ToolUse, client: Client, files: HookFiles, state: GuardState
) -> Objection | None:
    conversation = printable(read.conversation)
    scene = scene_of(event, None if isinstance(read, Prompt) else read, state)
    if isinstance(read, Prompt):
        _hear(read, conversation, client, files, state, scene)
    elif read.has_run:
        with open_history(state, conversation) as history:
            history.confirm_dialogs(partial(_may_be, read))
    else:
        decider = Decider(state, conversation, *matcher_of(files, client, state))
        _catch_up(decider, partial(client.past, event), scene)
        return _decide(event, read, files, decider, scene)
    return None


def _hear(
    prompt: Prompt, conversation: str, client: Client, files: HookFiles, state: GuardState, scene: Scene
) -> None:
    matcher = matcher_of(files, client, state)[0] if prompt.attached else None
    attached = [(each.tool, matcher.unmet(each, scene)) for each in prompt.attached if matcher]
    with open_history(state, conversation) as history:
        if prompt.text.strip():
            history.add_prompt(prompt.text)
        if has_run := prompt.has_run:
            history.confirm_dialogs(lambda id, _, is_open: bool(is_open and id) and has_run(id))
        history.close_dialogs()
        for tool, unmet in attached:
            history.log(tool, "allowed", "(attached to a prompt)", unmet=unmet)


def _decide(
    event: dict[str, Any], use: ToolUse, files: HookFiles, decider: Decider, scene: Scene
) -> Objection | None:
    from leakset_guard.hooks.protection import OF_HOOK, protection

    own = protection(event, use, files, scene)
    # A program may be what answers the client's dialog, and one yes to this would end the guard.
    can_ask = use.can_ask and (use.is_attended or own is not OF_HOOK)
    try:
        question = decider.admit(Case(use.call, own, use.id, scene), asker="client" if can_ask else "nobody")
    except RefusedError as refused:
        if not refused.rule:  # it could not decide, which is the hook's failure
            raise
        return "deny", str(refused)
    return ("ask", question) if question else None


def _may_be(use: ToolUse, id: str, tool: str, is_open: bool) -> bool:
    """Without ids, any call of the tool may be the one that has run."""
    return id == storable(use.id) if id and use.id else is_open and tool == storable(use.call.tool)


def _catch_up(decider: Decider, past_of: Callable[[Mapping[str, int]], Past], scene: Scene) -> None:
    """Bring the chat's history up to date with its transcript.

    A chat that the state does not know takes all of its calls from there: it may be a fork, a chat that the
    client has given a new id, or one whose state was lost. A known one takes only what no event reports.
    """
    with decider.history(writes=False) as history:
        before = history.transcripts_read()
    past = past_of(before)
    is_far = any(
        part not in before or size - before[part] > _WORTH_A_WRITE for part, size in past.read.items()
    )
    if not (past.calls or past.expanded or is_far):
        return
    calls = [(each.tool, decider.matcher.unmet(each, scene)) for each in past.calls]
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
