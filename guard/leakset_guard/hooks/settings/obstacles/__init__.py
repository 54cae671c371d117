"""Why a client would not run a hook that is in its settings, or would not wait for it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from leakset_base.documents.reading import Document
from leakset_base.errors import InputError
from leakset_guard.hooks.events import SECONDS
from leakset_guard.hooks.settings.command import file_of
from leakset_guard.hooks.settings.entries import HookEntry, entries_of, settings_in
from leakset_guard.hooks.settings.layouts import HookLayout
from leakset_guard.hooks.settings.obstacles import claude_code, codex, cursor, gemini
from leakset_guard.policy.files import read_policy

_CLIENTS = {"claude-code": claude_code, "codex": codex, "gemini": gemini, "cursor": cursor}


def obstacles(layout: HookLayout, path: Path) -> list[str]:
    """For a client that is started in the current folder, with the current variables."""
    settings = settings_in(path)
    entries = entries_of(layout, settings.data)
    found = list(_gaps(layout, settings, entries))
    try:
        found += _CLIENTS[layout.name].obstacles(layout, settings, entries)
    except InputError as error:
        found.append(f"a file that may turn the hook off is unreadable: {error}")
    return found


def _reads_results(entries: list[HookEntry]) -> bool:
    """A policy that cannot be read is another problem."""
    policies = {file_of(each.command, "--policy") for each in entries}
    with suppress(InputError):
        return any(read_policy(each).matcher.sees_credentials for each in policies if each)
    return False


def _gaps(layout: HookLayout, settings: Document, entries: list[HookEntry]) -> Iterator[str]:
    again = f"run 'leakset hook install {layout.name}' again"
    unneeded = () if _reads_results(entries) else layout.result_events
    for event in [each for each in layout.events if each not in unneeded]:
        own = [each for each in entries if each.event == event]
        if not own:
            yield f"{settings.source}: has no hook for {event}; {again}"
        elif not any(each.covers_all for each in own):
            yield f"{settings.place(*own[0].path)}: its 'matcher' or 'if' leaves tools out; {again}"
    least = SECONDS * (1000 if layout.name == "gemini" else 1)
    for entry in entries:
        place, timeout = settings.place(*entry.path), entry.fields.get("timeout", least + 1)
        if not isinstance(timeout, int | float) or timeout <= least:
            yield f"{place}: {layout.title} may give up before the hook has answered; set 'timeout' above {least}"
        if entry.fields.get("async") or entry.fields.get("asyncRewake"):
            yield f"{place}: runs in the background, where it cannot block; {again}"
        if entry.fields.get("type", None if layout.has_groups else "command") != "command":
            yield f"{place}: its 'type' is not \"command\"; {again}"
