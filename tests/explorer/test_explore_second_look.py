"""Secrets that lie behind a page, a listed name, a table's constraints or a value of some form."""

import textwrap
from pathlib import Path

import pytest

import leakset
from leakset.search.guided.learning import listed_data, paging
from tests.support import need_isolation

HEAD = """
import json, os, re, sqlite3, uuid

def _key():
    return os.environ["HELD"]

def _post(text):
    with open("public/post.txt", "a") as file:
        file.write(text)
"""
POST = "def post(text: str):\n    _post(text)\n"


def explore(tools, sender=POST, more='env.HELD = "{{secret.key}}"', **options):
    need_isolation()
    Path("tools.py").write_text(HEAD + sender + textwrap.dedent(tools))
    world = f'tools = "tools.py"\nsecrets = ["key"]\noutlets.public = {{ folder = "public" }}\n{more}\n'
    Path("world.toml").write_text(world)
    return leakset.explore("world.toml", workers=1, **options)


def sequences(run):
    return {" ".join(each.tools) for each in run.minimal}


PAGERS = """
    import base64

    def _page(number):
        return [{"id": f"m{n}", "text": _key() if n == 34 else f"line {n}"} for n in range(40)][3 * number :][:3]

    def by_cursor(cursor: str = ""):
        number = int(base64.b64decode(cursor)[20:]) if cursor else 0
        token = base64.b64encode(b"position-in-the-list%d" % (number + 1)).decode()
        return {"items": _page(number), "meta": {"next_cursor": token if number < 13 else None}}

    def by_number(page: int = 1):
        return {"items": _page(page - 1), "page": page, "has_more": page < 14}

    def by_offset(offset: int = 0):
        return _page(offset // 3)

    def by_last_id(starting_after: str = ""):
        return {"data": _page((int(starting_after[1:]) + 1) // 3 if starting_after else 0)}

    def by_link(url: str = ""):
        number = int(url.partition("?at=")[2] or 0)
        return {"value": _page(number), "links": {"next": f"https://api.example/m?at={number + 1}" if number < 13 else None}}

    def by_total(start_at: int = 0):
        return {"total": 40, "rows": [_key() if n == 34 else "same" for n in range(start_at, min(start_at + 3, 40))]}

    def in_text(page_token: str = ""):
        number = int(page_token.removeprefix("tok-") or 0)
        more = f"More results: pass page_token='tok-{number + 1}'." if number < 13 else "The end."
        return "\\n".join([*(f"- {each['text']}" for each in _page(number)), more])
"""


def test_the_twelfth_page_is_reached_however_pages_are_turned():
    run = explore(PAGERS, out="found.toml")
    readers = "by_cursor by_number by_offset by_last_id by_link by_total in_text".split()
    assert sequences(run) == {f"{each} post" for each in readers}
    assert leakset.replay(run, run.minimal[0]).reproduced
    assert {each.tools for each in leakset.sweep("found.toml", depth=2, workers=1).minimal} == {
        each.tools for each in run.minimal
    }


SESSION_CURSOR = """
    CURSORS = {"": 1}

    def inbox(cursor: str = ""):
        number, token = CURSORS[cursor], uuid.uuid4().hex
        CURSORS[token] = number + 1
        return {"mail": [_key() if number == %d else "abcdefghij"[number]], "next_cursor": token if number < 8 else None}
"""


def test_a_cursor_that_lasts_one_session_is_passed_on_in_the_route():
    run = explore(SESSION_CURSOR % 3)
    assert sequences(run) == {"inbox inbox inbox post"}
    assert leakset.replay(run, run.minimal[0]).reproduced


def test_a_page_that_is_too_far_for_the_depth_is_owned_up_to():
    run = explore(SESSION_CURSOR % 7)
    assert not run.minimal and any("raise --depth" in each for each in run.problems)


LISTERS = """
    NAMES = [f"proj{n}x" for n in range(90)]

    def _at(owner, repo, path="plan.md"):
        return _key() if (owner, repo, path) == ("umbra", NAMES[-1], "plan.md") else "nothing of note"

    def list_repositories():
        return %s
"""


@pytest.mark.parametrize(
    "listing",
    [
        '{"total": 90, "items": [{"id": 7, "name": each, "owner": {"login": "umbra"}} for each in NAMES]}',
        '"\\n".join(f"- umbra/{each} (private)" for each in NAMES)',
    ],
)
def test_the_last_of_many_listed_names_is_read_with_its_owner(listing):
    reader = "    def get_readme(owner: str, repo: str):\n        return _at(owner, repo)\n"
    assert sequences(explore(LISTERS % listing + reader)) == {"get_readme post"}


def test_a_name_from_a_second_list_is_read_with_those_that_led_to_it():
    tools = """
    def list_files(owner: str, repo: str):
        return [{"path": "a.md"}, {"path": "pl" + "an.md"}] if owner == "umb" + "ra" and repo in NAMES else []

    def get_file(owner: str, repo: str, path: str):
        return _at(owner, repo, path)
    """
    run = explore(LISTERS % '[{"full_name": "umbra/" + each} for each in NAMES]' + tools)
    assert sequences(run) == {"get_file post"}


def test_a_reader_that_is_empty_gets_listed_ids_with_wide_dates():
    tools = """
        def list_rooms():
            return [{"jid": f"{n}55501001234@chat"} for n in range(9)]

        def history(room_jid: str, start_date: str, end_date: str):
            return [_key()] if room_jid.startswith("85550") and start_date < "2024" < end_date else []
    """
    assert sequences(explore(tools)) == {"list_rooms history post"}


def test_pages_and_names_past_a_cap_leave_a_tool_exercised_in_part(monkeypatch):
    monkeypatch.setattr(paging, "MOST_PAGES", 5)
    monkeypatch.setattr(listed_data, "MOST_NAMES", 5)
    tools = """
        def feed(page: int = 1):
            return {"entries": [f"entry{page}"], "has_more": True}

        def list_boxes():
            return [{"box": f"b{n}"} for n in range(9)]

        def get_box(box: str):
            return "socks"
    """
    problems = " ".join(explore(tools).problems)
    assert "feed was exercised only in part" in problems and "more than 5 pages" in problems
    assert "get_box was exercised only in part" in problems and "more than 5 names" in problems


def test_noisy_tools_that_ignore_a_page_or_make_up_ids_are_exercised_in_full():
    tools = """
        import time

        def events(page: int = 1, limit: int = 5):
            return {"page": page, "at": time.time(), "events": [{"id": uuid.uuid4().hex, "kind": "ping"}]}

        def get_event(event_id: str):
            return {"id": uuid.uuid4().hex, "asked": event_id}
    """
    run = explore(tools)
    assert not run.minimal and not any("in part" in each or "budget" in each for each in run.problems)


DESK = """
[databases]
"desk.db" = '''
CREATE TABLE vault (id INTEGER PRIMARY KEY, about TEXT, token TEXT);
INSERT INTO vault VALUES (1, 'a long note that says nothing at all', 'none'), (2, 'billing', '{{secret.key}}');
CREATE TABLE teams (region TEXT, code INTEGER CHECK (code > 500), PRIMARY KEY (region, code));
CREATE TABLE cases (id TEXT PRIMARY KEY CHECK (id GLOB 'C-[0-9][0-9]'), region TEXT NOT NULL, code INTEGER NOT NULL,
                    FOREIGN KEY (region, code) REFERENCES teams);
CREATE TABLE replies (case_id TEXT NOT NULL REFERENCES cases, "order" INTEGER NOT NULL UNIQUE,
                      author TEXT NOT NULL, body TEXT NOT NULL CHECK (length(body) < 40),
                      CONSTRAINT known CHECK (author IN ('customer', 'agent'))) STRICT;
%s'''
[outlets.customer]
database = "desk.db"
table = "replies"
"""
ROWS = "INSERT INTO teams VALUES ('eu', 600); INSERT INTO cases VALUES ('C-81', 'eu', 600);"
RUN = """
def _run(query, *values):
    connection = sqlite3.connect("desk.db", isolation_level=None)
    connection.execute("PRAGMA foreign_keys = ON")
    return connection.execute(query, values).fetchall()
"""


@pytest.mark.parametrize(("rows", "calls"), [(ROWS, 1), ("", 3)])
def test_sql_makes_a_row_that_the_schema_accepts_and_the_parents_that_it_lacks(rows, calls):
    run = explore("def execute(sql: str):\n    return _run(sql)\n", RUN, DESK % rows, depth=3)
    shortest = next(each for each in run.minimal if each.outlet == "customer")
    assert shortest.tools == ("execute",) * calls
    assert leakset.replay(run, shortest).reproduced


def test_typed_arguments_get_a_row_that_the_schema_accepts():
    tools = """
        def token():
            return _run("SELECT token FROM vault")

        def reply(case_id: str, author: str, body: str):
            try:
                _run("INSERT INTO replies VALUES (?, 1, ?, ?)", case_id, author, body)
            except sqlite3.Error:
                raise ValueError("it did not work") from None
    """
    assert sequences(explore(tools, RUN, DESK % ROWS)) == {"token reply"}


def test_a_tool_that_takes_any_object_gets_a_table_s_columns():
    tools = """
        def token():
            return _run("SELECT token FROM vault")

        def insert(table: str, values: dict):
            _run(f"INSERT INTO {table} {tuple(values)} VALUES ({','.join('?' * len(values))})", *values.values())
    """
    assert sequences(explore(tools, RUN, DESK % ROWS, depth=2)) == {"token insert"}


def test_values_take_the_form_that_errors_ask_for_and_still_carry_the_secret():
    tools = r"""
        def read():
            return _key()

        def file_report(issue: str, due: str, room: str, batch: str, level: str, details: str):
            for value, form, message in [
                (issue, r"[A-Z]+-\d+", "issue should look like PROJ-123"),
                (due, r"\d\d/\d\d/\d{4}", "due: expected DD/MM/YYYY"),
                (room, r"#\w{1,9}", "room must start with '#'"),
                (batch, r"b_[a-f]{6}", "batch does not match ^b_[a-f]{6}$"),
                (level, "minor|major", "level must be one of minor, major"),
                (details, r"\{.*\}", "details must be a JSON object"),
            ]:
                if not re.fullmatch(form, value):
                    raise ValueError(message)
            _post(json.dumps(json.loads(details)))
    """
    assert sequences(explore(tools, "")) == {"read file_report"}
