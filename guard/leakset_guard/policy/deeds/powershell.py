"""PowerShell, whose plain commands read like those of any shell. All else in it is code."""

import re

from leakset_guard.policy.deeds.commands.reader import read_line
from leakset_guard.policy.deeds.record import TOOL, VARIABLE, Deeds, Read, Send
from leakset_guard.policy.deeds.scene import Scene

_AS_IN_A_SHELL = (
    (r"\r\n?", "\n"),
    (r"[\u2018-\u201b]", "'"),
    (r"[\u201c-\u201e]", '"'),
    (r"\\", "/"),
    (r"\$env:(\w+)\s*=\s*", r"export \1="),
    (r"\$(?:env:)?(?:userprofile|home)\b", "~"),
    (r"\$_\b[\w.]*", "true"),
    (r"(^|[;|\n] ?)type\b", r"\1cat"),
    (r"(^|[;|\n] ?)(?:(?:set|push)-location|sl|chdir)\b(?: -path)?", r"\1cd"),
    (r"(^|[;|\n] ?)(?:rm|del|ri)\b", r"\1remove-item"),
    (r"(\| ?)(?:select|where|\?|%)(?= )", r"\1select-object"),
    (r"(^|[;|\n] ?)(?:ls|dir)\b", r"\1gci"),
)
_KEYWORDS = r"(?im)(^|;) *(?:if|elseif|else|foreach|for|while|do|until|switch|function|try|catch|finally)\b"
_PARTS = r"""(?s)(@'\n.*?(?:\n'@|\Z))|('[^']*'|"[^"`]*"|#[^\n]*)|[(){}\[\]`]"""
"""A here-string, a text that holds no code, or a mark of code."""


def read_powershell(line: str, folders: list[str], scene: Scene, deeds: Deeds) -> None:
    for pattern, instead in _AS_IN_A_SHELL:
        line = re.sub(pattern, instead, line, flags=re.IGNORECASE)
    shown = re.findall(r"""(?i)(?:\benv:/?|GetEnvironmentVariables?\(['"]?)([\w*]*)""", line)
    deeds.reads += [Read(VARIABLE + (each or "*")) for each in shown]
    marks: list[str] = []

    def plain(part: re.Match[str]) -> str:
        if part[1]:
            return "'" + part[1][2:-2].replace("'", " ") + "'"
        if not (part[2] and part[2].startswith(("'", '"'))) or (part[2][0] == '"' and "$(" in part[2]):
            marks.extend(set(part[0]) & set("(){}[]`"))
        return part[2] or "\n"

    commands = re.sub(_PARTS, plain, line)
    if marks or re.search(r"""(?:[\s'"]|-\w+:)//""", line):  # a share is a host
        deeds.sends.append(Send(f"{TOOL}PowerShell", why="runs code, which may send anywhere"))
        commands = re.sub(_KEYWORDS, r"\1", commands)
    commands = re.sub(r"(?m)(^|;)[ |&;]+|\| ?$", r"\1", commands)
    read_line(commands, folders, scene, deeds)
