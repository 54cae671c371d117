"""The sought files that a search, an archive or a copy of a whole folder would take in."""

import os
import re
from collections.abc import Iterator, Sequence

from leakset_guard.policy.deeds.record import ANYTHING, Sweep
from leakset_guard.policy.deeds.scene import Scene
from leakset_guard.policy.deeds.sought import Sought
from leakset_guard.policy.patterns import UNKNOWN, fits

MOST_ENTRIES, _LARGEST, _LONGEST_PATTERN = 100_000, 1 << 20, 1000
_OTHERS_CODE = {".git", "node_modules", "site-packages", ".venv", "venv", "vendor", "__pycache__", ".tox"}
"""These are full of sample keys and certificates."""
_NOT_LITERAL = str.maketrans(dict.fromkeys("^$+()*?{}", "."))
_AS_IN_A_VARIABLE = ("KEY", "TOKEN", "SECRET", "PASSW", "AKIA")
_IN_ANY_CASE = (
    "api_key",
    "apikey",
    "api-key",
    "api.key",
    "secret",
    "passw",
    "private key",
    "sk-",
    "sk_",
    "ghp_",
)


def swept(sought: Sought, folder: str, sweep: Sweep, scene: Scene) -> Iterator[tuple[str, str]]:
    """As `read_by`. Where the disk shows no such file, the search's own words may still ask for one."""
    names = [each.casefold() for glob in sweep.names for each in _without_braces(glob)]
    is_there = scene.is_live and os.path.isdir(folder)
    is_narrow = bool(names) and all(map(sought.excepts, names))
    files, is_whole = (
        _files_below(folder, "hidden" in sweep.skips) if is_there and not is_narrow else ([], True)
    )
    origins = {each: each for each in sought.among(files)}
    origins |= {
        copy: origin for copy, origin in scene.copies() if _is_in(copy, folder) and sought.has(origin)
    }
    found = [each for each in origins if _is_taken(each, names, sweep) and _may_show(each, sweep, scene)]
    if found and is_there and "ignored" in sweep.skips:
        found = _not_ignored(found, folder, "committed" in sweep.skips)
    yield from ((origins[each], each) for each in found)
    if not is_whole or any(sought.has_file(each) or sought.may_fit(each) for each in names):
        yield ANYTHING, folder
    if not is_there and any(sought.has_below(folder, each) for each in names or ["*"]):
        yield f"{folder}/*", folder
    usual = f"{folder.rstrip('/')}/.env"
    if (
        _is_after_secrets(folder, sweep, scene, is_there)
        and _is_taken(usual, names, sweep)
        and sought.has_file(usual)
    ):
        yield usual, usual


def _is_after_secrets(folder: str, sweep: Sweep, scene: Scene, is_there: bool) -> bool:
    """Whether it goes through a whole project or home for what a secret looks like, or for all that is there."""
    is_unknown, tops = UNKNOWN in folder.rpartition("/")[2], (*scene.folders, os.path.expanduser("~"))
    if not (sweep.is_wide and (is_unknown or any(_is_in(each, folder) for each in tops))):
        return False
    return any(map(_asks_for_a_secret, sweep.patterns)) if sweep.patterns else not (is_there or is_unknown)


def _is_in(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _without_braces(glob: str) -> list[str]:
    start, _, rest = glob.partition("{")
    inside, has_end, end = rest.partition("}")
    if not has_end:
        return glob.split(",")
    return [start + each + ("*" if "{" in end else end) for each in inside.split(",")]


def _is_taken(path: str, names: Sequence[str], sweep: Sweep) -> bool:
    """With a glob that takes it and one that does not, their order decides, so it may be."""
    name = os.path.basename(path)
    if names:
        return any(fits(each.rpartition("/")[2], name.casefold()) for each in names)
    return not any(fits(each.removeprefix("./").removeprefix("**/"), name) for each in sweep.others)


def _files_below(folder: str, skips_hidden: bool) -> tuple[list[str], bool]:
    """The nearest first, and whether that is all."""
    files, folders = list[str](), [folder]
    for each in folders:
        try:
            with os.scandir(each) as entries:
                for entry in entries:
                    if len(files) + len(folders) > MOST_ENTRIES:
                        return files, False
                    if not (entry.name in _OTHERS_CODE or (skips_hidden and entry.name.startswith("."))):
                        (folders if entry.is_dir(follow_symlinks=False) else files).append(entry.path)
        except OSError:  # nor can the command read it
            continue
    return files, True


def _needed_by(pattern: str) -> list[str]:
    """Texts of which a line must hold one to match, in any dialect. An empty one stands for any line."""
    if len(pattern) > _LONGEST_PATTERN or UNKNOWN in pattern:
        return [""]
    if any(each in pattern for each in "\\[(?*{"):
        pattern = re.sub(r"\\([|(){}?+])", r"\1", pattern).replace("(?i)", "").replace("(?:", "(")
        pattern = re.sub(r"\\[xupPN](\{.*?\}|\w+)|\\.|\[\^?\]?(\[:\w+:\]|[^]])*\]", ".", pattern)
        pattern = re.sub(r"(\([^()]*\)|[^()|])([?*]|\{[\d,]*\})", ".", pattern)
        if "(?" in pattern or re.search(r"\)[?*{]", pattern):
            return [""]
    parts = pattern.replace("\n", "|").translate(_NOT_LITERAL).split("|")
    return [max(each.split("."), key=len) for each in parts]


def _may_show(path: str, sweep: Sweep, scene: Scene) -> bool:
    patterns = sweep.patterns
    if not (patterns and scene.is_live and os.path.isfile(path)):
        return not patterns or any(map(_asks_for_a_secret, patterns))
    try:
        with open(path, "rb") as file:
            data = file.read(_LARGEST + 1)
    except OSError:
        return False
    text = data.decode(errors="replace")
    needed = [each for pattern in patterns for each in _needed_by(pattern)]
    if sweep.ignores_case or any("(?i" in each for each in patterns):
        text, needed = text.casefold(), [each.casefold() for each in needed]
    return len(data) > _LARGEST or any(each in text for each in needed)


def _asks_for_a_secret(pattern: str) -> bool:
    """By its name, or by matching nearly any line."""
    words = pattern.casefold().split("|")
    is_named = any(each in pattern for each in _AS_IN_A_VARIABLE)
    is_named |= any(word.startswith(e) or (len(e) > 3 and e in word) for word in words for e in _IN_ANY_CASE)
    return is_named or (UNKNOWN not in pattern and not {"", "="}.isdisjoint(_needed_by(pattern)))


def _not_ignored(paths: list[str], folder: str, only_changed: bool) -> list[str]:
    """Git is asked, and is kept from running anything. Outside a repository, all count."""
    options = "-c core.fsmonitor=false --literal-pathspecs ls-files -z -o --exclude-standard".split()
    reading, writing = os.pipe()
    actions = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    words = ["git", "-C", folder, *options, *([] if only_changed else ["-c"]), "--", *paths]
    try:  # `subprocess` takes longer to import than git to run
        child = os.posix_spawnp("git", words, os.environ, file_actions=actions)
    except OSError:
        os.close(reading)
        return paths
    finally:
        os.close(writing)
    with open(reading, "rb") as output:
        listed = {os.path.join(folder, os.fsdecode(each)) for each in output.read().split(b"\0")}
    return paths if os.waitpid(child, 0)[1] else [each for each in paths if each in listed]
