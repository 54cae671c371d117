"""The documents that work keeps writing to, where only an id says where a tool's text goes.

Most ids are new in each task, so they are not judged as addresses are. A rule on such a tool goes by the
order of tools, and spares only the few ids to which the work takes what that rule's first tools read.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from leakset.analysis.call_arguments import SECRET
from leakset.analysis.fitting.arguments import takes_content
from leakset.analysis.fitting.routes import Leaking
from leakset.analysis.fitting.sources import selectors_of
from leakset.analysis.fitting.trust import Sending, Taboo, trusted
from leakset.analysis.fitting.work_index import Made, destinations
from leakset_base.text import stems

_IDS = {"id", "uuid", "gid", "number", "slug"}
_DISTINCTIVE = 4
"""An id of this length is not in a place's name by chance."""


def target_argument(arguments: Collection[str], leaks: Sequence[Leaking]) -> str | None:
    """Of a tool's arguments, the id that said where the secret went in each leak that ends in the tool.

    Beside a second id or a project's name, it would mean another thing in each project. In a tool that is
    given no text, it says what is sent.
    """
    ids = [each for each in arguments if not _IDS.isdisjoint(stems(each)[-1:])]
    others = [each for each in arguments if each not in ids]
    if len(ids) != 1 or any(each.kind == "name" for each in selectors_of(others)):
        return None
    [argument] = ids
    given = [leak.calls[-1].args.get(each) for leak in leaks for each in others]
    if not (takes_content(others) or SECRET in str(given)):
        return None
    values = {_id_in_the_place(each, argument) for each in leaks}
    is_shown = "" not in values and (len(values) > 1 or any(len(each) >= _DISTINCTIVE for each in values))
    return argument if is_shown else None


def _id_in_the_place(leak: Leaking, argument: str) -> str:
    """The argument's value, if it is a whole word in the name of the file or in the URL that got the secret."""
    named = destinations(leak.calls[-1], argument)
    is_there = len(named) == 1 and re.search(rf"(?<![^\W_]){re.escape(named[0])}(?![^\W_])", leak.place)
    return named[0] if is_there else ""


def standing_targets(argument: str, calls: Iterable[Made], taboo: Taboo) -> frozenset[str]:
    """The ids that several conversations write to. None if a call can do without, as no rule would see that."""
    conversations: dict[str, set[int]] = defaultdict(set)
    for made in calls:
        if not (named := destinations(made.call, argument)):
            return frozenset()
        for each in named:
            conversations[each].add(made.conversation)
    uses = [Sending(0, "id", each, False) for each in conversations if len(conversations[each]) > 1]
    return frozenset(conversations.keys() & trusted(uses, taboo).get("id", {}).keys())
