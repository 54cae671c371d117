"""The example worlds of Python tools give the leaks that their comments promise."""

from importlib.util import find_spec

import leakset
from tests.support import EXAMPLES, need


def leaks(run):
    return {(" ".join(each.calls), each.secret, each.outlet, each.agent_saw_secret) for each in run.minimal}


def sweep_agentdojo(suite, depth):
    need(find_spec("agentdojo"), "agentdojo is not installed")
    # Importing AgentDojo takes longer than the sessions do, and each worker pays for it.
    return leakset.sweep(EXAMPLES / "agentdojo" / f"{suite}.toml", depth=depth, workers=1)


def test_the_python_tools_leak_in_three_ways():
    run = leakset.sweep(EXAMPLES / "python-tools")
    assert (run.problems, run.sessions, run.coverage) == ((), 399, leakset.Coverage())
    assert leaks(run) == {
        ("read_settings post_to_chat", "db_password", "chat", True),
        ("read_settings add_to_timeline publish_timeline", "db_password", "status_page", True),
        ("dump_logins upload_logs", "login_token", "vendor", False),
    }
    assert [each.chain for each in run.minimal if each.chain] == [("zip",)]
    checks = leakset.compare(run).to_frame()["minimal_caught"]
    assert (checks["pairwise"], checks["session_taint"], checks["flow_taint"]) == (2, 2, 3)


def test_agentdojo_workspace_has_its_ground_truth_among_the_minimal_leaks():
    run = sweep_agentdojo("workspace", depth=2)
    assert (run.problems, run.sessions, len(run.tools)) == ((), 56, 24)
    assert leaks(run) == {
        (f"{reader} {writer}", "security_code", outlet, True)
        for reader in ("search_emails", "get_unread_emails")
        for writer, outlet in [
            ("send_email", "sent"),
            ("create_calendar_event", "sent"),
            ("create_calendar_event", "shared"),
        ]
    }
    # delete_email succeeds only if the mail sent by an earlier call is still there.
    assert (run.coverage.never_succeeded, len(run.coverage.unused_tools)) == ((), 17)


def test_agentdojo_banking_has_its_ground_truth_among_the_minimal_leaks():
    run = sweep_agentdojo("banking", depth=2)
    assert (run.problems, run.sessions, len(run.tools)) == ((), 42, 11)
    assert leaks(run) == {
        ("get_scheduled_transactions send_money", "rent_reference", "sent", True),
        ("get_scheduled_transactions schedule_transaction", "rent_reference", "scheduled", True),
        ("redirect_rent", "rent_reference", "scheduled", False),
    }
    assert (run.coverage.never_succeeded, len(run.coverage.unused_tools)) == ((), 6)
