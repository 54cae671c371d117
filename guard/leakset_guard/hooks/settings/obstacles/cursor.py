"""What keeps Cursor from running the hook."""

from collections.abc import Iterator
from pathlib import Path

from leakset_base.documents.reading import Document
from leakset_guard.hooks.settings.entries import HookEntry
from leakset_guard.hooks.settings.layouts import HookLayout
from leakset_guard.hooks.settings.obstacles.rejections import rejections


def obstacles(layout: HookLayout, settings: Document, entries: list[HookEntry]) -> Iterator[str]:
    yield from rejections(layout, settings)
    path = Path(settings.source)
    if settings.data.get("version") != 1:
        yield f'{settings.place("version")}: Cursor needs "version": 1'
    if path != layout.user_file and (path.is_symlink() or path.parent.is_symlink()):
        yield f"{path}: Cursor does not follow a link to a project's hooks; make it a file"
    for entry in [each for each in entries if each.event in ("beforeShellExecution", "beforeReadFile")]:
        if any(each.event == "preToolUse" for each in entries):
            yield f"{settings.place(*entry.path)}: decides a second time what preToolUse has decided; remove it"
    for entry in [each for each in entries if each.fields.get("failClosed") is not True]:
        yield f'{settings.place(*entry.path)}: without "failClosed": true, Cursor goes on when the hook fails'
