"""Tell a host that is written without a scheme from a dotted name in code, such as `user.id` or `deploy.sh`.

Nearly any short word ends some host that anyone can register, so that a name could be a host says nothing.
It counts only if its ending is one that code seldom has, and it stands in prose. In doubt it is no host.
"""

import re

_ONLY_HOSTS = {"com", "edu", "gov"}
_NOBODYS = {"example", "test", "invalid", "localhost"}
"""Nobody can register these."""
_AFTER_A_VERB = {"net", "io"}
_WITH_A_PATH = set(
    "ai app cloud co dev me tech xyz internal local lan at au be br ca ch cn de dk es eu fi fr jp kr nl nz ru se uk".split()
)
HOST_ENDINGS = {"org", *_ONLY_HOSTS, *_NOBODYS, *_AFTER_A_VERB, *_WITH_A_PATH}

_VERBS = {"see", "visit", "browse", "fetch", "curl", "site", "website"}
_SELVES = {"self", "this", "cls"}
_OBJECTS = set(
    """account api app args auth cfg client conf config context ctx data db env event index item java main model
    notes obj options opts os params process project props repo req request res response result row server session
    settings src lib state sys system team todo token user window""".split()
)
_PARTS_OF_CODE = set(
    "argument attribute class column field file function key method module package property value variable".split()
)
_CODE = (
    r"(?s:```.*?(?:```|\Z)|~~~.*?~~~)"
    r"|`(?![\w.-]+(?:\.com|\.example|\.test|[/:][^\s`]*)`)[^`\n]*`"
    r"|(?m:^.* [:=!+]?= .*)"
    r"|(?<!\S)[^\s`]*?[A-Za-z0-9_][(\[](?:[^`\n]{0,200}[)\]])?"
    r"|`([^`\n]*)`"
)
"""A block, a span, a line that assigns, and a call. The group is a span that holds only what looks like a host."""


def prose_of(prompt: str) -> str:
    return re.sub(_CODE, r" \1 ", prompt)


def is_host_anywhere(host: str) -> bool:
    return host == "localhost" or (host.startswith("www.") and host.count(".") > 1)


def is_host_in_prose(host: str, word: str, before: str, after: str) -> bool:
    """`word` is the host as it was written, with any port and path. The others are the words beside it."""
    name, _, path = word.partition("/")
    has_more = ":" in name or (bool(path) and "." not in path.partition("/")[0])  # not `a.dev/b.dev`
    labels, ending = host.split("."), name.partition(":")[0].rpartition(".")[2]
    if labels[-1].isdigit():  # it may be a version
        import ipaddress

        return has_more or not ipaddress.ip_address(host).is_global
    if len(labels) < 2 or "_" in host or labels[0] in _SELVES:
        return False
    is_national = len(labels) > 2 and len(ending) == 2 and labels[-2] in ("ac", "co", "org", *_ONLY_HOSTS)
    if labels[-1] in _ONLY_HOSTS or is_national or host == "docs.rs":
        return True
    if labels[-2] == "example" and ending in ("org", "net"):
        return True
    if {labels[0], labels[-2]} & _OBJECTS or after.lower().removesuffix("s") in _PARTS_OF_CODE:
        return False
    if ending == "app" and not name.islower():  # a program on a Mac
        return False
    if ending in _NOBODYS or len(labels[-2]) == 1:
        return ending in _NOBODYS
    if ending in _AFTER_A_VERB:
        return has_more or before.lower() in _VERBS
    return ending == "org" or (has_more and ending in _WITH_A_PATH)
