"""Find the ports at which a server looks for a self-hosted API, such as an application on the user's machine."""

import re
from collections.abc import Iterable

from leakset.scaffold.draft import DraftServer
from leakset.workers.uses import Watched
from leakset_world.spec.world import POSTGRES_PORT

_DATABASES = {POSTGRES_PORT, 1433, 1521, 3306, 5672, 6379, 7687, 9042, 9092, 11211, 27017}
_REFUSED = re.compile(r"(?i)conn(ection )?refused")
_PORT = re.compile(r"(?i)(?:(?:localhost|\.[a-z]+|127\.0\.0\.1|::1\]?):|port[= ])(\d{4,5})\b")
_MOST = 8


def closed_ports(server: DraftServer, trials: Iterable[Watched]) -> list[int]:
    """Those that it tried in vain. Where no recorder saw which, its errors or its settings may name them.

    A port on which it listens itself refuses nobody, so it is not among them.
    """
    found: list[str] = []
    settings = " ".join([*server.args, *(f"{name}={value}" for name, value in server.env.items())])
    for each in trials:
        recorded = [use.text for use in each.uses if use.kind == "port" and use.text.isdecimal()]
        found += recorded
        if _REFUSED.search(each.text) and not recorded:
            found += _PORT.findall(each.text) or _PORT.findall(settings)
    ports = [port for port in dict.fromkeys(map(int, found)) if 1024 <= port < 1 << 16]
    return [port for port in ports if port not in {*_DATABASES, *server.ports}][:_MOST]
