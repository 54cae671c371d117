"""What each event does to the state.

A client that asks a person does not tell a hook the answer. So such a call counts as made from the
moment of asking. It stays if the client reports that it ran, and is dropped at the user's next prompt if not.
"""

import sqlite3
from collections.abc import Callable
from functools import partial
from typing import Literal

from leakset_base.calls.event import CallEvent
from leakset_base.errors import InputError
from leakset_base.text import printable
from leakset_guard.enforcement.deciding import settle
from leakset_guard.enforcement.history import History, add_prompt, log, storable
from leakset_guard.hooks.events import Prompt, ToolUse
from leakset_guard.hooks.policies import matcher_of

Objection = tuple[Literal["ask", "deny"], str]


def take(event: Prompt | ToolUse, policy: str, connection: sqlite3.Connection) -> Objection | None:
    conversation = printable(event.conversation)
    if isinstance(event, Prompt):
        add_prompt(connection, conversation, event.text)
        if has_run := event.has_run:
            _confirm(conversation, connection, lambda id, _, is_open: bool(is_open and id) and has_run(id))
        connection.execute("UPDATE asked SET is_open = 0 WHERE conversation = ? AND is_open", [conversation])
    elif event.has_run:
        _confirm(conversation, connection, partial(_may_be, event))
    else:
        return _decide(event, History(connection, conversation, *matcher_of(policy, connection), {}))
    return None


def _decide(use: ToolUse, history: History) -> Objection | None:
    progress = history.progress()
    calls = [CallEvent(name, use.args) for name in _names(use, history)]
    decision, call = max(
        ((history.matcher.decide(progress, each, history.prompts), each) for each in calls),
        key=lambda each: ("allow", "ask", "deny").index(each[0].action),
    )
    if decision.action == "ask" and use.can_ask:
        history.log(call, "held", decision.rule)
        row = [
            history.conversation,
            storable(use.id),
            storable(call.tool),
            history.unmet(call),
            decision.rule,
        ]
        history.connection.execute("INSERT INTO asked VALUES (NULL, ?, ?, ?, ?, ?, 1)", row)
        return "ask", f"{call.tool} needs an approval under the rule {decision.explained}"
    refused = settle(history, call, decision, call.args)
    return ("deny", str(refused)) if refused else None


def _names(use: ToolUse, history: History) -> list[str]:
    if not use.lacks_server:
        return history.matcher.best_named(use.names)
    if name := history.matcher.strictest_name(use.names[0]):
        return [name]
    raise InputError(
        f"the rules on {use.names[0]} depend on its server, which neither the event nor mcp.json names; "
        "update the client"
    )


def _confirm(
    conversation: str, connection: sqlite3.Connection, has_run: Callable[[str, str, bool], bool]
) -> None:
    """`has_run` is given each call that was asked about: its id, its tool, and whether it still counts."""
    query = "SELECT id, call, tool, unmet, rule, is_open FROM asked WHERE conversation = ? ORDER BY id"
    for id, call, tool, unmet, rule, is_open in connection.execute(query, [conversation]).fetchall():
        if has_run(call, tool, is_open):
            log(connection, conversation, tool, "approved", rule, None, unmet)
            connection.execute("DELETE FROM asked WHERE id = ?", [id])


def _may_be(use: ToolUse, id: str, tool: str, is_open: bool) -> bool:
    """Without ids, any call of the tool may be the one that has run."""
    return id == storable(use.id) if id and use.id else is_open and tool in map(storable, use.names)
