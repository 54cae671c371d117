"""Say of each installed hook why it would not hold, by its settings and by running it on made-up events."""

import json
import shlex
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from leakset_base.errors import InputError, LeaksetError
from leakset_guard.enforcement.state.approvals import Approvals
from leakset_guard.hooks.events import SECONDS
from leakset_guard.hooks.settings.command import client_variables, file_of, program_in, with_options
from leakset_guard.hooks.settings.entries import HookEntry, entries_of, exact_text, settings_in
from leakset_guard.hooks.settings.layouts import HookLayout
from leakset_guard.hooks.settings.obstacles import obstacles
from leakset_guard.hooks.settings.obstacles.claude_code import shell_prefix
from leakset_guard.policy.dead_rules import misspellings
from leakset_guard.policy.files import read_policy

_READ, _FETCH = "leakset_check_read", "leakset_check_fetch"
_POLICY = f'[[rules]]\ntools = ["*{_READ}", "*{_FETCH}"]\naction = "deny"\n'


class HookCheck(NamedTuple):
    client: str
    settings: Path
    problems: list[str]


def files_with_hook(layout: HookLayout, given: Path | None) -> list[Path]:
    """The given file, or else the user's and those of the current folder."""
    files = [given] if given else dict.fromkeys([layout.user_file, *layout.files_in(Path.cwd())])
    return [
        each for each in files if "leakset" in exact_text(each) and entries_of(layout, settings_in(each).data)
    ]


def check_hooks(layout: HookLayout, given: Path | None) -> list[HookCheck]:
    verdicts = []
    deciding: dict[tuple[str, Path | None], tuple[Path, str]] = {}
    for path in files_with_hook(layout, given):
        problems = obstacles(layout, path)
        entries = entries_of(layout, settings_in(path).data)
        before_calls = [each for each in entries if each.event in layout.before_events]
        others = {
            each.command: each for each in entries if each.command not in [e.command for e in before_calls]
        }
        for entry in [*before_calls, *others.values()]:
            problems += _failures(layout, entry)
        for entry in before_calls:
            key = (entry.event, file_of(entry.command, "--state"))
            # Claude Code and Gemini CLI run a command only once, however often it is listed.
            is_merged = layout.name in ("claude-code", "gemini")
            if key in deciding and not (is_merged and deciding[key][1] == entry.command):
                problems.append(
                    f"{deciding[key][0]} has the hook too, so each call is decided twice; remove one"
                )
            deciding[key] = path, entry.command
        verdicts.append(HookCheck(layout.name, path, list(dict.fromkeys(problems))))
    return verdicts


def _failures(layout: HookLayout, entry: HookEntry) -> Iterator[str]:
    policy, state = file_of(entry.command, "--policy"), file_of(entry.command, "--state")
    if not (policy and state):
        yield "the command needs --policy FILE and --state FILE"
        return
    for path in [each for each in (policy, state) if not each.is_absolute()]:
        yield f"'{path}' is another file in each folder that the agent enters; write it from /"
        return
    try:
        yield from _on_own_files(layout, entry, policy, state)
        if entry.event in layout.before_events:
            yield from _on_trial_files(layout, entry)
        if layout.name == "claude-code":
            yield from _through_prefix(*shell_prefix(layout))
    except LeaksetError as error:
        yield str(error)


def _on_own_files(layout: HookLayout, entry: HookEntry, policy: Path, state: Path) -> Iterator[str]:
    """In a chat of its own, which is then forgotten."""
    read = read_policy(policy)
    if read.unlisted_pairs != "deny" and all(rule.action == "allow" for rule in read.rules):
        yield f"{policy}: has no rule that refuses a call"
    yield from misspellings(read, layout.name)
    chat = f"leakset-check-{uuid.uuid4()}"
    try:
        refusal = _refusal(layout, entry.command, _event(entry.event, chat, _READ))
    finally:
        _forget(state, chat)
    if refusal and "under the rule" not in refusal and "by the rule" not in refusal:
        raise InputError(f"it blocks everything: {refusal}")


def _forget(state: Path, chat: str) -> None:
    if state.is_file():
        with Approvals(state) as approvals:
            if chat in [each.name for each in approvals.conversations()]:
                approvals.forget(chat)


def _on_trial_files(layout: HookLayout, entry: HookEntry) -> Iterator[str]:
    """The user's policy need not refuse any call that is known here, so the command is given another."""
    with tempfile.TemporaryDirectory() as folder:
        policy = Path(folder, "policy.toml")
        policy.write_text(_POLICY)
        command = with_options(entry.command, policy=policy, state=Path(folder, "state.db"))
        calls = [("first", _READ), ("first", _FETCH), ("second", _FETCH)]
        read, fetch, elsewhere = (_refusal(layout, command, _event(entry.event, *each)) for each in calls)
        if read or elsewhere:
            yield f"it refused a call that no rule names: {read or elsewhere}"
        if _FETCH not in (fetch or ""):
            yield "it let a call through that a rule denies"
        if not _refusal(layout, command, "{"):
            yield "it let an event through that cannot be read"
        program = program_in(command, layout.name)
        if program and entry.fields.get("onFailure") != "block" and not entry.fields.get("failClosed"):
            gone = f"{command[: program.start()]}/dev/null/leakset{command[program.end() :]}"
            if _shell(gone, _event(entry.event, *calls[0])).returncode != 2:
                yield "it would let every call through if leakset were moved or removed"


def _through_prefix(prefix: str, place: str) -> Iterator[str]:
    """Claude Code takes what follows the last " -" of a prefix for its options."""
    if prefix:
        program, dash, options = prefix.rpartition(" -") if " -" in prefix else (prefix, "", "")
        done = _shell(f"{shlex.quote(program)}{dash}{options} 'cat; exit 2'", "an event")
        if (done.returncode, done.stdout) != (2, b"an event"):
            yield f"{place}: wraps the hook in a program that loses its input, its answer or its status"


def _event(kind: str, chat: str, tool: str) -> str:
    """With the keys of every client, since each reads only its own."""
    event = {"hook_event_name": kind, "session_id": chat, "conversation_id": chat, "prompt": "check"}
    return json.dumps({**event, "tool_name": tool, "tool_input": {}, "mcp_server_name": "check"})


def _refusal(layout: HookLayout, command: str, event: str) -> str | None:
    """The reason, if the client would stop at the command's answer."""
    done = _shell(command, event)
    said = " ".join(done.stderr.decode(errors="replace").split())
    if done.returncode == 2 and said:
        return said
    if done.returncode:
        raise InputError(f"the command fails with status {done.returncode}: {said}")
    try:
        answer: Any = json.loads(done.stdout)
        if layout.name == "cursor":
            is_denied = answer.get("permission") == "deny" or answer.get("continue") is False
            return str(answer["user_message"]) if is_denied else None
        if layout.name == "gemini":
            return str(answer["reason"]) if answer["decision"] == "deny" else None
        answer = answer["hookSpecificOutput"]
        return str(answer["permissionDecisionReason"]) if answer["permissionDecision"] == "deny" else None
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _shell(command: str, stdin: str) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["/bin/sh", "-c", command],
            input=stdin.encode(),
            capture_output=True,
            env=client_variables(),
            timeout=2 * SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"the command gave no answer in {2 * SECONDS} s") from None
