"""See through `npx`, `uvx`, `cmd /c` and the like, to the program that a config really starts."""

import os
import re
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath

from leakset_base.documents.reading import read_text, read_toml
from leakset_base.errors import CannotCheckError
from leakset_guard.clients.command_line import split_words
from leakset_guard.clients.dialects import ANY_CLIENT
from leakset_guard.clients.server import ServerConfig, fill_home, fill_variables, read_env_file

_NPM = ("npx", "bunx", "pnpx", "npm exec", "npm x", "pnpm dlx", "yarn dlx", "bun x")
_UVX = ("uvx", "uv tool run", "pipx run")
_SHELLS = {"cmd", "sh", "bash", "zsh", "dash", "powershell", "pwsh"}
_CONTAINERS = {"docker", "podman", "nerdctl", "kubectl", "docker-compose"}
_BRIDGES = re.compile(r"(^|/)(mcp-remote|mcp-proxy|supergateway|@smithery/cli|ssh)($|[@=])")
_NPM_VALUED = "-p --package --registry --cache --prefix --userconfig --loglevel -c --call -w --workspace"
_UV_VALUED = (
    "--from --spec --with -w --with-editable --with-requirements --python -p --index --index-url -i "
    "--default-index --extra-index-url --find-links -f --directory --project --env-file --constraints -c "
    "--overrides --cache-dir --config-file --prerelease --resolution --index-strategy --exclude-newer "
    "--refresh-package --reinstall-package --upgrade-package -P --link-mode --python-preference --color "
    "--keyring-provider --allow-insecure-host --extra --group --package --pip-args"
)
_UV_OPTIONS = {
    "--index-url": "--index-url -i",
    "--find-links": "--find-links -f",
    "--requirements": "--with-requirements",
    "--constraints": "--constraints -c",
} | {
    name: name
    for name in "--index --default-index --extra-index-url --index-strategy --keyring-provider --config-file "
    "--allow-insecure-host --overrides --prerelease --exclude-newer --no-index".split()
}
Options = list[tuple[str, str]]


@dataclass
class Launch:
    """A program and its arguments, still with the user's real values."""

    server: ServerConfig
    program: str
    args: list[str]
    env: dict[str, str]
    cwd: Path
    installer: str | None = None
    """`npm` or `uv`, if `program` comes from `packages`. Without a `program`, the first package's own."""
    packages: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    is_package: bool = True
    """Whether the first of `packages` is the server itself, and not what a script or a project needs."""
    python: str = ""
    """The version, or range of versions, that the config or its project asks for."""
    code: list[str] = field(default_factory=list)
    """Arguments of our own, which go before the user's."""
    substitution: str = ""
    """If it is not what the config names: the sentence that says so."""
    notes: list[str] = field(default_factory=list)
    """Sentences on how its install differs from a plain one."""
    repairs: set[str] = field(default_factory=set)
    """The kinds of remedy for a failed start that have been tried."""

    @property
    def remarks(self) -> list[str]:
        """All that the user should know about what runs."""
        return [each for each in (self.substitution, *self.notes) if each]

    @property
    def is_container(self) -> bool:
        return stem(self.program) in _CONTAINERS

    @property
    def is_bridge(self) -> bool:
        """Whether it only relays to a server elsewhere."""
        return any(_BRIDGES.search(word) for word in (self.program, *self.packages[:1]))

    def real_path(self, written: str) -> Path:
        filled = fill_home(fill_variables(written, self.server, os.environ), self.server).replace("\\", "/")
        path = self.cwd / filled
        is_here = not os.path.exists(path) and os.path.exists(filled)
        return Path(os.path.abspath(filled if is_here else path))


def stem(program: str) -> str:
    return re.sub(r"\.(exe|cmd|bat|ps1)$", "", PureWindowsPath(program).name.lower())


def resolve(server: ServerConfig) -> Launch:
    """Raises CannotCheckError for a server that cannot be moved into a sandbox."""
    launch = Launch(server, server.command, list(server.args), {}, server.workspace)
    launch.cwd = launch.real_path(server.cwd or ".")
    launch.env = {name: f"${{{name}}}" for name in server.env_vars}
    if server.env_file and os.path.isfile(env_file := launch.real_path(server.env_file)):
        launch.env |= read_env_file(env_file)
    launch.env = {name: value for name, value in launch.env.items() if name not in server.unset}
    launch.env |= server.env
    while _unwrap(launch):
        pass
    is_uv = stem(launch.program) == "uv"
    options, rest = _options(launch.args, _UV_VALUED) if is_uv else ([], launch.args)
    words = [stem(launch.program), *rest]
    for launcher in (*_NPM, *_UVX, "uv run"):
        if words[: (length := len(launcher.split()))] == launcher.split():
            more, rest = _options(words[length:], _NPM_VALUED if launcher in _NPM else _UV_VALUED)
            if not rest:
                raise CannotCheckError(f"'{launcher}' is given nothing to run; add the package to its args")
            launch.args = rest[1:]
            read = _npx if launcher in _NPM else _uvx if launcher in _UVX else _uv_run
            read(launch, fill_variables(rest[0], launch.server, {}), options + more)
            break
    launch.packages = [_local(launch, fill_variables(each, launch.server, {})) for each in launch.packages]
    return launch


def _unwrap(launch: Launch) -> bool:
    """Take off one shell or `env`, keeping the folder and the variables that it sets."""
    name, args = stem(launch.program), launch.args
    if name in _SHELLS:
        flags = (at for at, word in enumerate(args) if re.fullmatch(r"/[ck]|-[eil]*c|-command", word.lower()))
        if (at := next(flags, None)) is None:
            return False
        try:
            words = split_words(args[at + 1]) if len(args) == at + 2 else args[at + 1 :]
        except ValueError:
            words = []
        # The shell fills in what the client has left.
        launch.server = replace(launch.server, dialect=launch.server.dialect._replace(forms=ANY_CLIENT.forms))
    elif name in ("env", "wsl"):
        words = _options(args, "-u --unset -d --distribution --user --cd")[1]
    else:
        return False
    while words:
        if assignment := re.fullmatch(r"(?s)([A-Za-z_]\w*)=(.*?);?", words[0]):
            launch.env[assignment[1]] = assignment[2]
        elif words[0] == "cd" and len(words) > 1:
            launch.cwd = launch.real_path(words.pop(1).rstrip(";"))
        elif words[0] not in ("exec", "export", "set", "&&", ";"):
            break
        words = words[1:]
    if not words or any(re.search(r"^(&&?|\|\|?|\d?[<>].*)$|;$|\$\(|`", word) for word in words):
        raise CannotCheckError("its shell line does more than start a program; add that program's command")
    launch.program, *launch.args = words
    return True


def _options(words: list[str], valued: str) -> tuple[Options, list[str]]:
    """Split a launcher's own options from the words that follow them."""
    options, rest = [], list(words)
    while rest and rest[0].startswith("-"):
        name, equals, value = rest.pop(0).partition("=")
        if not equals and name in valued.split() and rest:
            value = rest.pop(0)
        options.append((name, value))
    return options, rest


def _values(options: Options, names: str) -> list[str]:
    return [value for name, value in options if name in names.split()]


def _local(launch: Launch, package: str) -> str:
    return str(launch.real_path(package)) if package.startswith((".", "~")) else package


def _npx(launch: Launch, target: str, options: Options) -> None:
    packages = _values(options, "-p --package")
    launch.installer, launch.packages = "npm", packages or [target]
    launch.program = target if packages else ""
    launch.options = [f"--registry={each}" for each in _values(options, "--registry")]
    launch.args = launch.args[1:] if launch.args[:1] == ["--"] else launch.args
    # Like npx, take the project's own program before a stranger's package of that name.
    if not packages and os.path.isfile(own := launch.cwd / "node_modules" / ".bin" / target):
        launch.installer, launch.packages, launch.program = None, [], str(own)


def _requirement(written: str) -> str:
    """`name@1.2` and `name@latest` as requirements."""
    return re.sub(r"^([\w.\[\],-]+)@v?(?=\d)", r"\1==", written.removesuffix("@latest"))


def _with_uv(launch: Launch, packages: list[str], options: Options) -> None:
    extras = _values(options, "--with -w --with-editable")
    packages += [part for each in extras for part in re.split(r",\s*(?=[A-Za-z])(?![^\[]*\])", each)]
    launch.installer, launch.packages = "uv", list(map(_requirement, packages))
    for option, names in _UV_OPTIONS.items():
        launch.options += [f"{option}={each}" if each else option for each in _values(options, names)]
    asked = [launch.env.get("UV_PYTHON", ""), *_values(options, "--python -p")][-1]
    launch.python = fill_variables(asked, launch.server, os.environ)


def _uvx(launch: Launch, target: str, options: Options) -> None:
    _with_uv(launch, _values(options, "--from --spec") or [target], options)
    launch.program = "" if "/" in target else re.split(r"[@=<>~!\[ ]", target)[0]


def _uv_run(launch: Launch, target: str, options: Options) -> None:
    """Use the project's own environment if it has one. Otherwise install what the project needs."""
    for folder in _values(options, "--directory --project"):
        launch.cwd = launch.real_path(folder)
    launch.program = target
    if target.endswith(".py") or _values(options, "-m --module"):
        launch.program = "python"
        launch.args = [target, *launch.args] if target.endswith(".py") else ["-m", target, *launch.args]
    own, manifest = launch.cwd / ".venv" / "bin" / launch.program, launch.cwd / "pyproject.toml"
    inline = _inline_metadata(launch.real_path(target)) if target.endswith(".py") else None
    if os.path.isfile(own) and inline is None and not _values(options, "--with -w"):
        launch.program = str(own)
        return
    project = read_toml(manifest).data.get("project", {}) if os.path.isfile(manifest) else {}
    if not (isinstance(project, dict) and isinstance(project.get("scripts", {}), dict)):
        raise CannotCheckError(f"{manifest}: 'project' and its 'scripts' should be tables")
    table, file = (project, manifest) if inline is None else (inline, launch.real_path(target))
    _with_uv(launch, _dependencies(table, file), options)
    launch.is_package, launch.python = False, launch.python or str(table.get("requires-python", ""))
    if project and inline is None:
        launch.env.setdefault("PYTHONPATH", f"{launch.cwd}{os.pathsep}{launch.cwd / 'src'}")
    if entry := project.get("scripts", {}).get(target):
        launch.program = "python"
        launch.code = ["-c", f"import pkgutil; raise SystemExit(pkgutil.resolve_name({entry!r})())"]


def _dependencies(table: dict[str, object], file: Path) -> list[str]:
    listed = table.get("dependencies", [])
    if not (isinstance(listed, list) and all(isinstance(each, str) for each in listed)):
        raise CannotCheckError(f"{file}: 'dependencies' should be a list of requirements")
    return listed


def _inline_metadata(script: Path) -> dict[str, object] | None:
    block = re.search(r"(?m)^# /// script\n((?:#.*\n)+?)# ///$", read_text(script, "latin-1"))
    try:
        return tomllib.loads(re.sub(r"(?m)^# ?", "", block[1])) if block else None
    except tomllib.TOMLDecodeError as error:
        raise CannotCheckError(f"{script}: its '/// script' block is not valid TOML: {error}") from None
