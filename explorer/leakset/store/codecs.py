"""Records as the keys and values that the store keeps.

A key is the name of a field, so renaming one takes a migration; a test holds them to the latest sample.
A key that an earlier format lacks gets its field's default.
"""

import json
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

from leakset.records.audit import ClientInfo, ClientRule, Fix, FixChange, PlantedSecret, Unexercised
from leakset.records.finding import Finding, FindingStep, KnownLeak
from leakset.records.footprint import Footprint
from leakset.records.method import Audit, EverySequence, Guided, Merged, Method
from leakset.records.run import Coverage, Run, known_leaks
from leakset_base.calls.call import Call

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Json = dict[str, Any]
Record = TypeVar("Record", bound="DataclassInstance")

_IN_COLUMNS = {"db", "id", "world", "depth", "policy", "sessions", "leaking", "calls_executed", "minimal"}
_OF_METHOD = ("merged", "states", "closed", "guided", "seed", "out_of_time")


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
    keys = [key for key in vars(run) if key not in {*_IN_COLUMNS, "entrances", "method", "_reached"}]
    return {
        **{key.removeprefix("_"): getattr(run, key) for key in [*keys, *_OF_METHOD]},
        "calls": list(map(vars, run.calls)),
        "coverage": vars(run.coverage),
        "baseline": run.baseline and list(map(vars, known_leaks(run))),
        "footprints": list(map(vars, run.footprints)),
        **({"audit": _encode_audit(run.method)} if isinstance(run.method, Audit) else {}),
    }


def _encode_audit(audit: Audit) -> Json:
    lists = {key: list(map(vars, getattr(audit, key))) for key in ("planted", "unexercised")}
    return {"client": vars(audit.client), **lists, "fix": audit.fix and audit.fix.to_json()}


def encode_finding(finding: Finding) -> Json:
    derived = {key: getattr(finding, key) for key in ("id", "calls", "tools", "agent_saw_secret")}
    parts = {"steps": list(map(vars, finding.steps)), "rules": list(map(vars, finding.rules or ()))}
    return {**vars(finding), **derived, **parts}


def decode_run(details: Json, findings: list[Json], **columns: Any) -> Run:
    baseline, is_guided = details["baseline"], details.get("guided", False)
    return _record(
        Run,
        details | columns,
        method=_decode_method(details),
        minimal=[
            _record(
                Finding,
                each,
                steps=_records(FindingStep, each["steps"]),
                is_guided=is_guided,
                rules=_records(ClientRule, each["rules"]) if "audit" in details else None,
            )
            for each in findings
        ],
        calls=_records(Call, details["calls"]),
        coverage=_record(Coverage, details["coverage"]),
        baseline=baseline and _records(KnownLeak, baseline),
        footprints=_records(Footprint, details.get("footprints", [])),
        _signatures={tool: tuple(names) for tool, names in details.get("signatures", {}).items()},
        _placeholders=details.get("placeholders", {}),
    )


def _decode_method(details: Json) -> Method:
    if audit := details.get("audit"):
        fix = audit["fix"]
        return _record(
            Audit,
            details,
            client=_record(ClientInfo, audit["client"]),
            planted=_records(PlantedSecret, audit["planted"]),
            unexercised=_records(Unexercised, audit["unexercised"]),
            fix=fix and _record(Fix, fix, changes=_records(FixChange, fix["changes"])),
        )
    if details.get("guided"):
        return Guided(details["seed"], details["out_of_time"])
    return Merged(details["states"], details["closed"]) if details["merged"] else EverySequence()


def _records(kind: type[Record], stored: list[Json]) -> list[Record]:
    return [_record(kind, each) for each in stored]


def _record(kind: type[Record], stored: Json, **decoded: Any) -> Record:
    given = stored | decoded
    values = {each.name: given[each.name] for each in fields(kind) if each.name in given}
    return kind(**{key: tuple(value) if isinstance(value, list) else value for key, value in values.items()})
