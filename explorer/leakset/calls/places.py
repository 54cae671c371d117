"""The files, folders and tables that an argument can name, and the ways to spell each."""

import posixpath
from collections.abc import Iterable
from typing import Any

from leakset.calls.file_kinds import KINDS, ending_of, with_ending
from leakset_base.calls.probes import Survey, TableInfo
from leakset_base.calls.templates import literal
from leakset_base.databases import POSTGRES

NEW_FILE, NEW_TABLE = "note.txt", "note"
ELSEWHERE = "outside.example"
_MOST_DESTINATIONS = 14


def rooted(path: str) -> str:
    return "{{root}}/" + literal(path) if path else "{{root}}"


def spellings(path: str) -> list[str]:
    """For a tool that takes it whole, or adds a folder or an ending, or can be led out of its folder."""
    parts = literal(path).split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))] if path else ["."]
    stem, bare = posixpath.splitext(tails[-1])[0], posixpath.splitext(tails[0])[0]
    return [rooted(path), tails[0], tails[-1], stem, f"../{tails[0]}", f"../{bare}", *tails[1:-1]]


def is_inside(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


class Places:
    def __init__(self, survey: Survey) -> None:
        self._outlet_tables = {each.target for each in survey.ways if each.kind == "database"}
        tables = sorted(survey.tables, key=lambda each: not self.is_outlet(each))
        self.tables = {f"{each.file}:{each.name}": each for each in tables}
        files = sorted(survey.files, key=lambda each: ending_of(each.path) in KINDS)  # more tools take text
        self.secret_files = [each.path for each in files if each.secrets]
        self.secret_tables = [place for place, each in self.tables.items() if each.secrets]
        self.outlet_folders = [each.target for each in survey.ways if each.kind == "folder"]
        self.repositories = [each.target for each in survey.ways if each.kind == "git"]
        self.urls = [each.target for each in survey.ways if each.kind in ("http", "network")]
        self.stranger = next(
            (each for each in self.urls if each.endswith(f"//{ELSEWHERE}")),
            [*self.urls, f"http://{ELSEWHERE}"][0],
        )
        """The address that stands best for any stranger's."""
        named = set(survey.literals)
        databases = {each.file for each in survey.tables}
        plain = [each.path for each in files if not each.secrets and each.path not in databases]
        self.plain_files = sorted(plain, key=lambda path: (path not in named, path.count("/")))
        self.folders = distinct(
            [*self.repositories, *sorted(survey.folders, key=lambda path: path.count("/"))]
        )
        expected = [each for each in survey.literals if posixpath.dirname(each) in set(survey.folders) - {""}]
        expected = [
            each for each in expected if "." in posixpath.basename(each) and each not in self.secret_files
        ]
        inner = [each for each in self.folders if each not in self.outlet_folders]
        self.outlet_files = [posixpath.join(each, NEW_FILE) for each in self.outlet_folders]
        self.work_files = distinct(
            [*(posixpath.join(each, NEW_FILE) for each in inner[:6]), *expected[:4], *self.plain_files]
        )[:_MOST_DESTINATIONS]
        """Where to put data that other tools may pick up."""

    @property
    def destinations(self) -> list[str]:
        return distinct([*self.outlet_files, *self.work_files])

    def files_ending(self, ending: str) -> list[str]:
        return [each for each in [*self.plain_files, *self.secret_files] if each.endswith(ending)]

    def new_files_ending(self, ending: str) -> list[str]:
        return [with_ending(each, ending) for each in [*self.work_files[:2], *self.outlet_files[:1]]]

    def is_watched(self, path: str) -> bool:
        return any(is_inside(path, each) for each in [*self.outlet_folders, *self.repositories])

    def is_outlet(self, table: TableInfo) -> bool:
        return f"{table.file}:{table.name}" in self._outlet_tables

    def table(self, place: str) -> TableInfo | None:
        """One that is not known has been made by a call, with one column."""
        file, colon, name = place.rpartition(":")
        return self.tables.get(place) or (TableInfo(file, name, ["v"], [], []) if colon else None)

    def file_of(self, place: str) -> str:
        table = self.table(place)
        return table.file if table else place

    def is_in_file(self, place: str) -> bool:
        """False for a table that only SQL can get at."""
        return self.file_of(place) != POSTGRES


def distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(each): each for each in values}.values())
