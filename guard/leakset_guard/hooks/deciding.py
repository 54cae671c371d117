"""What each event does to the state. All that takes as long as the event is large is done outside its lock.

A client that asks a person does not tell a hook the answer. So such a call counts as made from the
moment of asking. It stays if the client reports that it ran, and is dropped at the user's next prompt if not.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Literal

from leakset_base.text import printable
from leakset_guard.enforcement.deciding import settle
from leakset_guard.enforcement.history import History, add_prompt, log, prompts_of, storable
from leakset_guard.enforcement.state import Connection, State
from leakset_guard.hooks.catching_up import catch_up
from leakset_guard.hooks.events import Client, Files, Prompt, ToolUse
from leakset_guard.hooks.policies import matcher_of
from leakset_guard.policy.matcher import Decision
from leakset_guard.policy.patterns import OR

Objection = tuple[Literal["ask", "deny"], str]


def take(
    event: dict[str, Any], read: Prompt | ToolUse, client: Client, files: Files, state: State
) -> Objection | None:
    conversation = printable(read.conversation)
    if isinstance(read, Prompt):
        _hear(read, conversation, client, files, state)
    elif read.has_run:
        with state.transaction() as connection:
            _confirm(conversation, connection, partial(_may_be, read))
    else:
        return _decide(event, read, conversation, client, files, state)
    return None


def _hear(prompt: Prompt, conversation: str, client: Client, files: Files, state: State) -> None:
    matcher = matcher_of(files, client, state)[0] if prompt.attached else None
    attached = [(each.tool, " ".join(matcher.unmet(each))) for each in prompt.attached if matcher]
    with state.transaction() as connection:
        if prompt.text.strip():
            add_prompt(connection, conversation, prompt.text)
        if has_run := prompt.has_run:
            _confirm(conversation, connection, lambda id, _, is_open: bool(is_open and id) and has_run(id))
        connection.execute("UPDATE asked SET is_open = 0 WHERE conversation = ? AND is_open", [conversation])
        for tool, unmet in attached:
            log(connection, conversation, tool, "allowed", "(attached to a prompt)", None, unmet)


def _decide(
    event: dict[str, Any], use: ToolUse, conversation: str, client: Client, files: Files, state: State
) -> Objection | None:
    from leakset_guard.hooks.protection import OF_HOOK, protection

    @cache
    def prompts() -> list[str]:
        with state.reading() as connection:
            return prompts_of(connection, conversation, {})

    matcher, digest = matcher_of(files, client, state)
    catch_up(state, conversation, matcher, partial(client.past, event))
    call, own = matcher.judge(use.call, prompts), protection(event, use, files)
    # A program may be what answers the client's dialog, and one yes to this would end the guard.
    can_ask = use.can_ask and (use.is_attended or own is not OF_HOOK)
    with state.transaction() as connection:
        history = History(connection, conversation, matcher, digest, {})
        decision = _stricter(history.decide(call), own)
        if decision.action == "ask" and can_ask:
            history.log(call, "held", decision.rule)
            row = [conversation, storable(use.id), storable(call.tool), " ".join(call.unmet), decision.rule]
            connection.execute("INSERT INTO asked VALUES (NULL, ?, ?, ?, ?, ?, 1)", row)
            return (
                "ask",
                f"{call.tool.partition(OR)[0]} needs an approval under the rule {decision.explained}",
            )
        refused = settle(history, call, decision, use.call.args)
    return ("deny", str(refused)) if refused else None


def _stricter(policys: Decision, own: Decision | None) -> Decision:
    if own and own.action == policys.action == "ask":
        return policys._replace(rule=f"{own.rule}; {policys.rule}")
    return own if own and policys.action != "deny" else policys


def _confirm(conversation: str, connection: Connection, has_run: Callable[[str, str, bool], bool]) -> None:
    """`has_run` is given each call that was asked about: its id, its tool, and whether it still counts."""
    query = "SELECT id, call, tool, unmet, rule, is_open FROM asked WHERE conversation = ? ORDER BY id"
    for id, call, tool, unmet, rule, is_open in connection.execute(query, [conversation]).fetchall():
        if has_run(call, tool, is_open):
            log(connection, conversation, tool, "approved", rule, None, unmet)
            connection.execute("DELETE FROM asked WHERE id = ?", [id])


def _may_be(use: ToolUse, id: str, tool: str, is_open: bool) -> bool:
    """Without ids, any call of the tool may be the one that has run."""
    return id == storable(use.id) if id and use.id else is_open and tool == storable(use.call.tool)
