"""Find the installed hooks, and say of each why it would not hold."""

from pathlib import Path
from typing import NamedTuple

from leakset_guard.hooks.settings.command import file_of
from leakset_guard.hooks.settings.entries import entries_of, exact_text, settings_in
from leakset_guard.hooks.settings.layouts import Layout
from leakset_guard.hooks.settings.obstacles import obstacles
from leakset_guard.hooks.settings.probing import failures


class Verdict(NamedTuple):
    client: str
    settings: Path
    problems: list[str]


def files_with_hook(layout: Layout, given: Path | None) -> list[Path]:
    """The given file, or else the user's and those of the current folder."""
    files = [given] if given else dict.fromkeys([layout.user_file, *layout.files_in(Path.cwd())])
    return [
        each for each in files if "leakset" in exact_text(each) and entries_of(layout, settings_in(each).data)
    ]


def check_hooks(layout: Layout, given: Path | None) -> list[Verdict]:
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
            problems += failures(layout, entry)
        for entry in before_calls:
            key = (entry.event, file_of(entry.command, "--state"))
            # Claude Code and Gemini CLI run a command only once, however often it is listed.
            is_merged = layout.name in ("claude-code", "gemini")
            if key in deciding and not (is_merged and deciding[key][1] == entry.command):
                problems.append(
                    f"{deciding[key][0]} has the hook too, so each call is decided twice; remove one"
                )
            deciding[key] = path, entry.command
        verdicts.append(Verdict(layout.name, path, list(dict.fromkeys(problems))))
    return verdicts
