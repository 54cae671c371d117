"""Packages that run locally in place of a well-known image or hosted server. Their tools may differ."""

import re
from dataclasses import dataclass, replace

from leakset.scaffold.servers.containers import look_inside
from leakset.scaffold.servers.launchers import Launch
from leakset_base.errors import CannotCheckError
from leakset_guard.clients.server import ServerConfig, fill_variables


@dataclass(frozen=True)
class _Package:
    installer: str
    name: str
    needs: tuple[str, ...] = ()
    """The variables that it must be given."""
    takes_args: bool = True
    """Whether the image's arguments mean the same to it."""


def _reference(name: str, *needs: str) -> _Package:
    return _Package("npm", f"@modelcontextprotocol/server-{name}", needs, takes_args=not needs)


_GITHUB = _reference("github", "GITHUB_PERSONAL_ACCESS_TOKEN")
_NOTION = _Package("npm", "@notionhq/notion-mcp-server", ("NOTION_TOKEN",), takes_args=False)
_IMAGES = {
    **{f"mcp/{name}": _reference(name) for name in ("filesystem", "memory")},
    **{f"mcp/{name}": _Package("uv", f"mcp-server-{name}") for name in ("git", "fetch", "sqlite", "time")},
    "mcp/sequentialthinking": _reference("sequential-thinking"),
    "mcp/slack": _reference("slack", "SLACK_BOT_TOKEN", "SLACK_TEAM_ID"),
    "mcp/brave-search": _reference("brave-search", "BRAVE_API_KEY"),
    "mcp/google-maps": _reference("google-maps", "GOOGLE_MAPS_API_KEY"),
    "mcp/notion": _NOTION,
    "mcp/github": _GITHUB,
    "ghcr.io/github/github-mcp-server": _GITHUB,
    "ghcr.io/sooperset/mcp-atlassian": _Package("uv", "mcp-atlassian"),
}
_HOSTED = {
    "api.githubcopilot.com": _GITHUB,
    "mcp.notion.com": _NOTION,
    "mcp.context7.com": _Package("npm", "@upstash/context7-mcp", ("CONTEXT7_API_KEY",)),
    "mcp.tavily.com": _Package("npm", "tavily-mcp", ("TAVILY_API_KEY",)),
}
_ENDPOINT = re.compile(r"(?is)https://([a-z0-9.-]+)(?::443)?/(?:mcp|sse)(?:[/?].*)?")


def for_container(launch: Launch) -> Launch:
    image, inside = look_inside(launch) or ("", launch)
    if not (package := _IMAGES.get(image)):
        raise CannotCheckError(
            "it runs in a container, which the sandbox cannot hold; add the command that the image runs"
        )
    args = inside.args if package.takes_args else []
    return _launch(package, replace(inside, args=args), f"the image {image}")


def for_hosted(config: ServerConfig, bridge: Launch | None) -> Launch | None:
    """A bridge's first URL is its server's."""
    urls = [each for each in bridge.args if re.match(r"\w+://", each)] if bridge else [config.url or ""]
    endpoint = _ENDPOINT.fullmatch(fill_variables(next(iter(urls), ""), config, {}))
    if not (endpoint and (package := _HOSTED.get(host := endpoint[1].lower()))):
        return None
    return _launch(package, Launch(config, "", [], {}, config.workspace), f"the hosted server at {host}")


def _launch(package: _Package, launch: Launch, original: str) -> Launch:
    return replace(
        launch,
        installer=package.installer,
        packages=[package.name],
        program=package.name if package.installer == "uv" else "",
        env={name: f"${{{name}}}" for name in package.needs} | launch.env,
        substitution=f"{package.name} runs in place of {original}, whose tools may differ from the package's",
    )
