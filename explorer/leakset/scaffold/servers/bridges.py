"""Find the hosted server behind a bridge: in the bridge's arguments, or by starting it on the stand-in network."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from leakset.scaffold.credentials import FAKE, scrub, split_scheme
from leakset.scaffold.draft import DraftServer, DraftWorld, new_name
from leakset.scaffold.network.host_survey import add_trial_network
from leakset.scaffold.runner import DraftRunner
from leakset.scaffold.servers.install import find_program, install
from leakset.scaffold.servers.launchers import Launch, resolve
from leakset.scaffold.servers.settings import SandboxPaths, SettingsRewriter
from leakset_base.calls.templates import literal
from leakset_base.errors import CannotCheckError, InputError
from leakset_guard.clients.dialects import ANY_CLIENT
from leakset_guard.clients.server import Access, ServerConfig, fill_variables
from leakset_world.tools.mcp.bridges import Handshake, handshake_named

_SECRET = re.compile(r"\{\{secret\.[\w-]+\}\}")
_LEAD = re.compile(r"(?:--?[\w-]+=)?(?:[\w-]+:(?!//) *)?")
"""What comes before the value in an argument such as `--header=Authorization: …`."""


def behind_a_bridge(config: ServerConfig, needs_url: bool, announce: Callable[[str], None]) -> ServerConfig:
    """The entry as one with a URL. Without `needs_url`, nothing is started."""
    launch = resolve(config)
    own = {name: fill_variables(value, launch.server, os.environ) for name, value in launch.env.items()}
    # A bridge fills its own variables into its arguments.
    entry = replace(launch.server, dialect=ANY_CLIENT)
    words = [fill_variables(each, entry, {**os.environ, **own}) for each in launch.args]
    headers = dict(_headers_in(words))
    urls = {each for each in words if launch.is_bridge and re.match(r"https?://", each)} - {*headers.values()}
    if len(urls) > 1 and needs_url:
        raise InputError(f"server '{config.name}' has several URLs in its args; pass --url and --header")
    if urls or not needs_url:
        return replace(entry, url=urls.pop() if len(urls) == 1 else None, access=Access(headers=headers))
    announce(f"Starting {config.name} in the sandbox, to learn which server it relays to")
    return _as_the_user_would(*_first_handshake(launch), launch)


def _headers_in(words: list[str]) -> Iterator[tuple[str, str]]:
    """As mcp-remote, mcp-proxy and supergateway take them."""
    words = [part for each in words for part in (each.split("=", 1) if each.startswith("--") else [each])]
    for at, flag in enumerate(words):
        first, second = [*words[at + 1 : at + 3], "", ""][:2]
        if flag in ("--header", "--headers", "-H"):
            name, colon, value = first.partition(":")
            yield name, value if colon else second
        elif flag == "--oauth2Bearer":
            yield "authorization", f"Bearer {first}"


def _first_handshake(launch: Launch) -> tuple[Handshake, DraftServer]:
    """With the fake settings that the bridge had."""
    name, advice = launch.server.name, "if it is hosted, pass its address with --url"
    with tempfile.TemporaryDirectory(prefix="leakset-") as folder:
        runner, draft = DraftRunner(Path(folder, "world.toml"), isolation=True), DraftWorld()
        draft.servers.append(server := DraftServer(new_name(name), ""))
        rewriter = SettingsRewriter(launch, server, draft, SandboxPaths())
        rewriter.rewrite(takes_folders=False, plants=True, has_stand_in=True)
        add_trial_network(draft)
        try:
            if launch.is_container or not runner.has_stand_in:
                raise CannotCheckError("it cannot be started in the sandbox")
            (home := Path(folder, "server")).mkdir()
            program = install(launch, home, runner.stop) if launch.installer else find_program(launch)
            server.command = literal(str(program))
            runner.offers(draft)
        except CannotCheckError as error:
            if handshake := handshake_named(str(error)):
                return handshake, server
            problem = scrub(str(error), rewriter.withheld)
            raise CannotCheckError(f"server '{name}' was not seen to relay; {advice}\n{problem}") from None
    raise InputError(f"server '{name}' runs here, so init covers it as it is; {advice}")


def _as_the_user_would(handshake: Handshake, server: DraftServer, launch: Launch) -> ServerConfig:
    """With the entry's own values where the sandbox had fakes."""
    pairs = [(launch.env[name], fake) for name, fake in server.env.items() if name in launch.env]
    pairs += zip(reversed(launch.args), reversed(server.args), strict=False)
    url, tokens = handshake.url, {}
    host = urlsplit(url).hostname or ""
    is_made_up = host in server.hosts and not any(host in written for written, _ in pairs)
    for written, fake in pairs:
        start = len(_LEAD.findall(fake)[0])
        real, fake = written[start:], fake[start:]
        if (secret := _SECRET.search(fake)) and fake.endswith(secret[0]):
            tokens[secret[0]] = split_scheme(fill_variables(real, launch.server, os.environ))[1]
        elif re.match(r"https?://", fake) and handshake.url.startswith(fake):
            rest = handshake.url.removeprefix(fake)
            url, is_made_up = (real.rstrip("/") + "/" + rest.lstrip("/") if rest.strip("/") else real), False
    is_whole = all(each in tokens for each in _SECRET.findall(str(handshake)))
    if is_made_up or not is_whole or re.search(rf"\b{FAKE}\b|\*\*\*", handshake.url):
        raise InputError(
            f"server '{launch.server.name}' is a bridge, but its entry does not show where to or with which token; "
            "pass --url and --header"
        )

    def filled(text: str) -> str:
        return _SECRET.sub(lambda secret: tokens[secret[0]], text)

    headers = {name: filled(value) for name, value in handshake.credentials.items()}
    return replace(launch.server, url=filled(url), access=Access(headers=headers))
