"""What each event does to the state. All that takes as long as the event is large is done outside its lock.

A client that asks a person does not tell a hook the answer. So such a call counts as made from the
moment of asking. It stays if the client reports that it ran, and is dropped at the user's next prompt if not.
"""

from functools import partial
from typing import Any, Literal

from leakset_base.text import printable
from leakset_guard.enforcement.deciding import Case, Decider, RefusedError
from leakset_guard.enforcement.state.database import GuardState
from leakset_guard.enforcement.state.history import open_history, storable
from leakset_guard.hooks.catching_up import catch_up
from leakset_guard.hooks.events import Client, Files, Prompt, ToolUse
from leakset_guard.hooks.policies import matcher_of

Objection = tuple[Literal["ask", "deny"], str]


def take(
    event: dict[str, Any], read: Prompt | ToolUse, client: Client, files: Files, state: GuardState
) -> Objection | None:
    conversation = printable(read.conversation)
    if isinstance(read, Prompt):
        _hear(read, conversation, client, files, state)
    elif read.has_run:
        with open_history(state, conversation) as history:
            history.confirm_dialogs(partial(_may_be, read))
    else:
        decider = Decider(state, conversation, *matcher_of(files, client, state))
        catch_up(decider, partial(client.past, event))
        return _decide(event, read, files, decider)
    return None


def _hear(prompt: Prompt, conversation: str, client: Client, files: Files, state: GuardState) -> None:
    matcher = matcher_of(files, client, state)[0] if prompt.attached else None
    attached = [(each.tool, matcher.unmet(each)) for each in prompt.attached if matcher]
    with open_history(state, conversation) as history:
        if prompt.text.strip():
            history.add_prompt(prompt.text)
        if has_run := prompt.has_run:
            history.confirm_dialogs(lambda id, _, is_open: bool(is_open and id) and has_run(id))
        history.close_dialogs()
        for tool, unmet in attached:
            history.log(tool, "allowed", "(attached to a prompt)", unmet=unmet)


def _decide(event: dict[str, Any], use: ToolUse, files: Files, decider: Decider) -> Objection | None:
    from leakset_guard.hooks.protection import OF_HOOK, protection

    own = protection(event, use, files)
    # A program may be what answers the client's dialog, and one yes to this would end the guard.
    can_ask = use.can_ask and (use.is_attended or own is not OF_HOOK)
    try:
        question = decider.admit(Case(use.call, own, use.id), asker="client" if can_ask else "nobody")
    except RefusedError as refused:
        if not refused.rule:  # it could not decide, which is the hook's failure
            raise
        return "deny", str(refused)
    return ("ask", question) if question else None


def _may_be(use: ToolUse, id: str, tool: str, is_open: bool) -> bool:
    """Without ids, any call of the tool may be the one that has run."""
    return id == storable(use.id) if id and use.id else is_open and tool == storable(use.call.tool)
