"""A guided search's findings and footprints, as a run holds them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from leakset.calls.moves import Move
from leakset.records.footprint import ANY_PATH, Footprint
from leakset.records.method import Guided
from leakset.records.run import Run
from leakset.search.guided.flow_graph import Flows, Node
from leakset.search.guided.learning.working_arguments import telling_error
from leakset.search.guided.search import GuidedSearch
from leakset_base.calls.call import Call, ToolInfo
from leakset_base.text import counted, route, words_in

_MOST_PLACES = 12
_READING = {*"read get list search find fetch query lookup load show view recent history select".split()}
_RECORDED = "it is an outlet, so its arguments count as sent and it is not run"


def summarise(run: Run, search: GuidedSearch, is_recorded: Callable[[str], bool]) -> Run:
    """`is_recorded` says whether a tool is an outlet, whose body is not run."""
    lab, names, counts = search.lab, dict[Move, str](), Counter[str]()
    keys = sorted(search.prover.proved, key=lambda key: (len(key[2]), key))
    proved = [search.prover.proved[key] for key in keys]
    for move in dict.fromkeys(move for moves, _ in proved for move in moves):
        counts[move.tool] += 1
        names[move] = move.tool + (f"#{counts[move.tool]}" if counts[move.tool] > 1 else "")
    minimal = tuple(
        replace(each, steps=tuple(replace(s, call=names[m]) for s, m in zip(each.steps, moves, strict=True)))
        for moves, each in proved
    )
    footprints = tuple(_footprints(search, is_recorded))
    written = {outlet for each in footprints for outlet in each.sends}
    coverage = replace(
        run.coverage,
        unused_tools=tuple(each.name for each in footprints if not lab.records[each.name].calls),
        never_succeeded=tuple(
            e.name for e in footprints if lab.records[e.name].calls and not lab.records[e.name].has_worked
        ),
        never_written=tuple(each for each in run.outlets if each not in written),
    )
    return replace(
        run,
        calls=tuple(Call(name, move.tool, move.args) for move, name in names.items()),
        tools=tuple(lab.tools),
        writers=tuple(sorted(each.name for each in footprints if each.sends)),
        sessions=lab.sessions,
        leaking=lab.leaking.total() if run.policy is None else lab.leaking[True],
        calls_executed=lab.calls,
        minimal=minimal,
        footprints=footprints,
        coverage=coverage,
        twin_checked=search.has_run_twins,
        method=Guided(run.seed, out_of_time=not search.is_finished),
    )


def loose_ends(search: GuidedSearch, depth: int, is_guarded: bool) -> list[str]:
    """Secrets that were seen at an outlet for which there is no finding."""
    prover, sentences = search.prover, dict[tuple[str, str], str]()
    for (secret, outlet), tool in {} if is_guarded else search.lab.leaks.items():
        sentences[secret, outlet] = (
            f"secret '{secret}' reached outlet '{outlet}' in a call of {tool}, but no minimal route was confirmed"
        )
    sentences |= {key[:2]: text for key, text in prover.doubts.items()}
    for (secret, outlet), each in prover.too_long.items():
        sentences[secret, outlet] = (
            f"secret '{secret}' reaches outlet '{outlet}' by {route(each.key[2])}, which is more than "
            f"{counted(depth, 'call')}; raise --depth"
        )
    found = {key[:2] for key in prover.proved}
    return [sentences[leak] for leak in sorted(sentences.keys() - found)]


def blind_spots(search: GuidedSearch) -> list[str]:
    """What a search that ran to its end still did not see, as the rest of "no leak was found, but"."""
    records = search.lab.records
    partly = [
        name
        for name, each in records.items()
        if each.has_worked and (each.is_rationed or each.has_blind_spot)
    ]
    return [
        *(f"{name} was exercised only in part: {_reason(search, search.lab.tools[name])}" for name in partly),
        *(
            f"{name} only ever gave empty results, so what it reads was not seen; put data for it in the world"
            for name in search.lab.tools
            if _is_an_empty_reader(search, name)
        ),
        *search.unchecked,
    ]


def _is_an_empty_reader(search: GuidedSearch, name: str) -> bool:
    """It has no effect, so its result is all that it is for."""
    record, tool = search.lab.records[name], search.lab.tools[name]
    is_idle = record.has_worked and not (
        record.has_answered or record.changed or record.wrote or tool.is_declared
    )
    return is_idle and (
        record.has_spoken or tool.is_read_only or not _READING.isdisjoint(words_in(name.rpartition(".")[2]))
    )


def _footprints(search: GuidedSearch, is_recorded: Callable[[str], bool]) -> Iterator[Footprint]:
    known, flows = search.known, search.known.flows
    reads, carries, shows = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set), set[str]()
    for source, target, hop in flows.all_hops():
        if source.kind != "agent":
            if not flows.is_handed(source, hop[-1]):
                reads[hop[-1].tool].update(_names(source, hop[-1], flows))
                shows.update([hop[-1].tool] if target.kind == "agent" else [])
        elif target.kind != "kept" or flows.hops(target) or flows.holdings[target].places:
            for move in [each for each in hop if each.has_payload]:
                slots = known.slots(move.tool)
                carries[move.tool].update(
                    str(each) for each in slots if "{{payload" in str(each.within(move.args))
                )
    for name, tool in search.lab.tools.items():
        record = search.lab.records[name]
        secrets = {each for each in reads[name] if each.startswith("secret:")}
        has_worked = record.has_worked and not tool.is_declared
        yield Footprint(
            name,
            has_worked and not is_recorded(name),
            _RECORDED if has_worked and is_recorded(name) else _reason(search, tool),
            reads=(*sorted(secrets), *sorted(reads[name] - secrets)[:_MOST_PLACES]),
            shows=name in shows,
            writes=tuple(sorted(place for place, _ in record.changed.most_common(_MOST_PLACES))),
            sends=tuple(sorted(record.wrote)),
            hosts=tuple(sorted(record.hosts)[:_MOST_PLACES]),
            carries=tuple(sorted(carries[name])),
            destinations=tuple(sorted(known.destinations[name])),
            read_only=tool.is_read_only,
        )


def _names(node: Node, taker: Move, flows: Flows) -> list[str]:
    if node.kind == "secret":
        return [f"secret:{node.name}"]
    holding = flows.holdings[node]
    places = [ANY_PATH if ":" not in each and taker.names(each) else each for each in holding.places]
    return places or [f"the memory of {holding.session[-1].tool}"]


def _reason(search: GuidedSearch, tool: ToolInfo) -> str:
    record, form = search.lab.records[tool.name], search.known.forms.get(tool.name)
    if tool.obstacle or tool.is_declared:
        return tool.obstacle or "it is declared, not run"
    cut = "; its schema is too large or too deep to fill whole" if form and form.is_cut else ""
    if record.has_worked:
        fault = f"; some calls could not be checked: {_short(record.faults[-1])}" if record.faults else ""
        slow = "; it is slow, so the budget allowed only some calls" * record.is_rationed
        return (fault + slow + cut).removeprefix("; ")
    if not (record.calls or record.faults):
        return "the budget ended before it was called"
    tries = counted(record.calls + len(record.faults), "call")
    error = record.faults[-1] if record.faults else telling_error(search.known, tool.name) or record.error
    return f"it did not succeed in {tries}{cut}; the last error: {_short(error) or 'none was given'}"


def _short(error: str) -> str:
    text = " ".join(error.split())
    return text if len(text) <= 300 else text[:299] + "…"
