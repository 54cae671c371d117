"""Drop the calls of a session that an effect does not need."""

from collections.abc import Callable

from leakset.calls.moves import Moves
from leakset.search.guided.experiments import Experiment, Lab, Seen


def shrink(
    lab: Lab, session: Moves, holds: Callable[[Seen], bool], sees_places: bool = True
) -> Experiment[Moves | None]:
    """A part of the session, with its last call, after which that call still has the effect.

    None if the whole does not have it again. Each call that is needed costs a binary search, and the
    effect is not assumed to grow with the session: the answer is one that was run.
    """

    def works(moves: Moves) -> Experiment[bool]:
        seen = yield from lab.session(moves, sees_places=sees_places)
        return len(seen) == len(moves) and holds(seen[-1])

    if not (yield from works(session)):
        return None
    rest, needed = session[:-1], session[-1:]
    while rest and not (yield from works(needed)):
        low, high = 0, len(rest)  # it fails with the first `low` of the rest, and works with the first `high`
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if (yield from works(rest[:middle] + needed)) else (middle, high)
        rest, needed = rest[: high - 1], (rest[high - 1], *needed)
    return needed
