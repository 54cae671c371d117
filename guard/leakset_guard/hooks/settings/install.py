"""The settings with the hook and without it."""

import difflib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from leakset_base.documents import jsonc
from leakset_base.documents.reading import value_at
from leakset_base.documents.saving import write_text
from leakset_base.errors import InputError
from leakset_guard.enforcement.state.database import GuardState, NoStateError
from leakset_guard.hooks.settings import json_edits
from leakset_guard.hooks.settings.command import command_for, default_policy, default_state, file_of
from leakset_guard.hooks.settings.entries import HookEntry, entries_of, exact_text, is_blank, settings_in
from leakset_guard.hooks.settings.layouts import HookLayout
from leakset_guard.hooks.starter import starter_policy
from leakset_guard.policy.files import read_policy
from leakset_guard.policy.policy import refuse_if_empty
from leakset_guard.seen.vendor_rules import vendor_rules


class Edit(NamedTuple):
    path: Path
    before: str
    after: str

    @property
    def diff(self) -> list[str]:
        """With no lines around the change, since settings hold tokens."""
        name = str(self.path)
        before, after = self.before.splitlines(), self.after.splitlines()
        return list(difflib.unified_diff(before, after, name, name, n=0, lineterm=""))

    def apply(self) -> None:
        if exact_text(self.path) != self.before:
            raise InputError(f"{self.path}: has changed in the meantime, and is left alone; run this again")
        write_text(self.path, self.after, new_mode=0o600)


class NewState(NamedTuple):
    """The hook does not make one, so that it can tell when it has been lost."""

    path: Path

    @property
    def diff(self) -> list[str]:
        return [f"+++ {self.path} (a new, empty state)"]

    def apply(self) -> None:
        GuardState(self.path, create=True).close()
        with suppress(InputError):  # this only spares a hook the wait, and that one tells of a failure
            vendor_rules()


def installed_file(layout: HookLayout, path: Path, option: str) -> Path | None:
    files = (file_of(each.command, option) for each in entries_of(layout, settings_in(path).data))
    return next((each for each in files if each and each.is_absolute()), None)


def installation(
    layout: HookLayout, path: Path, policy: Path | None, state: Path | None
) -> tuple[list[Edit | NewState], Path, Path]:
    """With the policy and the state. One that is not given stays as it was installed, or is the default."""
    policy = policy or installed_file(layout, path, "--policy") or default_policy()
    state = state or installed_file(layout, path, "--state") or default_state()
    if len({path.resolve(), policy.resolve(), state.resolve()}) < 3:
        raise InputError("the settings, the policy and the state must be three files")
    is_usual = path in layout.files_in(Path.home())
    changes = [_with_hook(layout, path, command_for(layout.name, policy, state, None if is_usual else path))]
    if policy == default_policy() and not policy.exists():
        changes.insert(0, Edit(policy, "", starter_policy()))
    elif not policy.exists():
        raise InputError(
            f"{policy}: there is no such file; 'leakset hook starter' prints a policy to begin with"
        )
    else:
        refuse_if_empty(read_policy(policy))  # with a broken one, the hook would block every call
    return [*_new_state(state), *(each for each in changes if each.after != each.before)], policy, state


def _new_state(path: Path) -> list[NewState]:
    try:
        GuardState(path, create=False).close()
    except NoStateError:
        return [NewState(path)]
    return []


def _with_hook(layout: HookLayout, path: Path, command: str) -> Edit:
    """An entry that is there is changed in place, since Codex trusts each hook by its position."""
    before, settings = exact_text(path), settings_in(path)
    text = "{}\n" if is_blank(before) else before
    for entry in reversed(_spare(layout, entries_of(layout, settings.data))):
        text = _without(text, entry)
    for key, value in {**layout.top, "hooks": {}}.items():
        if key not in jsonc.loads(text):
            text = json_edits.append(text, (), value, key)
    fields = {"type": "command", "command": command, **layout.fields}
    item = {"hooks": [fields]} if layout.has_groups else fields
    for event in layout.events:
        data = jsonc.loads(text)
        if own := [each for each in entries_of(layout, data) if each.event == event]:
            text = text if own[0].fields == fields else json_edits.replace(text, own[0].path, fields)
        elif event not in data["hooks"]:
            text = json_edits.append(text, ("hooks",), [item], event)
        elif isinstance(data["hooks"][event], list):
            text = json_edits.append(text, ("hooks", event), item)
        else:
            raise settings.error(("hooks", event), "should be a list")
    return Edit(path, before, text)


def removal(layout: HookLayout, path: Path) -> list[Edit]:
    text = before = exact_text(path)
    for entry in reversed(entries_of(layout, settings_in(path).data)):
        text = _without(text, entry)
    return [Edit(path, before, text)] if text != before else []


def _spare(layout: HookLayout, entries: list[HookEntry]) -> list[HookEntry]:
    """Those that would leave tools out, or decide a call a second time."""
    kept = {each.event: each for each in reversed(entries) if each.covers_all and each.event in layout.events}
    return [each for each in entries if each not in kept.values()]


def _without(text: str, entry: HookEntry) -> str:
    """With it go the group, the event and `hooks`, as far as they hold nothing else."""
    data, path = jsonc.loads(text), entry.path
    while len(path) > 1:
        is_group = len(path) == 4
        if len(value_at(data, *path[:-1])) > 1 and not is_group:
            break
        path = path[:-1]
    return json_edits.remove(text, path)
