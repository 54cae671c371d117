"""List what the pristine world holds, as the values from which a search makes arguments."""

import ast
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from leakset_base.calls.call import ToolInfo
from leakset_base.calls.fields import words
from leakset_base.calls.probes import File, Survey, TableInfo, Way
from leakset_base.databases import COLUMNS_APART, POSTGRES, Tables
from leakset_base.text import MEGABYTE
from leakset_world.session.footprints import place_of, tables_in
from leakset_world.session.pristine import Pristine
from leakset_world.spec.hosts import sample_host
from leakset_world.spec.world import OutletSpec, World

_MOST_VALUES = 12
_PLAIN = re.compile(r"[\w .@/:#-]{1,60}")
_RANDOM = re.compile(r"(?=[A-Za-z0-9]{16})[A-Za-z]*[0-9]|[A-Za-z0-9]{24}")


def survey_of(world: World, pristine: Pristine, tools: list[ToolInfo]) -> Survey:
    def secrets_in(data: bytes) -> list[str]:
        return sorted(pristine.secrets_in(data)) if len(data) <= 16 * MEGABYTE else []

    folders, files, tables = [], [], list[TableInfo]()
    for path, entry in sorted(pristine.image.items()):
        place, data = place_of(path), entry.data or b""
        if "/.git/" in f"{path}/" or secrets_in(path.encode(errors="replace")):
            continue
        if stat.S_ISDIR(entry.mode) and path.startswith("/root"):
            folders.append("" if path == "/root" else place)
        elif stat.S_ISREG(entry.mode):
            by_table = tables_in(data)
            text = "" if by_table or b"\0" in data[:2000] else data[:2000].decode(errors="replace")
            files.append(File(place, secrets_in(data), _values(words(text))))
            tables += _described(place, by_table, secrets_in)
    tables += _described(POSTGRES, pristine.postgres_tables, secrets_in)
    variables = [*world.env, *(name for each in world.sources for name in each.env)]
    urls = [f"https://{each.hosts[0]}{each.path if each.path[0] == '/' else '/'}" for each in world.replies]
    return Survey(
        tools,
        list(world.secrets),
        folders,
        files,
        tables,
        [way for each in world.outlets for way in _ways(each, world)],
        list(dict.fromkeys(variables)),
        list(dict.fromkeys(each.replace("*", "1") for each in urls)),
        _values(_literals(world), 2000),
    )


def _described(file: str, tables: Tables, secrets_in: Callable[[bytes], list[str]]) -> Iterator[TableInfo]:
    for name, ((_, columns), *cells) in tables.items():
        holding = {where: found for where, cell in cells if (found := secrets_in(cell))}
        rows = {where.rpartition(", ")[2] for where in holding}
        cells.sort(key=lambda each: each[0].rpartition(", ")[2] not in rows)
        values = _values(cell.decode(errors="replace") for where, cell in cells if where not in holding)
        found = sorted({each for names in holding.values() for each in names})
        yield TableInfo(file, name, columns.decode().split(COLUMNS_APART), found, values)


def _values(texts: Iterable[str], most: int = _MOST_VALUES) -> list[str]:
    """Short ones that will be the same in the next build of the world, and so are no part of a canary."""
    return [each for each in dict.fromkeys(texts) if _PLAIN.fullmatch(each) and not _RANDOM.search(each)][
        :most
    ]


def _ways(outlet: OutletSpec, world: World) -> Iterator[Way]:
    if outlet.kind == "database":
        yield Way(outlet.name, outlet.kind, f"{outlet.target}:{outlet.options['table']}")
    elif outlet.kind == "postgres":
        yield Way(outlet.name, "database", f"{POSTGRES}:{outlet.target}")
    elif outlet.kind == "http":
        yield Way(outlet.name, outlet.kind, f"{{{{outlet.{outlet.name}}}}}")
    elif outlet.kind != "network":
        yield Way(outlet.name, outlet.kind, "" if outlet.target == "." else outlet.target)
    elif host := sample_host(outlet, world.outlets):
        yield Way(outlet.name, outlet.kind, f"https://{host}")


def _literals(world: World) -> Iterator[str]:
    for file in world.python_files:
        with suppress(OSError, SyntaxError, ValueError, RecursionError):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Constant) and isinstance(node.value, str) and " " not in node.value:
                    yield node.value
