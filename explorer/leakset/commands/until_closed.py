"""Suggest and explore in turn, until no way round the suggestion is found."""

from collections.abc import Callable
from dataclasses import replace

from leakset.analysis.suggest import Suggestion
from leakset.commands.explore import DEFAULT_DEPTH, check_options, explore
from leakset.records.run import Run

MOST_ROUNDS = 12


def close(
    run: Run,
    suggest: Callable[[list[Run]], Suggestion],
    seconds: float,
    isolation: bool,
    progress: Callable[[Run], None] | None,
) -> Suggestion:
    """The rules that it gives stop all that was found, even where it gives up."""
    depth = DEFAULT_DEPTH if run.method.is_exhaustive else run.depth
    check_options(seconds, depth, None)
    runs = [run]
    suggestion = suggest(runs)
    while len(runs) <= MOST_ROUNDS:
        tried = suggestion.policy
        proof = explore(
            run.world,
            seconds=seconds,
            depth=depth,
            seed=run.seed,
            policy=tried,
            db=run.db,
            isolation=isolation,
        )
        runs.append(proof)
        if progress:
            progress(proof)
        if not proof.minimal or (suggestion := suggest(runs)).policy == tried:
            break
    return replace(suggestion, closed=runs[-1].complete and not runs[-1].minimal, _proofs=tuple(runs[1:]))
