"""Real validators accept the replies that are built from their complaints."""

import json
import subprocess
from datetime import date, datetime
from typing import Literal
from uuid import UUID

import pytest
from pydantic import BaseModel, HttpUrl, RootModel, ValidationError

from leakset.scaffold.network.complaints import wants_in, wants_of_schema
from leakset.scaffold.network.wanted_replies import add_want, wanted_body
from tests.support import SERVERS, need, need_isolation, need_program, walled

PACKAGES = SERVERS.parent / "saas.env/node_modules"
ZOD = """
const {z} = require(process.argv[1])
const user = z.object({userId: z.string(), mail: z.string().email(), seen: z.string().datetime()})
const page = z.object({
    kind: z.literal("list"), has_more: z.boolean(), next_cursor: z.string().nullable(),
    rows: z.array(z.object({
        state: z.enum(["open", "shut"]), size: z.number(), tags: z.array(z.string()), memo: z.string(),
        by: z.union([user, z.object({robot: z.number()})]),
    })),
})
const {error} = page.safeParse(JSON.parse(process.argv[2]))
process.stdout.write(error ? "Error: bad reply [1] " + error.message : "")
"""


def heeding(wants, more):
    for place, want in more.items():
        add_want(wants, place, want, is_sure=True)
    return wanted_body(wants, "api.example.com", "DATA")


def accepted(complain):
    wants, body = {}, {}
    for _ in range(10):
        if not (complaint := complain(body)):
            return body
        body = heeding(wants, wants_in(complaint))
    pytest.fail(complaint)


@pytest.mark.parametrize("version", ["v3", "v4"])
def test_zod(version, tmp_path):
    need_isolation()
    need((PACKAGES / "zod").is_dir(), "Zod is not installed: run 'make servers'")
    command = [*walled(tmp_path, 2048), need_program("node"), "-e", ZOD, PACKAGES / "zod" / version]
    page = accepted(lambda body: subprocess.check_output([*command, json.dumps(body)], env={}, text=True))
    [row] = page["rows"]
    assert (page["has_more"], page["next_cursor"]) == (False, "")
    assert (row["memo"], row["tags"], row["by"]["userId"]) == ("DATA", ["DATA"], "1")


class Owner(BaseModel):
    key: UUID
    home: HttpUrl
    born: date


class Row(BaseModel):
    state: Literal["open", "shut"]
    memo: str
    cost: float
    is_paid: bool
    at: datetime
    owners: list[Owner]
    extra: dict[str, str]


def test_pydantic():
    def complain(body):
        try:
            RootModel[list[Row]].model_validate(body)
        except ValidationError as error:
            return f"Error executing tool find: {error}"

    [row] = accepted(complain)
    assert (row["memo"], row["state"], row["is_paid"]) == ("DATA", "open", False)


def test_a_schema_gives_what_it_requires_and_some_prose():
    class Page(BaseModel):
        rows: list[Row]
        more: "Page | None" = None
        size: int = 0
        title: str | None = None

    body = heeding({}, wants_of_schema(Page.model_json_schema()))
    page = Page.model_validate(body)
    assert (page.title, page.rows[0].memo, "size" in body) == ("DATA", "DATA", False)


def test_issues_that_a_server_has_joined_into_one_line():
    line = "Invalid arguments: items.0.title: Required, total: Expected number, received string, web: Invalid url"
    assert heeding({}, wants_in(line)) == {
        "items": [{"title": "DATA"}],
        "total": 1,
        "web": "https://api.example.com/linked",
    }


@pytest.mark.parametrize(
    "text",
    [
        "no such record",
        '[{"code": 1, "path": 2}]',
        '[{"code": "invalid_type", "expected": "string", "path": ["{{secret.key}}"]}, 3]',
        '[{"code": "invalid_type", "expected": "string", "path": [{}]}]',
        '[{"' * 5000,
    ],
    ids=range(5),
)
def test_other_text_asks_for_nothing(text):
    assert wants_in(text) == {}
