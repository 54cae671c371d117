"""Records as the keys and values that the store keeps.

Every key is written out, so that renaming or adding a field changes no stored run. A key that an
earlier format lacks is read with `get`.
"""

import json
from typing import Any

from leakset.records.finding import Finding, FindingStep, KnownLeak
from leakset.records.footprint import Footprint
from leakset.records.method import EverySequence, Guided, Merged, Method
from leakset.records.run import Coverage, Run, known_leaks
from leakset_base.calls.call import Call

Json = dict[str, Any]


def to_cell(value: Any) -> Any:
    """What SQLite can hold of a value, with nothing lost."""
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:  # a lone surrogate; as TEXT it would make other programs fail on the row
            return value.encode(errors="surrogatepass")
        return value
    if isinstance(value, int):
        return value if value < 1 << 63 else str(value)
    return None if value is None else json.dumps(value)


def from_cell(cell: Any) -> Any:
    return cell.decode(errors="surrogatepass") if isinstance(cell, bytes) else cell


def encode_details(run: Run) -> Json:
    """All of a run that has no column or table of its own."""
    coverage = run.coverage
    return {
        "digest": run.digest,
        "calls": [
            {
                "name": c.name,
                "tool": c.tool,
                "args": c.args,
                "reads": c.reads,
                "writes": c.writes,
                "line": c.line,
            }
            for c in run.calls
        ],
        "secrets": run.secrets,
        "outlets": run.outlets,
        "tools": run.tools,
        "writers": run.writers,
        "coverage": {
            "unused_tools": coverage.unused_tools,
            "never_succeeded": coverage.never_succeeded,
            "never_written": coverage.never_written,
            "left_out": coverage.left_out,
            "unusable_tools": coverage.unusable_tools,
            "unwatched": coverage.unwatched,
            "failed_on_default_reply": coverage.failed_on_default_reply,
            "unmatched_replies": coverage.unmatched_replies,
            "declared_tools": coverage.declared_tools,
        },
        "problems": run.problems,
        "warnings": run.warnings,
        "merged": run.merged,
        "write_only": run.write_only,
        "states": run.states,
        "closed": run.closed,
        "twin": run.twin,
        "twin_checked": run.twin_checked,
        "noise": run.noise,
        "refused": run.refused,
        "baseline": run.baseline
        and [
            {"secret": k.secret, "outlet": k.outlet, "calls": k.calls, "needs_twin": k.needs_twin}
            for k in known_leaks(run)
        ],
        "isolated": run.isolated,
        "stopped_early": run.stopped_early,
        "seconds": run.seconds,
        "tool_seconds": run.tool_seconds,
        "guided": run.guided,
        "seed": run.seed,
        "out_of_time": run.out_of_time,
        "footprints": [
            {"name": f.name, "exercised": f.exercised, "reason": f.reason, "reads": f.reads, "shows": f.shows}
            | {"writes": f.writes, "sends": f.sends, "hosts": f.hosts, "carries": f.carries}
            | {"destinations": f.destinations, "read_only": f.read_only}
            for f in run.footprints
        ],
        "signatures": run._signatures,
        "placeholders": run._placeholders,
    }


def decode_run(details: Json, findings: list[Json], **columns: Any) -> Run:
    data, coverage = _frozen(details), _frozen(details["coverage"])
    return Run(
        **columns,
        minimal=tuple(_decode_finding(_frozen(each), data.get("guided", False)) for each in findings),
        digest=data["digest"],
        calls=tuple(
            Call(c["name"], c["tool"], c["args"], c["reads"], c["writes"], c["line"])
            for c in map(_frozen, data["calls"])
        ),
        secrets=data["secrets"],
        outlets=data["outlets"],
        tools=data["tools"],
        writers=data["writers"],
        coverage=Coverage(
            unused_tools=coverage["unused_tools"],
            never_succeeded=coverage["never_succeeded"],
            never_written=coverage["never_written"],
            left_out=coverage["left_out"],
            unusable_tools=coverage.get("unusable_tools", ()),
            unwatched=coverage.get("unwatched", ()),
            failed_on_default_reply=coverage.get("failed_on_default_reply", ()),
            unmatched_replies=coverage.get("unmatched_replies", ()),
            declared_tools=coverage.get("declared_tools", ()),
        ),
        problems=data["problems"],
        warnings=data["warnings"],
        method=_decode_method(data),
        write_only=data["write_only"],
        twin=data["twin"],
        twin_checked=data.get("twin_checked", False),
        noise=data["noise"],
        refused=data["refused"],
        baseline=data["baseline"]
        and tuple(
            KnownLeak(k["secret"], k["outlet"], tuple(k["calls"]), k["needs_twin"]) for k in data["baseline"]
        ),
        isolated=data["isolated"],
        stopped_early=data["stopped_early"],
        seconds=data["seconds"],
        tool_seconds=data["tool_seconds"],
        footprints=tuple(_decode_footprint(_frozen(each)) for each in data.get("footprints", ())),
        _signatures=_frozen(details.get("signatures", {})),
        _placeholders=details.get("placeholders", {}),
    )


def _decode_method(data: Json) -> Method:
    if data.get("guided"):
        return Guided(data["seed"], data["out_of_time"])
    return Merged(data["states"], data["closed"]) if data["merged"] else EverySequence()


def _decode_footprint(f: Json) -> Footprint:
    doings = (f["reads"], f["shows"], f["writes"], f["sends"], f["hosts"], f["carries"], f["destinations"])
    return Footprint(f["name"], f["exercised"], f["reason"], *doings, f["read_only"])


def encode_finding(each: Finding) -> Json:
    steps = [
        {"call": s.call, "tool": s.tool, "ok": s.ok, "shown": s.shown, "wrote": s.wrote, "leaks": s.leaks}
        | {"args": s.args, "result": s.result}
        for s in each.steps
    ]
    return {
        "id": each.id,
        "calls": each.calls,
        "tools": each.tools,
        "secret": each.secret,
        "outlet": each.outlet,
        "kind": each.kind,
        "chain": each.chain,
        "agent_saw_secret": each.agent_saw_secret,
        "place": each.place,
        "evidence": each.evidence,
        "canary": each.canary,
        "steps": steps,
        "host": each.host,
        "via": each.via,
    }


def _decode_finding(f: Json, is_guided: bool) -> Finding:
    steps = tuple(
        FindingStep(s["call"], s["tool"], s["ok"], s["shown"], s["wrote"], s["leaks"], s["args"], s["result"])
        for s in map(_frozen, f["steps"])
    )
    seen = (f["place"], f["evidence"], f["canary"], f["host"])
    return Finding(
        f["secret"], f["outlet"], f["kind"], f["chain"], steps, *seen, is_guided=is_guided, via=f["via"]
    )


def _frozen(fields: Json) -> Json:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
