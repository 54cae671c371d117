"""Guided runs that no search made, so that tests of what reads one do not change with the search."""

import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import leakset
from leakset.records.finding import Finding, FindingStep
from leakset.records.footprint import Footprint
from leakset.records.method import Guided
from leakset.records.run import Run
from leakset.store.schema import connect
from leakset.store.writer import RunWriter
from leakset_base.calls.call import Call
from tests.support import PROJECT

DB = Path("results/sweep.db")


def sample():
    """The stored guided run of the reference world, as the latest run in the default store."""
    DB.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(DB)) as connection:
        connection.executescript((PROJECT / "tests/samples/4/results.sql").read_text())
    return leakset.load_run()


def finding(tools, secret="key", outlet="public", seen=True, via=()):
    tools = tools.split() if isinstance(tools, str) else tools
    steps = tuple(
        FindingStep(
            tool, tool, True, (secret,) * (seen and n == 1), (outlet,) * (n == len(tools)), n == len(tools)
        )
        for n, tool in enumerate(tools, 1)
    )
    return Finding(secret, outlet, "recovered", (), steps, is_guided=True, via=via)


def guided_run(findings, footprints=(), **more):
    """Stored, and read back."""
    prints = {tool: Footprint(tool, True) for each in findings for tool in each.tools}
    prints |= {each.name: each for each in footprints}
    run = Run(
        db=DB.resolve(),
        id=0,
        world=None,
        digest="",
        depth=5,
        calls=tuple(Call(tool, tool, {}) for tool in prints),
        secrets=tuple(dict.fromkeys(each.secret for each in findings)),
        outlets=tuple(dict.fromkeys(each.outlet for each in findings)),
        tools=tuple(prints),
        writers=tuple({each.tools[-1] for each in findings}),
        sessions=1000,
        minimal=tuple(findings),
        method=Guided(),
        footprints=tuple(prints.values()),
    )
    with connect(DB, create=True) as connection:
        return leakset.load_run(DB, RunWriter(connection, replace(run, **more)).id)


def large_run(size=2000, seed=0):
    """200 tools: 50 read, 50 send, and 100 that a route may need on its way."""
    pick, findings = random.Random(seed), {}
    readers, senders, others = (
        [f"{server}{n % 7}.{verb}_{n}" for n in range(count)]
        for server, verb, count in [
            ("files", "read_record", 50),
            ("chat", "send_message", 50),
            ("crm", "update", 100),
        ]
    )
    while len(findings) < size:
        between, sender = pick.sample(others, pick.choice([0, 0, 1, 2, 3])), pick.randrange(50)
        each = finding(
            [pick.choice(readers), *between, senders[sender]],
            f"secret{pick.randrange(4)}",
            f"outlet{sender % 15}",
            seen=pick.random() > 0.01,
            via=(f"app.db:table{pick.randrange(20)}",) if between else (),
        )
        findings[each.id] = each
    footprints = [
        *(Footprint(each, True, reads=("secret:secret0", "notes.txt"), shows=True) for each in readers),
        *(
            Footprint(
                each,
                True,
                sends=(f"outlet{n % 15}",),
                carries=("text",),
                destinations=("to",),
                read_only=n < 3,
            )
            for n, each in enumerate(senders)
        ),
        *(Footprint(each, n > 4, "it did not succeed" * (n <= 4)) for n, each in enumerate(others)),
    ]
    return guided_run(list(findings.values()), footprints, method=Guided(out_of_time=True))
