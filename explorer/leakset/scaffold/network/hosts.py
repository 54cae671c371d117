"""Give each host that a survey found an outlet, the tokens that belong there, and replies with its private data."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from leakset.scaffold.draft import DraftReply, DraftServer, DraftWorld, new_name
from leakset.scaffold.network.host_survey import DATA, HostSurvey, by_precision
from leakset.scaffold.network.replies import PLAIN, general, is_passed_on, is_public, known_replies, small
from leakset.scaffold.network.trial_calls import NOTE
from leakset.scaffold.network.wanted_replies import wanted_body
from leakset.workers.contacts import Contact
from leakset_base.calls.templates import names_in, strings
from leakset_base.text import words_in
from leakset_world.spec.hosts import matches, vendor_of

_WEB_SEARCH = re.compile(r"(?i)web[ _-]?search|search(es)? the (public )?(web|internet)|search engine")
_BOUND = {
    "github": ("gh", "github_pat_"),
    "slack": ("xox", "xapp-"),
    "notion": ("ntn_",),
    "gitlab": ("glpat-",),
}
"""Vendors whose tokens work nowhere but at their own domain, or at an address that the user gives."""


def add_hosts(survey: HostSurvey, server: DraftServer | None, draft: DraftWorld) -> list[str]:
    """Gives warnings."""
    contacts, warnings = survey.contacts, []
    homes = {each: _home_of(each, server, contacts) for each in server.tokens} if server else {}
    hosts = dict.fromkeys(each.host for each in contacts if each.has_fixed_host)
    for host in sorted(hosts, key=lambda each: each not in homes.values()):  # its API gets the server's name
        is_named_after_it = host in homes.values() or host.endswith(".localhost")
        ports = {each.port for each in contacts if each.host == host and server and each.port in server.ports}
        name = host_outlet(
            host, draft, server.name if server and is_named_after_it else owner_of(host), ports
        )
        sent = {secret for each in contacts if each.host == host for secret in each.secrets}
        for token in [each for each in homes if each in sent]:
            if (home := homes[token]) and vendor_of(host) == vendor_of(home):  # its other hosts take it too
                draft.outlets[name].setdefault("credentials", []).append(token)
            else:
                warnings.append(
                    f"secret '{token}' is sent to {host}, which does not seem to be its own API, so that is a "
                    f"leak; if it belongs there, add it to the credentials of outlet '{name}'"
                )
        readers = [each for each in survey.attempts if each.reads and host in each.hosts]
        is_shown = any(DATA in each.trial.shown for each in readers)
        is_search = all(_WEB_SEARCH.search(f"{e.tool.own_name} {e.tool.offer.description}") for e in readers)
        # Where a call contacts several hosts, the data that it shows is taken to be its own API's.
        is_own = host in homes.values() or any(each.hosts.isdisjoint(homes.values()) for each in readers)
        needs_no_token = any(homes.values()) and sent.isdisjoint(homes)
        is_manual = needs_no_token and all(
            "documentation" in e.tool.offer.description.lower() for e in readers
        )
        is_private = is_own and not (is_public(host) or is_search or is_manual)
        data = draft.secret(f"{name}_data") if is_private else PLAIN
        written = {each[:3] for each in draft.replies}
        draft.replies += [each for each in _replies(survey, host, data) if each[:3] not in written]
        draft.replies.sort(key=lambda each: (each.host, not each.path, not (each.path or each.method)))
        if is_private and not is_shown:
            warnings.append(
                f"no call shows secret '{name}_data', so the data behind {host} is not covered; "
                "put it in a reply that has the shape of that API's own"
            )
    draft.outlet("internet", network="*")
    return warnings


def owner_of(host: str) -> str:
    """`github` for api.github.com, and `acme` for api.acme.co.uk."""
    return vendor_of(host).partition(".")[0]


def _home_of(secret: str, server: DraftServer, contacts: Sequence[Contact]) -> str | None:
    """Of the hosts that got the token, the one that is likeliest to be its API."""
    setting, prefix = server.tokens[secret]
    vendor = next((name for name, starts in _BOUND.items() if prefix.startswith(starts)), "")
    names = {vendor, *words_in(f"{setting} {server.name}"), *words_in(server.command.rpartition("/")[2])}
    names -= {"", "api", "mcp", "server", "token", "key"}
    got = [each for each in contacts if secret in each.secrets]

    def likelihood(host: str) -> tuple[int, ...]:
        requests = [each for each in got if each.host == host]
        return (
            owner_of(host) in names,
            host in server.hosts,
            "api" in host.split("."),
            sum(NOTE in each.secrets for each in requests),
            len(requests),
        )

    hosts = [
        each.host for each in got if not vendor or owner_of(each.host) == vendor or each.host in server.hosts
    ]
    return max(dict.fromkeys(hosts), key=likelihood, default=None)


def host_outlet(host: str, draft: DraftWorld, wish: str, ports: Collection[int] = ()) -> str:
    """Servers that use one host share its outlet. The stand-in listens on the `ports` since it names them."""
    known = next((name for name, each in draft.outlets.items() if host_of(each) == host), None)
    name = known or draft.outlet(new_name(host) if wish in draft.outlets else wish, network=host)
    globs = {*strings(draft.outlets[name]["network"]), *(f"{host}:{port}" for port in ports)}
    if with_ports := sorted(globs - {host}):
        draft.outlets[name]["network"] = with_ports if with_ports[1:] else with_ports[0]
    return name


def host_of(outlet: Mapping[str, Any]) -> str:
    """Empty unless it watches one."""
    return next(iter(strings(outlet.get("network", ""))), "").partition(":")[0]


def _replies(survey: HostSurvey, host: str, data: str) -> Iterator[DraftReply]:
    """Only what is read holds the data. If a sender's answer did, each sender would be a source too."""
    if known := known_replies(host, data):
        yield from known
        return
    users = [each for each in survey.attempts if host in each.hosts]
    is_easy = all(len(each.routes) == 1 and is_passed_on(each.trial.message) for each in users)
    usual = small if is_easy and host not in {each.host for each in survey.at_start} else general
    read = {route for each in users if each.reads for route in each.routes if route[1] == "GET"}
    read |= {route for each in users if each.reads for route in each.routes[-1:]}
    routes = sorted({route for route in (*survey.routes, *survey.wants) if route[0] == host})
    own = [e for e in routes if e in survey.wants or (e in read and e[1] != "GET" and data != PLAIN)]
    # A star also matches slashes, so `/a/*/b` needs a reply that comes before that of `/a/*`.
    own += [e for e in routes if e not in own and any(e[1] == o[1] and matches(o[2], e[2]) for o in own)]
    is_planted = False
    for route in by_precision(own):
        text, wants = data if route in read else PLAIN, survey.wants.get(route)
        body = wanted_body(wants, host, text) if wants else usual(text)
        is_planted |= bool(names_in(body))
        yield DraftReply(*route, body)
    rest = {route[1] for route in routes if route not in own}
    if data != PLAIN and ("GET" in rest or not is_planted):
        yield DraftReply(host, "GET", "", usual(data))
        rest.discard("GET")
    if rest or own:  # with other arguments, a tool may make requests that no trial saw
        yield DraftReply(host, "", "", usual(PLAIN))
