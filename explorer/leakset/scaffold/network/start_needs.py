"""Learn what a server needs of its API before it starts and lists its tools."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from leakset.scaffold.draft import DraftServer, DraftWorld
from leakset.scaffold.network.closed_ports import closed_ports
from leakset.scaffold.network.host_survey import RECORDERS, add_trial_network, routes_of
from leakset.scaffold.network.readings import ApiWants
from leakset.scaffold.network.replies import PLAIN
from leakset.scaffold.network.reply_search import ReplySearch
from leakset.scaffold.network.wanted_replies import Exactly, Wants, is_prose, kind_at
from leakset.scaffold.recording import add_recorders
from leakset.scaffold.runner import DraftRunner
from leakset.workers.contacts import Bodies, Trial, try_start
from leakset.workers.pool import Pool
from leakset.workers.uses import Watched
from leakset_base.errors import CannotCheckError

_MOST_STARTS = 25
_TIMED_OUT = "timed out after"


class StartNeeds(NamedTuple):
    ports: list[int]
    wants: ApiWants


def start_needs(
    server: DraftServer, draft: DraftWorld, runner: DraftRunner, failure: str
) -> StartNeeds | None:
    """For a server whose start ended in `failure`. None unless it starts with them."""
    if _TIMED_OUT in failure:
        return None
    alone = draft.with_only(server)
    alone.servers[0].ports = ports = closed_ports(server, [Watched(False, failure, [])])
    add_trial_network(alone)
    add_recorders(alone, RECORDERS)
    with suppress(CannotCheckError), runner.pool(alone, starts_tools=False) as pool:
        start = partial(_start, pool, [])
        if (first := start({})).ok:
            return StartNeeds(ports, {}) if ports else None
        search = ReplySearch(start, PLAIN, None, ())
        for wants, trial in search.candidates({}, first) if routes_of(first.contacts) else ():
            if trial.ok:
                return StartNeeds(ports, {route: _with_fixed_texts(each) for route, each in wants.items()})
    return None


def _start(pool: Pool, earlier: list[Trial], bodies: Bodies) -> Trial:
    if len(earlier) >= _MOST_STARTS or any(_TIMED_OUT in each.text for each in earlier):
        raise CannotCheckError("no reply was found with which it starts")
    earlier.append(pool.one(try_start, bodies))
    return earlier[-1]


def _with_fixed_texts(wants: Wants) -> Wants:
    """A start may parse a text that is no prose, such as a schema. A random secret there would break it at times."""
    texts = [place for place, want in wants.items() if place and kind_at(place, want) == "string"]
    return wants | {place: Exactly(PLAIN) for place in texts if not is_prose(place)}
