"""What each event does to the state. All that takes as long as the event is large is done outside its lock.

A client that asks a person does not tell a hook the answer. So such a call counts as made from the
moment of asking. It stays if the client reports that it ran, and is dropped at the user's next prompt if not.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from leakset_base.calls.event import CallEvent
from leakset_base.hints import Any, Literal
from leakset_base.text import printable
from leakset_guard.enforcement.decider import Case, Decider, RefusedError, log_credential, without_credentials
from leakset_guard.enforcement.state.database import GuardState
from leakset_guard.enforcement.state.history import open_history, storable
from leakset_guard.hooks.clients.fields import text_read
from leakset_guard.hooks.events import SECONDS, Client, HookFiles, Past, Prompt, ToolUse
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

    def decider_of() -> Decider:
        return Decider(state, conversation, *matcher_of(files, client, state))

    if isinstance(read, Prompt):
        _hear(read, conversation, state, decider_of, scene)
    elif read.has_run:
        _take_result(read, conversation, state, decider_of, scene)
    else:
        _catch_up(decider := decider_of(), partial(client.past, event), scene)
        return _decide(event, read, files, decider, scene)
    return None


def _hear(
    prompt: Prompt, conversation: str, state: GuardState, decider_of: Callable[[], Decider], scene: Scene
) -> None:
    attached = []
    if prompt.attached or prompt.shown:
        attached = _as_made(decider := decider_of(), prompt.attached, scene)
        decider.see(CallEvent(""), prompt.shown, scene)
        for each in prompt.attached:
            decider.see(each, text_read(each, scene.folders[0]), scene)
    text = without_credentials(prompt.text, state)
    with open_history(state, conversation) as history:
        if text.strip():
            history.add_prompt(text)
        if has_run := prompt.has_run:
            history.confirm_dialogs(lambda id, _, is_open: bool(is_open and id) and has_run(id))
        history.close_dialogs()
        for tool, unmet in attached:
            history.log(tool, "allowed", "(attached to a prompt)", unmet=unmet)


def _take_result(
    use: ToolUse, conversation: str, state: GuardState, decider_of: Callable[[], Decider], scene: Scene
) -> None:
    """A client may show a result whatever its hook answers, so after any failure it counts as holding a credential."""
    with open_history(state, conversation) as history:
        history.confirm_dialogs(partial(_may_be, use))
    try:
        if use.result:
            decider_of().see(use.call, use.result, scene)
    except Exception as error:
        with open_history(state, conversation) as history:
            log_credential(history, use.call, f"the hook failed with {type(error).__name__}")
        raise


def _as_made(decider: Decider, calls: Sequence[CallEvent], scene: Scene) -> list[tuple[str, list[str]]]:
    """What the history keeps of calls that no event has announced. Their copies are marked on the way."""
    made = []
    decider.show_copies(scene)
    for each in calls:
        made.append((each.tool, decider.matcher.unmet(each, scene)))
        decider.follow(each, made[-1][1], scene, has_run=True)
    return made


def _see_past(decider: Decider, past: Past, scene: Scene, start: int) -> None:
    """The results from that call on. They share one time limit, and the first that passes it counts as a credential."""
    deadline = time.monotonic() + SECONDS / 3
    for number, result in [each for each in past.results if each[0] >= start]:
        is_late = time.monotonic() >= deadline
        call = past.calls[number - 1] if 0 < number <= len(past.calls) else CallEvent("")
        decider.see(call, result or "", scene, deadline)
        if is_late:
            return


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
    if not (past.calls or past.results or past.expanded or is_far):
        return
    _see_past(decider, past, scene, 0)
    calls = _as_made(decider, past.calls, scene)
    expanded = [(made, decider.masked(typed)) for made, typed in past.expanded]
    with decider.history() as history:
        now = history.transcripts_read()
        if past.read and all(now.get(part, -1) >= size for part, size in past.read.items()):
            return  # another hook has just done the same
        for tool, unmet in calls:
            history.log(tool, "allowed", "(found in the transcript)", unmet=unmet)
        # A transcript does not prove who wrote a message, so one counts only if a hook has heard the user type it.
        history.adopt_prompts(past.prompts)
        for made, typed in expanded:
            history.drop_prompts_within(made)
            history.add_prompt(typed)
        history.note_transcripts_read(past.read)
    if calls:  # once more, for a rule on the call that comes straight after a credential
        _see_past(decider, past, scene, len(calls))
