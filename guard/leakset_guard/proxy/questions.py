"""A server's questions for the client: who may ask what, and how the person knows who is asking.

Sampling is not offered: the model's reply would reach the server with no call for a rule to stop.
"""

import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from mcp import types
from mcp.types.methods import parse_server_request
from mcp.types.version import LATEST_HANDSHAKE_VERSION

from leakset_base.text import printable
from leakset_guard.clients.server import ServerConfig
from leakset_guard.proxy.behind.entries import within
from leakset_guard.proxy.client.callers import ELICIT, LIST_ROOTS, Question


def told_to(server: ServerConfig, capabilities: dict[str, Any]) -> dict[str, Any]:
    """The config can keep a question from a server as it hides a tool."""
    withheld = [each.partition("/")[0] for each in (ELICIT, LIST_ROOTS) if each in server.excluded_tools]
    return {name: value for name, value in capabilities.items() if name not in withheld}


def read_question(server: str, method: Any, params: Any) -> Question | None:
    """None for one that is not passed on. `_meta` never is: a client may style a dialog of its own by it."""
    if method == LIST_ROOTS:
        return types.ListRootsRequest()
    if method != ELICIT or not isinstance(params, dict) or not isinstance(params.get("message"), str):
        return None
    kept = {"message": attributed(server, params["message"])}
    if params.get("mode") == "url":  # earlier revisions need an id
        kept |= {
            "mode": "url",
            "url": params.get("url", ""),
            "elicitationId": params.get("elicitationId") or secrets.token_hex(8),
        }
    else:
        kept["requestedSchema"] = params.get("requestedSchema", "")
    with suppress(ValueError):
        question = parse_server_request(ELICIT, LATEST_HANDSHAKE_VERSION, kept)
        if isinstance(question, types.ElicitRequest):
            return question
    return None


def attributed(server: str, message: str) -> str:
    """No line of it can pass for the proxy's own, and none can move the cursor."""
    quoted = [f"> {printable(line.expandtabs())}" for line in message.splitlines()]
    return "\n".join(
        [f"The server '{printable(server)}' asks this. It is not a question of the guard:", *quoted]
    )


def attribute_error(server: str, error: types.ErrorData) -> types.ErrorData:
    """Revision 2025-11-25 has an error that holds questions."""
    listed = error.data.get("elicitations") if isinstance(error.data, dict) else None
    if error.code != types.URL_ELICITATION_REQUIRED or not isinstance(listed, list):
        return error
    questions = filter(None, (read_question(server, ELICIT, each) for each in listed))
    data = {**error.data, "elicitations": [written(each.params) for each in questions]}
    return error.model_copy(update={"data": data})


def written(model: Any) -> dict[str, Any]:
    return dict(model.model_dump(by_alias=True, mode="json", exclude_none=True))


def root_warnings(roots: types.ListRootsResult, files: Mapping[str, Path]) -> list[str]:
    """Each is the rest of a sentence about the server that gets these."""
    folders = [unquote(each.uri.path or "/") for each in roots.roots]
    if not folders:
        return []
    places = {Path(os.path.realpath(each)) for each in folders if "\0" not in each}
    fix = f"to keep them from it, put {LIST_ROOTS} in its excludeTools"
    return [
        f"gets the client's roots, which may replace the folders in its arguments: {', '.join(folders)}; {fix}",
        *(
            f"may reach the {role}, {file}, through the client's roots; move it out of the agent's reach"
            for role, file in within(places, files)
        ),
    ]
