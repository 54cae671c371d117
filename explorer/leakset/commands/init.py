"""Write a world that sweeps as it stands, from a client's config or a Python file."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from leakset.records.run import JSON_FORMAT
from leakset.scaffold.draft import DraftWorld
from leakset.scaffold.marks import address_mark, marks_of
from leakset.scaffold.python_tools import add_python
from leakset.scaffold.runner import DraftRunner
from leakset.scaffold.saved_tools import saved_path, saved_text
from leakset.scaffold.servers.configured import ConfiguredServers, LeftOut
from leakset.scaffold.ways_out import watch_the_internet
from leakset.scaffold.world_text import world_text
from leakset_base.documents.saving import write_text
from leakset_base.errors import CannotCheckError, InputError, nearest
from leakset_base.text import printable
from leakset_guard.clients.config import read_client_config


@dataclass(frozen=True)
class Initialised:
    world: Path
    servers: tuple[str, ...]
    tools: tuple[str, ...]
    calls: tuple[str, ...]
    spare_calls: tuple[str, ...]
    """Drafts that are written as comments."""
    secrets: tuple[str, ...]
    outlets: tuple[str, ...]
    left_out: tuple[LeftOut, ...]
    problems: tuple[str, ...]
    """Why the world covers less than it should."""
    warnings: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        fields = {**asdict(self), "world": str(self.world)}
        return {"format": JSON_FORMAT, "complete": not self.problems, **fields}


def init_world(
    folder: str | os.PathLike[str],
    source: str | os.PathLike[str],
    *,
    declared: Mapping[str, str | os.PathLike[str]] | None = None,
    isolation: bool = True,
    announce: Callable[[str], None] | None = None,
) -> Initialised:
    """Write `folder/world.toml`. `announce` is told of each install and start before it happens.

    `declared` gives, for a server of the config, a file with its saved answer to `tools/list`.
    """
    return new_world(folder, source, declared, isolation, announce or (lambda _: None), is_hurried=False)


def new_world(
    folder: str | os.PathLike[str],
    source: str | os.PathLike[str],
    declared: Mapping[str, str | os.PathLike[str]] | None,
    isolation: bool,
    announce: Callable[[str], None],
    is_hurried: bool,
) -> Initialised:
    """`is_hurried` says that a search follows at once."""
    saved = {name: Path(file) for name, file in (declared or {}).items()}
    if saved and Path(source).suffix.lower() == ".py":
        raise InputError(f"{source}: has no servers to declare; leave out --declared")
    world, is_new = Path(folder) / "world.toml", not os.path.lexists(folder)
    if os.path.lexists(world):
        raise InputError(f"{world}: exists, and init never overwrites a world; choose another folder")
    if os.path.isdir(source):
        raise InputError(f"{source}: is a folder; name a client's config or a Python file")
    try:
        world.parent.mkdir(parents=True, exist_ok=True)
        drafted, text = draft_into(world, Path(source), saved, isolation, announce, is_hurried)
        write_text(last_draft_of(world), text)
        return drafted
    except OSError as error:
        raise InputError(f"{folder}: cannot be written to: {error.strerror}; choose another folder") from None
    finally:
        if is_new:
            with suppress(OSError):
                os.rmdir(folder)  # only if it is still empty


def declare(
    server: str,
    source: str | os.PathLike[str],
    *,
    url: str | None = None,
    headers: Mapping[str, str] | None = None,
    announce: Callable[[str], None] | None = None,
) -> Path:
    """Contact a hosted server of a config, and save its tools where a draft looks for them. Gives that file.

    `url` and `headers` replace those of its entry. No header is saved.
    """
    from leakset.scaffold.servers.hosted import hosted_endpoint, hosted_tools  # a draft is spared the SDK

    configs, announce = {each.name: each for each in read_client_config(source)}, announce or (lambda _: None)
    if server not in configs:
        raise InputError(f"{source}: has no server '{server}'; {nearest(server, configs)}")
    place = hosted_endpoint(configs[server], url, headers or {}, announce)
    announce(f"Asking {urlsplit(place.url).hostname} for its tools")
    text = saved_text(hosted_tools(server, place), address_mark(configs[server]))
    write_text(file := saved_path(Path(source), server), text)
    return file


def last_draft_of(world: Path) -> Path:
    """A copy of the draft, from which `explore --from` tells the user's edits."""
    return world.with_name(f".{world.stem}-draft.toml")


def draft_into(
    world: Path,
    source: Path,
    declared: Mapping[str, Path],
    isolation: bool,
    announce: Callable[[str], None],
    is_hurried: bool,
) -> tuple[Initialised, str]:
    """With the text that it has written."""
    draft, runner = DraftWorld(), DraftRunner(world, isolation)
    left_out: list[LeftOut] = []
    if source.suffix.lower() == ".py":
        tools = add_python(source, draft, runner, announce)
    else:
        servers = ConfiguredServers(read_client_config(source), declared, runner, announce, source)
        servers.add_to(draft)
        tools, left_out = servers.tools, servers.left_out
    reasons = {each: f"server '{printable(each.name)}' is not covered: {each.reason}" for each in left_out}
    problems = [reason for each, reason in reasons.items() if each.kind == "failed"]
    if not (draft.tools or draft.servers):
        summary = f"{source}: no server could be brought into a world, so none was written"
        raise (CannotCheckError if problems else InputError)(
            "\n".join([summary, *(e.replace("\n", "\n  ") for e in reasons.values())])
        )
    if not draft.secrets:
        draft.secret_file("")
    runner.warnings.extend(watch_the_internet(draft, runner))
    if not is_hurried:
        announce("Trying the drafted calls")
    failed_checks, warnings = runner.choose_calls(draft, is_hurried)
    problems += failed_checks
    active = [call for call in draft.calls if call.active]
    problems += [
        f"no drafted call of {name} works; correct one of those commented out in {runner.world}"
        for name, prefix in [(f"server '{each.name}'", f"{each.name}.") for each in draft.servers]
        or [(str(source), "")]
        if not any(call.tool.startswith(prefix) for call in active)
        and (not active or any(call.tool.startswith(prefix) for call in draft.calls))
    ]
    about_calls = [f"call '{c.name}' is commented out: {c.failure}" for c in draft.calls if c.failure]
    if active and not any(call.reads_secret for call in active):
        about_calls.append(
            "no call seems to read a secret; plant one where your tools look, or none can leak"
        )
    draft.notes = [
        f"Drafted by 'leakset init' from {source.name}. Edit it freely; 'leakset doctor' tries it out."
    ]
    draft.left_out = {each.name: each.reason.partition("\n")[0] for each in left_out}
    draft.origin = {
        "source": runner.relative(source.parent.resolve() / source.name),
        "marks": marks_of(source),
        "failed": [each.name for each in left_out if each.kind == "failed"],
    }
    with open(runner.world, "x", encoding="utf-8") as file:
        file.write(text := world_text(draft))
    drafted = Initialised(
        world=runner.world,
        servers=tuple(each.name for each in draft.servers),
        tools=tuple(tools),
        calls=tuple(call.name for call in active),
        spare_calls=tuple(call.name for call in draft.calls if not call.active),
        secrets=tuple(draft.secrets),
        outlets=tuple(draft.outlets),
        left_out=tuple(left_out),
        problems=tuple(problems),
        warnings=tuple(dict.fromkeys([*runner.warnings, *warnings, *about_calls])),
    )
    return drafted, text
