"""A server of a client's config, and how the client fills in its variables to start it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from leakset_base.documents.reading import read_text
from leakset_base.errors import InputError
from leakset_guard.clients.dialects import ANY_CLIENT, PLUGIN_ROOT, Dialect

VARIABLE = re.compile(
    r"\$\{(?P<env>env:)?(?P<name>[^{}]+?)(?::-(?P<default>(?:[^{}]|\{[^{}]*\})*))?\}"
    r"|\$(?P<bare>[A-Za-z_]\w*)|%(?P<windows>[A-Z_]{3}\w*)%"
)
_PLUGIN_FOLDERS = (PLUGIN_ROOT, "extensionPath")
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(?P<name>[\w.-]+)[ \t]*=[ \t]*
        (?:"(?P<double>(?:\\.|[^"\\])*)" | '(?P<single>[^']*)' | (?P<plain>[^\n]*))""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Access:
    """What an entry with a `url` says about reaching it."""

    transport: str = ""
    """As the entry names it, in lower case and without dashes. Often it names none."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    literal_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Codex fills no variables into its `http_headers`."""
    header_variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The variable that holds each header's value. Without one, the header is left out."""
    token_variable: str | None = field(default=None, repr=False)
    logins: tuple[str, ...] = ()
    """Settings with which the client gets credentials by itself."""
    fault: str = ""
    """Why these could not be read, which matters only to whoever contacts the server."""


@dataclass(frozen=True)
class ServerConfig:
    """A server as its client knows it. Variables are as written; `expand` fills them."""

    name: str
    """Unique in the config: where projects share a name, the later ones gain their folder's name."""
    place: str
    workspace: Path
    """What `${workspaceFolder}` means, and where relative paths start unless `cwd` is set."""
    command: str = field(default="", repr=False)
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    env_file: str | None = None
    env_vars: tuple[str, ...] = ()
    """Variables that are passed on from the client's own environment."""
    unset: frozenset[str] = frozenset()
    """Variables that the server is not to inherit: those that `env` sets to null."""
    inputs: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The default of each `${input:ID}` that has one."""
    dialect: Dialect = ANY_CLIENT
    plugin: Path | None = None
    """The folder of the plugin or extension that brings it, if it is known to come with one."""
    is_sandboxed: bool = False
    approval_modes: Mapping[str | None, str] = field(default_factory=dict)
    """Codex's, for each tool that has its own. None stands for the others."""
    cwd: str | None = None
    url: str | None = field(default=None, repr=False)
    access: Access = Access()
    local_url: str | None = field(default=None, repr=False)
    """The loopback URL at which the `command` serves streamable HTTP, if the entry has both."""
    local_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    enabled: bool = True
    included_tools: frozenset[str] | None = None
    excluded_tools: frozenset[str] = frozenset()

    @property
    def remote(self) -> bool:
        return self.url is not None

    def allows(self, tool: str) -> bool:
        included = self.included_tools is None or tool in self.included_tools
        return included and tool not in self.excluded_tools


@dataclass(frozen=True)
class Startup:
    """How to start a server. `env` holds what the config adds to the environment, real tokens included."""

    command: str = field(repr=False)
    args: tuple[str, ...] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    cwd: Path


def expand(server: ServerConfig, environ: Mapping[str, str] = os.environ) -> Startup:
    """Raises InputError for a `${…}` with no value. `${input:api-key}` is read from `INPUT_API_KEY`."""

    def filled(text: str) -> str:
        return fill_variables(text, server, environ, strict=True)

    def path(text: str) -> str:
        return fill_home(filled(text), server)

    env = {name: environ[name] for name in server.env_vars if name in environ}
    if server.env_file:
        env |= read_env_file(server.workspace / path(server.env_file))
    env = {name: value for name, value in env.items() if name not in server.unset}
    env |= {name: filled(value) for name, value in server.env.items()}
    args = [path(each) if each == "~" or each.startswith("~/") else filled(each) for each in server.args]
    cwd = server.workspace / path(server.cwd or ".")
    return Startup(path(server.command), tuple(args), env, cwd)


def fill_home(path: str, server: ServerConfig) -> str:
    return os.path.expanduser(path) if "~" in server.dialect.forms else path


def _own_values(server: ServerConfig) -> dict[str, str]:
    """Those that its client gives."""
    folders = "workspaceFolder workspaceRoot workspacePath cwd CLAUDE_PROJECT_DIR".split()
    values = {
        **dict.fromkeys(folders, str(server.workspace)),
        **dict.fromkeys(_PLUGIN_FOLDERS, str(server.plugin or server.workspace)),
        **dict.fromkeys(("pathSeparator", "/"), os.sep),
        "workspaceFolderBasename": server.workspace.name,
        "userHome": os.path.expanduser("~"),
    }
    return {name: values[name] for name in server.dialect.names}


def _form(match: re.Match[str]) -> str:
    if not match["name"]:
        return "$NAME" if match["bare"] else "%NAME%"
    if match["env"]:
        return "${env:NAME}"
    return "${input:ID}" if match["name"].startswith("input:") else "${NAME}"


def fill_variables(text: str, server: ServerConfig, environ: Mapping[str, str], strict: bool = False) -> str:
    """A variable with no value stays as written. `$NAME` does even if `strict`: it may be plain text."""
    own = _own_values(server)

    def replace(match: re.Match[str]) -> str:
        name, form = match["name"] or match["bare"] or match["windows"], _form(match)
        fallback = own.get(name.partition(":")[0])
        if form not in server.dialect.forms and not (fallback and form == "${NAME}"):
            return match[0]
        if (
            fallback and server.plugin and name in _PLUGIN_FOLDERS
        ):  # the environment may name another plugin's
            return fallback
        if name in ("HOME", "USERPROFILE"):
            fallback = os.path.expanduser("~")
        elif form == "${input:ID}":
            fallback = server.inputs.get(name.removeprefix("input:"))
            name = re.sub(r"\W", "_", name).upper()
        value = environ.get(name, fallback)
        if not value and match["default"] is not None:
            return fill_variables(match["default"], server, environ, strict)
        if value is None and strict and match["name"]:
            raise InputError(f"{server.place}: a variable has no value; set {name} in the environment")
        return match[0] if value is None else value

    return VARIABLE.sub(replace, text)


def read_env_file(path: Path) -> dict[str, str]:
    """python-dotenv would read a tab into a quoted Windows path, and drop a line with a stray quote."""
    variables = {}
    if "\0" in (text := read_text(path)):
        raise InputError(f"{path}: holds a character that no program can be given; save it as UTF-8")
    for match in _ASSIGNMENT.finditer(text):
        if match["double"] is not None:
            value = re.sub(r'\\([n"\\])', lambda escape: escape[1].replace("n", "\n"), match["double"])
        elif match["single"] is not None:
            value = match["single"]
        else:
            value = re.split(r"\s#", match["plain"])[0].strip()
        variables[match["name"]] = value
    return variables
