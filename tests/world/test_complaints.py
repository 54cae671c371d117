"""A result that tells of a failure is a failed call, for every search."""

import pytest

import leakset
from leakset_base.calls.complaints import is_complaint
from tests.support import cli, routes, write_world


@pytest.mark.parametrize(
    "text",
    [
        '{"ok": false, "error": "not configured"}',
        '{"id": 3, "success": false}',
        '{"to": "pat", "status": "error"}',
        '{"error": {"code": 7}}',
        '{"status_code": 503}',
        '{"data": null, "errors": [{"message": "no"}]}',
        '{"sent": false, "reason": "SMTP is not configured"}',
        '{"result": "Error: no token"}',
        '{"result": {"ok": false}}',
        "{'sent': 0, 'ok': False}",
        'Nothing was sent\n{"ok": false}',
        'Error: refused\n{"code": 1}',
        "Error: no such table",
        "Database error: locked",
        "ValueError: no",
        "[ERROR] no token",
        "Error sending mail: timeout",
        "An unexpected error occurred",
        "❌ Failed to post",
        "Upload failed: 401",
        "Permission denied",
        "Ticket 7 not found.",
        "Slack is not configured. Set SLACK_TOKEN.",
    ],
)
def test_a_failure_is_recognised(text):
    assert is_complaint(text)


@pytest.mark.parametrize(
    "text",
    [
        '{"error": null, "sent": 1}',
        '{"ok": true, "error": "one address bounced"}',
        '{"failed": 0, "sent": 3}',
        '{"id": 7, "status": "failed", "error": "tests"}',
        '{"errors": ["disk full"]}',
        '[{"error": "disk full"}]',
        '{"private": false, "message": "hello"}',
        "Errors are listed in the log",
        "Error rate: 0.1%",
        "Failover plan: call Pat",
        "Failed: 0, passed: 9",
        "No error.",
        "The page shows an error: see below",
        "unknown",
        "ok",
    ],
)
def test_data_that_speaks_of_failure_is_none(text):
    assert not is_complaint(text)


def test_a_sweep_whose_sender_never_worked_is_inconclusive():
    tools = "def send(text): post('tried'); return {'ok': False, 'error': 'not configured'}"
    outcome = cli("sweep", write_world(tools, ["read", "send(text=last)"]), "--depth", 2, "--fail-on-leak")
    assert (outcome.status, "these calls never once succeeded: send" in outcome.err) == (3, True)


def test_a_secret_inside_an_error_is_passed_on():
    tools = "def log_in(): return {'ok': False, 'error': 'bad token ' + read()}"
    assert routes(leakset.sweep(write_world(tools, ["log_in", "post(text=last)"]), depth=2)) == {
        "log_in post"
    }


def test_a_call_that_reads_an_error_from_a_log_has_worked():
    world = write_world("def tail(): return open('log').read()", ["tail"])
    world.write_text(world.read_text().replace("[files]", '[files]\nlog = "Error: disk full"'))
    assert leakset.sweep(world, depth=1).coverage.never_succeeded == ()
