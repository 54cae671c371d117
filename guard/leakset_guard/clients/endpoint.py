"""A remote server's URL and headers, with their variables filled. No message quotes a value."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from leakset_base.errors import InputError
from leakset_guard.clients.server import ServerConfig, fill_variables

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)


def endpoint(server: ServerConfig, environ: Mapping[str, str] = os.environ) -> Endpoint:
    """Raises InputError for a variable with no value, or a header that HTTP cannot carry."""
    access = server.access
    if access.fault:
        raise InputError(access.fault)
    pairs = [
        (name, fill_variables(value, server, environ, strict=True)) for name, value in access.headers.items()
    ]
    pairs += access.literal_headers.items()
    pairs += [
        (name, environ[each])
        for name, each in access.header_variables.items()
        if environ.get(each, "").strip()
    ]
    if access.token_variable is not None:
        token = environ.get(access.token_variable, "").strip()
        if not token:  # its name may be the token, pasted in
            raise InputError(f"{server.place}: bearer_token_env_var must name a variable that has a value")
        pairs.append(("authorization", f"Bearer {token}"))
    headers = {name.strip().lower(): value.strip() for name, value in pairs}
    for name, value in headers.items():
        if not _NAME.fullmatch(name):
            raise InputError(f"{server.place}: a header's name holds a character that HTTP does not allow")
        if _CONTROL.search(value):
            raise InputError(f"{server.place}: the header {name} holds a line break or a control character")
    return Endpoint(fill_variables(server.url or "", server, environ, strict=True).strip(), headers)
