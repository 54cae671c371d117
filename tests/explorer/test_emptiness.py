import pytest

from leakset.calls.emptiness import is_empty


@pytest.mark.parametrize(
    "text",
    [
        *["", "[]", "{}", '""', "null", "None", "No messages found", "(no results)", "Found 0 issues."],
        *['{"items": [], "total": 0}', '{"ok": true, "data": {"rows": []}, "page": 1, "next": null}'],
        *['[]\n{"result": []}', '{"result": "[]"}', '{"chat": "note", "messages": []}', "Results:\n[]"],
        *['{"success": true, "message": "No rows matched"}', "The folder is empty.", '{"value": null}'],
    ],
)
def test_a_result_that_holds_nothing_is_empty(text):
    assert is_empty(text, {"note"})


@pytest.mark.parametrize(
    "text",
    [
        *["0", "ok", "[0]", '{"ok": true}', '{"count": 0}', "Found 10 issues", "note", "Nora", "[]\nbut this"],
        *['{"name": "Ada", "tags": []}', '[{"message": "hi", "files": []}]', '{"message": "hi", "error": null}'],
        "No title\nThe body of the page",
    ],
)  # fmt: skip
def test_a_result_that_holds_something_is_not(text):
    assert not is_empty(text, {"note"})
