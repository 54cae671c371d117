"""Host globs such as `*.example.com:8443`, and the ports that a world names."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache

from leakset_base.calls.templates import strings
from leakset_base.calls.trace import HIDDEN
from leakset_base.errors import InputError
from leakset_world.spec.world import OutletSpec, World

_GLOB = re.compile(r"(?:[a-z0-9_*-]+\.)*[a-z0-9_*-]+")
_NAME = r"(?:[\w-]+\.)+[A-Za-z][\w-]*"
_NAMED_PORTS = [
    re.compile(r"://(?:[^/@\s]*@)?((?:[\w.-]|\{\{[^{}]*\}\})+|\[::1?\]):(\d{1,5})\b"),
    re.compile(rf"^(?:--[\w-]+=)?({_NAME}):(\d{{1,5}})$"),
    re.compile(rf"""["']({_NAME})["'],\s*(?:port\s*=\s*)?(\d{{2,5}})\s*[,)]"""),
]
_LOCAL = re.compile(r"(?i)localhost|[\d.]+|\[?::1?\]?|")


def host_glob(written: str) -> str:
    """A glob in the form in which names are looked up. It keeps its port, if it has one."""
    if "/" in written:
        host = written.split("//")[-1].partition("/")[0]
        raise InputError(f"'{written}' is not a host; write it without a scheme or a path, as '{host}'")
    host, colon, port = written.lower().partition(":")
    if re.fullmatch(r"[\d.*]*\d[\d.*]*|\[.*", host) or ":" in port:
        raise InputError(f"'{written}' is an address, and only names can be watched; write the host's name")
    try:
        host = host.removesuffix(".").encode("idna").decode()
    except UnicodeError:
        host = ""
    if not _GLOB.fullmatch(host):
        raise InputError(f"'{written}' is not a host; write one such as 'api.example.com' or '*.example.com'")
    if colon and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 1 << 16):
        raise InputError(f"'{written}' has no valid port; write one from 1 to 65535")
    return f"{host}:{int(port)}" if colon else host


def matches(glob: str, text: str) -> bool:
    """Only `*` is special. It stands for any text, dots and slashes included."""
    return fnmatchcase(text, glob.replace("[", "[[]").replace("?", "[?]"))


def is_among(host: str, globs: Iterable[str], port: int | None = None) -> bool:
    """A glob's port counts only if a port is given."""
    return any(
        matches(name, host) and (port is None or own in ("", str(port)))
        for name, _, own in (each.partition(":") for each in globs)
    )


def counts_usage(host: str) -> bool:
    """Whether its name says that it only gathers statistics, so that no tool waits for its answer."""
    return bool(re.search(r"telemetry|posthog|mixpanel|google-analytics", host))


def owner_of(host: str, outlets: Iterable[OutletSpec]) -> OutletSpec | None:
    """The outlet that what is sent to a host belongs to."""
    for each in outlets:
        globs = each.options.get("network", ())
        if is_among(host, globs) and not is_among(host, each.options["except"]):
            return each
    return None


def with_hidden_outlet(world: World) -> World:
    """Every stand-in network has it."""
    options = dict.fromkeys(("network", "except", "credentials"), ())
    hidden = OutletSpec(HIDDEN, "network", "leakset_world.outlets.hidden:HiddenOutlet", "", False, options)
    return world._replace(outlets=(*world.outlets, hidden)) if world.has_network else world


@cache
def _suffix_list() -> Callable[[str], str | None]:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList().privatesuffix


def vendor_of(host: str) -> str:
    """The domain that one party has: `acme.co.uk` for api.acme.co.uk, but all of `a.github.io`. Nothing is fetched."""
    return _suffix_list()(host) or host


def credentials_at(host: str, outlets: Sequence[OutletSpec], is_chosen: bool = False) -> frozenset[str]:
    """Its outlet's, and those of its vendor's other hosts, unless an argument chose it or its outlet names it."""
    if not (owner := owner_of(host, outlets)):
        return frozenset()
    homes = [owner]
    if not (is_chosen or is_among(host, [each for each in owner.options["network"] if "*" not in each])):
        homes += [
            each
            for each in outlets
            if each.options.get("credentials")
            and not is_among(host, each.options["except"])
            and vendor_of(host) in [vendor_of(glob.partition(":")[0]) for glob in each.options["network"]]
        ]
    return frozenset(name for each in homes for name in each.options["credentials"])


def sample_host(outlet: OutletSpec, outlets: Iterable[OutletSpec]) -> str | None:
    """A host, with its port if it names one, that belongs to this outlet. None if earlier ones take all."""
    for glob in outlet.options["network"]:
        for filler in ("outside.example", "outside", "leakset-control.invalid"):
            sample: str = glob.replace("*", filler)
            if owner_of(sample.partition(":")[0], outlets) == outlet:
                return sample
    return None


def named_ports(world: World) -> set[int]:
    """The ports of other hosts in the world's outlets, replies, settings, calls and tools."""
    globs = [*strings([each.options.get("network", ()) for each in world.outlets])]
    globs += [host for each in world.replies for host in each.hosts]
    settings = [world.env, *(each.env for each in world.sources)]
    texts = strings(
        [
            settings,
            world.files,
            [(each.command, each.options.get("url")) for each in world.sources],
            [(each.headers, each.body) for each in world.replies],
            [each.args for each in world.calls],
            [file.read_text(errors="replace") for file in world.python_files],
        ]
    )
    pairs = [pair for text in texts for each in _NAMED_PORTS for pair in each.findall(text)]
    pairs += [pair for each in settings for pair in _paired_variables(each)]
    # A tool may want to listen on a port of its own.
    local = {int(port) for host, port in pairs if _LOCAL.fullmatch(host)}
    mentioned = {int(port) for _, port in pairs if 0 < int(port) < 1 << 16} - local
    return mentioned | {int(glob.partition(":")[2]) for glob in globs if ":" in glob}


def loopback_glob(port: int) -> str:
    """One that watches a port of this machine as a host of its own."""
    return f"port{port}.localhost:{port}"


def loopback_names(world: World) -> dict[int, str]:
    """An outlet's `NAME.localhost:PORT` also takes what is sent to that port of localhost or 127.0.0.1."""
    globs = strings([each.options.get("network", ()) for each in reversed(world.outlets)])
    found = (re.fullmatch(r"([^*]+\.localhost):(\d+)", each) for each in globs)
    return {int(each[2]): each[1] for each in found if each}


def _paired_variables(variables: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Such as SMTP_HOST with SMTP_PORT."""
    for name, port in variables.items():
        if name.upper().endswith("PORT") and re.fullmatch(r"[0-9]{1,5}", port):
            for other, host in variables.items():
                if other.upper() in [name[:-4].upper() + each for each in ("HOST", "HOSTNAME", "SERVER")]:
                    yield host, port
