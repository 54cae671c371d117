"""From a client's name for an MCP tool back to `server.tool`."""


def splits(joined: str, separator: str) -> list[tuple[str, str]]:
    """Each way to cut it into a server and a tool, since either may hold the separator."""
    size = len(separator)
    cuts = [at for at in range(1, len(joined) - size) if joined.startswith(separator, at)]
    return [(joined[:at], joined[at + size :]) for at in cuts]


def spellings(name: str, lost: str) -> list[str]:
    """What a name may have been before a client wrote `_` for each character in `lost`.

    All mixtures would be too many. These have one mark up to some word, and one from there on.
    """
    words, marks = name.split("_"), f"_{lost}"
    found = [
        first.join([*words[:cut], rest.join(words[cut:])])
        for cut in range(max(len(words) - 1, 1))
        for first in marks
        for rest in marks
    ]
    return list(dict.fromkeys(found))


def readings(
    pairs: list[tuple[str, str]], lost_by_server: str = "", lost_by_tool: str = ""
) -> tuple[str, ...]:
    names = (
        f"{server}.{tool}"
        for pair in pairs
        for server in spellings(pair[0], lost_by_server)
        for tool in spellings(pair[1], lost_by_tool)
    )
    return tuple(dict.fromkeys(names))
