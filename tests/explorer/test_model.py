"""A search needs nothing of a world but its model: here, one with no file, process or store."""

from pathlib import Path

from leakset import Call, Run
from leakset.records.answers import Confirmation
from leakset.records.sessions import SessionTable, session_number
from leakset.search.model import Model
from leakset.search.plain import PlainSearch
from leakset_base.calls.trace import Leak, Step, dump_trace


class Safe(Model):
    """It leaks on `open` once the dial has been turned twice."""

    calls, tools, faults = (Call("turn", "turn", {}), Call("open", "open", {})), {}, {}

    def trace(self, session):
        leak = Step("ok", (), ("door",), (Leak("gold", "door", "recovered", ()),))
        return dump_trace(
            tuple(
                leak if call and session[:n].count(0) == 2 else Step("ok") for n, call in enumerate(session)
            )
        )

    def run(self, sessions, twin=False, guarded=True):
        yield [(each, self.trace(each)) for each in sessions]

    def confirm(self, sessions, twin, deadline=None, is_thorough=True):
        return [
            Confirmation(self.trace(each), {"gold": "x"}, [({}, None)] * len(each), []) for each in sessions
        ]


class InMemory:
    def add_sessions(self, table, results):
        for session, text in results:
            table.trace_ids[session_number(table.width, session)] = table.add_trace(text)


def test_a_plain_search_runs_on_any_model():
    run = Run(
        db=Path(),
        id=0,
        world=None,
        digest="",
        depth=4,
        calls=Safe.calls,
        secrets=("gold",),
        outlets=("door",),
    )
    search = PlainSearch(Safe(), InMemory(), SessionTable(2, 4), twin=False)
    search.explore(lambda done, total: None)
    run, problems = search.verify(search.summarise(run))
    assert (run.sessions, run.leaking, problems) == (30, 5, {})
    assert [each.calls for each in run.minimal] == [("turn", "turn", "open")]
