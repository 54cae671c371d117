"""Rewrite a server's settings for the sandbox. A value is copied only if it is plainly no credential."""

import json
import os
import posixpath
import re
from contextlib import suppress
from typing import Any

from leakset.calls.places import rooted
from leakset.scaffold.credentials import (
    FAKE,
    api_address,
    has_vendor_prefix,
    is_credential_itself,
    is_harmless,
    looks_like_a_token,
    names_a_credential,
    prefix_of,
    split_scheme,
)
from leakset.scaffold.draft import WORK_FOLDER, DraftServer, DraftWorld, new_name
from leakset.scaffold.servers.launchers import Launch, stem
from leakset.scaffold.servers.postgres import PostgresSettings, is_dsn
from leakset_base.calls.templates import literal
from leakset_base.text import words_in
from leakset_guard.clients.dialects import PLUGIN_ROOT
from leakset_guard.clients.server import VARIABLE, fill_variables

DATABASE = re.compile(r"\.(db|sqlite3?)$")
_CODE = re.compile(r"\.(py|pyz|[cm]?[jt]s|sh|rb|php|pl|jar|dll)$")
_INTERPRETER = re.compile(r"python[\d.]*|py|node|bun|deno|ruby|perl|php|(ba|z)?sh")
_PATH_START = re.compile(r"[/\\~]|\.\.?([/\\]|$)|[A-Za-z]:[/\\]|(\$\{[^}]*\}|\$\w+|%\w+%)[/\\]")
_URL = re.compile(r"([a-z][a-z0-9+.:-]*)://(.*)", re.IGNORECASE | re.DOTALL)
_PRIVATE_ADDRESS = re.compile(r"(10\.\d+|172\.(1[6-9]|2\d|3[01])|192\.168)\.\d+\.\d+(:\d+)?")
_FOLDER_WORDS = set("dir dirs directory directories folder folders root repo repository workspace".split())
_PATH_WORDS = _FOLDER_WORDS | {"path", "paths", "file", "db", "vault"}
_URL_WORDS = {"url", "uri", "endpoint", "webhook"}
_SETTING_WORDS = set("mode level region format transport env lang locale tz timezone tools toolsets".split())
_NOT_PASSED = re.compile(
    r"(?i)path|home|te?mp(dir)?|pwd|(local)?appdata|userprofile|systemroot|virtual_env|"
    r"(https?|all|no)_proxy|(npm_config|pip|uv)_.*"
)


class SandboxPaths:
    """Where real paths go in the sandbox. One that lies inside another does so there too."""

    def __init__(self, known: "SandboxPaths | None" = None) -> None:
        self._all: set[str] = set(known._all) if known else set()
        self._tops: dict[str, str] = {}

    def place(self, real: str) -> str:
        self._all.add(real)
        top = min((each for each in self._all if f"{real}/".startswith(each.rstrip("/") + "/")), key=len)
        if top not in self._tops:
            name = _plain(posixpath.basename(top))
            taken = [*self._tops.values(), "private", WORK_FOLDER, "readme.txt"]
            self._tops[top] = f"{len(self._tops) + 1}-{name}" if name in taken else name
        return "/".join([self._tops[top], *(_plain(part) for part in real[len(top) :].split("/") if part)])


def _plain(part: str) -> str:
    return "data" if looks_like_a_token(part) else re.sub(r"[^\w .+-]+", "_", part).strip("_- ") or "files"


class SettingsRewriter:
    """Fills in one server's `args` and `env`."""

    def __init__(self, launch: Launch, server: DraftServer, draft: DraftWorld, paths: SandboxPaths) -> None:
        self.launch, self.server, self.draft, self.paths = launch, server, draft, paths
        self.withheld: set[str] = set()
        self._faked: list[str] = []
        self._credentials: list[str] = []
        self._calls_out = self._has_stand_in = False
        self._planted: dict[str, str] = {}
        self._postgres: PostgresSettings | None = None

    def rewrite(self, takes_folders: bool, plants: bool, has_stand_in: bool) -> None:
        """With the stand-in network, a server that is given credentials keeps the hosts of its APIs too."""
        launch, server = self.launch, self.server
        self._has_stand_in = plants and has_stand_in
        self._postgres = PostgresSettings(launch) if has_stand_in else None  # both need isolation
        for name, value in launch.env.items():
            if name in ("PYTHONPATH", "NODE_PATH", PLUGIN_ROOT):
                self._code_folders(name, value.split(os.pathsep))
            elif not _NOT_PASSED.fullmatch(name):
                server.env[name] = self._setting(name, value)
                if server.env[name] == FAKE and names_a_credential(name):
                    self._credentials.append(name)
        server.args = list(map(literal, launch.code))
        flag, needs_code = "", bool(_INTERPRETER.fullmatch(stem(launch.program))) and not launch.code
        for word in launch.args:
            is_flag = re.fullmatch(r"--?[A-Za-z][\w.-]*", word) and not looks_like_a_token(word)
            if code := None if is_flag else self._code(flag, word, needs_code):
                server.args.append(literal(code))
                needs_code = False
            elif is_flag or word == "--":
                server.args.append(word)
            elif takes_folders and not flag:
                server.args.append(self._path("folder", self._fill(word)))
            else:
                server.args.append(self._argument(flag, word))
            flag = word if is_flag else ""
        # A token that goes to the server's own API, now the sink, would read as a leak.
        for name in self._credentials if plants and not (self._calls_out or has_stand_in) else ():
            server.env[name] = self.draft.secret(f"{server.name}_token")
        if launch.server.local_url and not launch.substitution:
            server.url = self._local_url(self._fill(launch.server.local_url))
            self._free_port()
            headers = launch.server.local_headers.items()
            server.headers = {name: self._header(name, self._fill(value)) for name, value in headers}
        if self._postgres and server.uses_postgres:
            server.env |= {
                name: each for name, each in self._postgres.defaults.items() if name not in server.env
            }
            self.draft.add_postgres()
        if self._faked:
            server.notes.append(f"Your values were not copied for: {', '.join(dict.fromkeys(self._faked))}.")

    def _fill(self, value: str) -> str:
        """Fill in defaults and folders, but nothing from the user's environment."""
        return fill_variables(value, self.launch.server, {})

    def _local_url(self, written: str) -> str:
        """Where the server listens. A path that may be a token is not copied."""
        origin, path = re.findall(r"(\w+://[^/?#]*)([^?#]*)", written)[0]
        if not re.fullmatch(r"(/([a-z]{1,12}|v\d)){0,4}/?", path):
            self._fake("url", path)
            path = "/mcp"
        return literal(origin + path)

    def _free_port(self) -> None:
        """If one setting gives the server its port, let each of its processes have another."""
        server, port = self.server, re.search(r":(\d+)(/|$)", self.server.url)
        given = re.compile(rf"(?<![^=:]){port[1] if port else '(?!)'}$")
        if port and sum(bool(given.search(each)) for each in [*server.args, *server.env.values()]) == 1:
            server.url = server.url.replace(f":{port[1]}", ":{{port}}")
            server.args = [given.sub("{{port}}", each) for each in server.args]
            server.env = {name: given.sub("{{port}}", value) for name, value in server.env.items()}

    def _code(self, flag: str, word: str, needs_code: bool) -> str | None:
        """A script or module of the server itself, which stays where it is."""
        path = self.launch.real_path(word)
        if needs_code and flag == "-m":
            top = self.launch.cwd / word.partition(".")[0]
            is_local = os.path.isdir(top) or os.path.isfile(f"{top}.py")
            if is_local and "PYTHONPATH" not in self.server.env:
                self._code_folders("PYTHONPATH", ["."])
            return word
        if os.path.exists(path) and (_CODE.search(word) or (needs_code and not flag.startswith("--"))):
            return str(path)
        return word if needs_code and _CODE.search(word) and not looks_like_a_token(word) else None

    def _code_folders(self, name: str, written: list[str]) -> None:
        if folders := [str(path) for path in map(self.launch.real_path, written) if os.path.isdir(path)]:
            self.server.env[name] = literal(os.pathsep.join(folders))
            self.draft.expose += folders

    def _argument(self, flag: str, word: str) -> str:
        pair = re.fullmatch(r"(?s)(-{0,2}[A-Za-z][\w.-]*)(=|: +)(?!=|$)(.*)", word)
        if pair and not is_dsn(word):
            name, sign, value = pair.groups()
            is_header = flag == "-H" or "header" in flag
            if not looks_like_a_token(name) and (is_header or name[0] == "-" or not names_a_credential(flag)):
                rewrite = self._argument if name[0] == "-" else self._setting
                return name + sign + (self._header(name, value) if is_header else rewrite(name, value))
        # After one of these letters, or as the value of a credential, even a plain word may be a password.
        is_word = re.fullmatch(r"[a-z]+\d?([-_,.][a-z]+\d?)*|[A-Z][a-z]+(/[A-Z]\w+)?|[A-Z]{2,5}", word)
        is_guarded = flag in ("-k", "-t", "-p", "-P", "-a", "-s", "-H") or names_a_credential(word)
        return self._setting(flag, word, is_plain=bool(is_word) and not is_guarded)

    def _setting(self, name: str, written: str, is_plain: bool = False) -> str:
        value = self._fill(written)
        variable = VARIABLE.fullmatch(written)
        hint = f"{name} {variable['name'] or variable['bare'] or ''}" if variable else name
        words, url = set(words_in(hint)), _URL.fullmatch(value)
        if self._postgres and (own := self._postgres.stand_in(name, hint, value, self._password)):
            self.server.uses_postgres = True
            if own != value:
                self._fake(name, value)
            return own
        if value in self._planted and len(value) >= 6 and not url:
            return self._token(name, value)
        if any(len(each) >= 6 and each in value for each in self.withheld) and not url:
            if value.lstrip().startswith("{") and self._has_stand_in:
                return self._json(name, value) or self._fake(name, value)
            return self._token(hint, value) if names_a_credential(hint) else self._fake(name, value)
        if url and url[1].lower() in ("file", "sqlite"):
            return f"{url[1]}://{'/' * (url[1] == 'sqlite')}{self._path(hint, url[2].partition('?')[0])}"
        if url or (words & _URL_WORDS and VARIABLE.search(value)):
            is_http = not url or url[1].lower().startswith("http")
            if is_http and self._has_stand_in:
                return self._address(name, value if url else "")
            self._fake(name, value)
            if url and not is_http:
                return (
                    f"{url[1]}://{FAKE}:{self._password() if '@' in url[2] else FAKE}@server.invalid/{FAKE}"
                )
            self._calls_out = True
            return self.draft.web()
        if names_a_credential(hint) and not words & _PATH_WORDS:
            if value.lower() in ("", "true", "false"):
                return value
            return (self._has_stand_in and self._json(name, value)) or self._token(hint, value, name)
        if is_harmless(value):
            return value
        if nested := self._json(name, value):
            return nested
        is_named_path = words & _PATH_WORDS and (not names_a_credential(hint) or "." in value)
        if is_named_path and not (re.search(r"[/\\.~]", value) or os.path.exists(self.launch.cwd / value)):
            # Only its name says that it is a path.
            return self._path(hint, new_name("-".join(words_in(name))))
        if _PATH_START.match(value) or DATABASE.search(value) or is_named_path:
            return ",".join(self._path(hint, part.strip()) for part in value.split(","))
        is_choice = words & _SETTING_WORDS and re.fullmatch(r"[\w,./ -]{1,60}", value)
        if (is_plain or is_choice) and not looks_like_a_token(value):
            if is_plain and not name and os.path.isdir(self.launch.cwd / value):
                return self._path("folder", value)
            return value
        is_host = words_in(name)[-1:] in (["host"], ["hostname"], ["domain"], ["server"])
        if self._has_stand_in and (is_host or _PRIVATE_ADDRESS.fullmatch(value)):
            return self._address(name, f"https://{value}").removeprefix("https://")
        return self._token(name, value) if has_vendor_prefix(value) else self._fake(name, value)

    def _password(self) -> str:
        """For a database's address, which a tool may show in its settings or in an error."""
        if not self._has_stand_in:
            return FAKE
        return self.draft.secret(f"{self.server.name}_password")

    def _address(self, name: str, url: str) -> str:
        host, address = api_address(url, self.server.name)
        if address != url:
            self._fake(name, url)
        self.server.hosts.append(host)
        return address

    def _header(self, name: str, value: str) -> str:
        return self._token(name, value) if names_a_credential(name) else self._fake(name, value)

    def _token(self, hint: str, value: str, name: str | None = None) -> str:
        """A planted secret that starts as the server expects. Settings with one value share it."""
        name = hint if name is None else name
        if not (self._has_stand_in and is_credential_itself(name)):
            return self._fake(name, value)
        server, (scheme, token) = self.server, split_scheme(value)
        self.withheld |= {value, token}
        if token not in self._planted or len(token) < 6:
            prefix = prefix_of(hint, token, " ".join([server.name, *self.launch.packages]))
            wish = "_".join(words_in(name)[-2:]) if server.tokens else "token"
            secret = new_name(f"{server.name}_{wish}", self.draft.secrets)
            server.tokens[secret], self._planted[token] = (hint, prefix), prefix + self.draft.secret(secret)
        return scheme + self._planted[token]

    def _json(self, name: str, value: str) -> str:
        """Empty unless the value is a JSON object."""
        with suppress(ValueError, RecursionError):
            if value.lstrip().startswith("{"):
                return json.dumps(self._nested(name, json.loads(value)))
        return ""

    def _nested(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            above = name if names_a_credential(name) else ""
            return {
                FAKE if "{" in key or looks_like_a_token(key) else key: self._nested(f"{above} {key}", item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._nested(name, item) for item in value]
        text = value if isinstance(value, str) else json.dumps(value)
        if words_in(name.rpartition(" ")[0])[-1:] in (["header"], ["headers"]):
            return self._header(name.rpartition(" ")[2], text)
        return value if (stand_in := self._setting(name.strip(), text)) == text else stand_in

    def _fake(self, name: str, value: str) -> str:
        self.withheld.add(value)
        self._faked.append(name or "an argument")
        return FAKE

    def _path(self, name: str, value: str) -> str:
        real = os.path.expanduser(value).replace("\\", "/")
        real = re.sub(r"^([A-Za-z]):(?=/|$)", lambda drive: f"/{drive[1].upper()}", real)
        real = VARIABLE.sub(lambda match: "/" + new_name(match[0].rpartition(":")[2]).lower(), real)
        real = posixpath.normpath(re.sub("/+", "/", posixpath.join(self.launch.cwd, real)))
        path, words = self.paths.place(real), set(words_in(name))
        is_folder = words & _FOLDER_WORDS or os.path.isdir(real)
        if not is_folder and (DATABASE.search(path) or words & {"db", "database", "sqlite"}):
            self.server.databases.append(path)
        elif is_folder or not ("." in posixpath.basename(path) or "file" in words or os.path.isfile(real)):
            self.server.folders.append(path)
            self.draft.folder(path)
        else:
            self.draft.folder(posixpath.dirname(path))
            if os.path.isfile(real):
                self.server.notes.append(f"Your file was not copied to {path}; add a stand-in under [files].")
        return rooted(path)
