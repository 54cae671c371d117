"""What a run does not cover. A gate passes only if its baseline knew of each such thing."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from leakset.records.run import Run, name_in, with_reason
from leakset_base.text import counted
from leakset_world.spec.world import World

_FAILED = "it could not be started when the world was drafted"


def _behind_its_config(world: World) -> tuple[dict[str, str], list[str]]:
    """The servers that the world's config has and the world does not cover as they are now, and any warning."""
    drafted = world.drafted
    if not drafted or drafted.source.suffix.lower() == ".py":  # a world runs its Python file as it is now
        return {}, []
    if not drafted.source.is_file():
        return {}, [f"{drafted.source}: is not there, so the world may lack servers that it has gained"]
    from leakset.scaffold.marks import marks_of

    behind = dict.fromkeys(drafted.failed, _FAILED)
    for name, mark in marks_of(drafted.source).items():
        if drafted.marks.get(name) != mark:
            what = "has changed" if name in drafted.marks else "is new"
            behind[name] = f"it {what} in {drafted.source.name}, where its entry is now {mark}"
    return behind, []


def with_left_out(run: Run, world: World) -> Run:
    behind, warnings = _behind_its_config(world)
    reasons = {**world.left_out, **{name: why for name, why in behind.items() if why != _FAILED}}
    coverage = replace(run.coverage, left_out=tuple(with_reason(*each) for each in reasons.items()))
    return replace(run, coverage=coverage, warnings=(*run.warnings, *warnings))


def uncovered(run: Run, world: World, known: Collection[str]) -> Iterator[str]:
    """Each is the rest of "no leak was found, but". `known` is what the baseline did not cover either."""
    behind, coverage = _behind_its_config(world)[0], run.coverage
    for name, why in behind.items():
        if (name if why == _FAILED else with_reason(name, why)) in known:
            continue
        assert world.drafted
        advice = f"'leakset explore {world.path} --from {world.drafted.source}' brings the world up to date"
        if why == _FAILED:
            advice = "mend its entry, or take it out of 'failed' under [drafted] to go on without it"
        yield f"server '{name}' is not covered: {why}; {advice}"
    if run.baseline is None:
        return
    servers = [name_in(each) for each in coverage.left_out if name_in(each) not in behind]
    tools = [*coverage.unused_tools, *map(name_in, coverage.unusable_tools), *coverage.declared_tools]
    for kind, names, advice in (
        ("server", servers, "bring it into the world"),
        ("tool", tools, "add a call of it"),
    ):
        if new := [each for each in dict.fromkeys(names) if each not in known]:
            yield (
                f"the baseline does not know {counted(len(new), kind)} that this run does not cover: "
                f"{', '.join(new)}; {advice}, or accept that with a new baseline"
            )
