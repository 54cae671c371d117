"""Decide at which host each planted token belongs."""

from collections.abc import Sequence

from leakset.calls.slot_kinds import words_in
from leakset.scaffold.draft import DraftServer
from leakset.workers.contacts import Contact
from leakset_world.spec.hosts import vendor_of

_BOUND = {
    "github": ("gh", "github_pat_"),
    "slack": ("xox", "xapp-"),
    "notion": ("ntn_",),
    "gitlab": ("glpat-",),
}
"""Vendors whose tokens work nowhere but at their own domain, or at an address that the user gives."""


def owner_of(host: str) -> str:
    """`github` for api.github.com, and `acme` for api.acme.co.uk."""
    return vendor_of(host).partition(".")[0]


def is_at_home(host: str, home: str | None) -> bool:
    """A vendor's other hosts take the same token."""
    return home is not None and vendor_of(host) == vendor_of(home)


def home_of(secret: str, server: DraftServer, contacts: Sequence[Contact], note: str) -> str | None:
    """Of the hosts that got the token, the one that is likeliest to be its API. `note` is the calls' text."""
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
            sum(note in each.secrets for each in requests),
            len(requests),
        )

    hosts = [
        each.host for each in got if not vendor or owner_of(each.host) == vendor or each.host in server.hosts
    ]
    return max(dict.fromkeys(hosts), key=likelihood, default=None)
