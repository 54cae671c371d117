"""Where the words of one program send."""

from leakset_guard.policy.deeds.commands.synopsis import Invocation
from leakset_guard.policy.deeds.record import PROJECT, Send
from leakset_guard.policy.deeds.shell.command import Command
from leakset_guard.policy.deeds.shell.texts import UNKNOWN_WORDS
from leakset_guard.policy.patterns import UNKNOWN

_WEB = ("http", "https")


def sends_of(used: Invocation) -> list[Send]:
    """By its own use of the network."""
    command, hosts = used.command, used.of("host")
    sends = [send_to(used.by, each, command) for each in hosts if not each.casefold().startswith("file:")]
    has_input = command.sources or command.given or command.inputs
    is_unclear = "host" in used.roles and (used.has_odd_option or (has_input and not hosts))
    starts = [each.partition("/")[0] for each in used.of("source", "target", "archive")]
    is_remote = any(":" in each or (UNKNOWN in each and "contents" in used.traits) for each in starts)
    return [*sends, Send(used.by)] if "sends" in used.traits or is_unclear or is_remote else sends


def projects_sends(used: Invocation) -> list[Send]:
    """A test or a build may also be given a URL, or a package to fetch."""
    words = used.of("any")
    urls = [*filter(None, map(url_in, words))]
    urls += [each.partition("/")[0] for each in words if "." in each.partition("/")[0][1:] and "@" in each]
    sends = [send_to(used.by, each, used.command) for each in urls]
    return [*sends, Send(used.by, PROJECT, "runs the project's code, which may send anywhere")]


def url_in(word: str) -> str:
    """If it has one with a host."""
    before, _, rest = word.partition("://")
    return f"{before.rpartition('=')[2].rpartition(' ')[2]}://{rest}" if rest[:1] not in ("", "/") else ""


def send_to(by: str, word: str, command: Command) -> Send:
    """What another command has printed may hold a second URL, or the rest of the host. The user's variables do not."""
    scheme, has_scheme, rest = word.partition("://")
    if not (has_scheme and scheme.replace("+", "").isalnum()):
        scheme, rest = "", word
    authority, slash, path = rest.partition("/")
    if authority.count("@") == 1 and not set(authority) & set("\\#?"):
        authority = authority.partition("@")[2]
    if not command.sources:
        authority = authority.removesuffix(f":{UNKNOWN_WORDS}").removesuffix(f":{UNKNOWN}")
    if UNKNOWN in authority or (UNKNOWN_WORDS in path and command.sources):
        return Send(by)
    path = path.replace(UNKNOWN, "{}").replace(" ", "%20")  # no folder covers a brace
    return Send(by, f"{scheme}://{authority}{slash}{path}" if scheme.lower() in _WEB else authority or word)
