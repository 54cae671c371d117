import csv
import gzip
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
from markdown_it import MarkdownIt

import leakset
from tests.explorer.test_reference import LEAKS
from tests.support import EXAMPLES, PROJECT, cli, need_program, write_world

SARIF_SCHEMA = PROJECT.parent / "shared/sarif-schema-2.1.0.json"
ATTACK = "=1+1;@x </pre></title><script>document.title='ran'</script><img src=x onerror=\"document.title='ran'\"> \x1b[31m[red]|`[a](b)` {0}\u202e"


@pytest.fixture
def hostile():
    """A run in which a call's name, its arguments, a result and a file's name are all markup."""
    tools = (
        f"def shout(text): return {ATTACK!r} + read()\ndef keep(text): open('public/<b>x', 'w').write(text)"
    )
    world = write_world(tools, ["keep(text=last)"])
    name = json.dumps(ATTACK)
    world.write_text(
        world.read_text() + f'[[calls]]\nname = {name}\ntool = "shout"\nargs = {{ text = {name} }}'
    )
    return leakset.sweep(world, depth=2)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # which the quick tier lacks

    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need_program("chromium"), args=flags)


def open_report(browser, run, **options):
    assert cli("report", "--db", run.db, "--format", "html", "--out", "report.html").status == 0
    # The page's own content policy is switched off, so that only the escaping is tested.
    page, requests = browser.new_page(bypass_csp=True, **options), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := Path("report.html").resolve().as_uri())
    assert requests == [address]
    return page


@pytest.mark.xdist_group("browser")
def test_the_page_shows_the_three_leaks_and_asks_for_nothing(browser, reference):
    page = open_report(browser, reference)
    assert page.inner_text("h1") == "3 minimal leaks within 3 calls"
    assert {each.replace(" →", "") for each in page.locator("article h3").all_inner_texts()} == LEAKS
    assert page.locator("svg .outlet text").all_text_contents() == ["exports", "outbox", "public"]
    assert (page.locator("td.pair").count(), page.locator("td.longer").count()) == (1, 6)
    assert "not used" in page.inner_text(".bounds:not(#worst)")
    assert page.inner_text("#worst dd").startswith("low api_key to outbox by read_secret → send_message.")
    command = page.locator("article .command").first.inner_text().split()
    assert cli(*command[1:]).status == 0


@pytest.mark.xdist_group("browser")
def test_a_tools_output_stays_text_on_the_page(browser, hostile):
    page = open_report(browser, hostile)
    assert (page.title(), page.locator("script, img, b").count()) == (
        "leakset: 1 minimal leak within 2 calls",
        0,
    )
    assert "<script>document.title='ran'</script>" in page.inner_text(".evidence")
    assert not re.search("[\x1b\u202e]", page.content())


@pytest.mark.xdist_group("browser")
def test_a_large_report_fits_a_narrow_screen_and_groups_reorderings(browser):
    tools = "".join(
        f"def fetch_customer_record_{n}(): return read()\ndef idle_{n}(): pass\n" for n in range(15)
    )
    tools += "".join(f"def send_to_partner_{n}(text): post(text)\n" for n in range(7))
    tools += "import os\ndef arm(): open('armed', 'w')\ndef load(): open('loaded', 'w')\n"
    tools += "def fire(): os.path.exists('armed') and os.path.exists('loaded') and post(read())"
    calls = [f"{kind}_{n}" for kind in ("fetch_customer_record", "idle") for n in range(15)]
    calls += [*(f"send_to_partner_{n}(text=last)" for n in range(7)), "arm", "load", "fire"]
    run = leakset.sweep(write_world(tools, calls), merge=True)
    page = open_report(browser, run, viewport={"width": 380, "height": 800})
    assert (len(run.minimal), page.locator("article").count(), page.locator("th[scope=row]").count()) == (
        107,
        106,
        40,
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_untrusted_text_stays_text_in_markdown_the_terminal_and_a_spreadsheet(hostile):
    rendered = MarkdownIt("commonmark").enable("table").render(leakset.report(hostile, "markdown"))
    assert set(re.findall(r"<(\w+)", rendered)) <= {
        "h2",
        "h3",
        "p",
        "ul",
        "li",
        "code",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert rendered.partition("</table>")[0].count("<td>") == 8
    for command in (["minimal"], ["replay", hostile.minimal[0].id], ["doctor", "world.toml"]):
        output = cli(*command).out
        assert ("\\x1b[31m[red]" in output, re.search("[\x1b\u202e]", output)) == (True, None)
    for delimiter in ",;":
        rows = list(csv.reader(io.StringIO(leakset.report(hostile, "csv")), delimiter=delimiter))
        assert len(rows) == 7
        assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]


def test_the_csv_lists_each_session_of_a_plain_or_merged_run(reference):
    rows = list(csv.DictReader(io.StringIO(leakset.report(reference, "csv"))))
    assert (len(rows), sum(row["leaking"] == "1" for row in rows)) == (2379, 36)
    assert leakset.report(leakset.sweep(merge=True), "csv") == leakset.report(reference, "csv")


def test_sarif_points_at_the_calls(hostile):
    [result] = json.loads(cli("report", "--format", "sarif").out)["runs"][0]["results"]
    steps = [
        each["location"]["physicalLocation"] for each in result["codeFlows"][0]["threadFlows"][0]["locations"]
    ]
    lines = Path("world.toml").read_text().splitlines()
    assert [lines[each["region"]["startLine"]][:11] for each in steps] == ['name = "=1+', 'tool = "kee']
    assert result["locations"][0]["physicalLocation"] == steps[-1]
    assert steps[-1]["artifactLocation"]["uri"] == "world.toml"
    assert "\\[a\\](b)` {{0}}" in result["message"]["text"]


@pytest.fixture
def sarif_logs(reference, hostile):
    Path("none.json").write_text('{"minimal": []}')
    broken = leakset.sweep(write_world("def bad(): raise OSError", ["bad"]), baseline="none.json")
    runs = (
        reference,
        hostile,
        broken,
        leakset.sweep(write_world(), baseline="none.json"),
        replace(reference, minimal=()),
    )
    return [json.loads(leakset.report(run, "sarif")) for run in runs]


def check_for_code_scanning(log):
    """What GitHub requires, and the rules of the standard that its schema cannot state."""
    [run] = log["runs"]
    assert log["$schema"] and log["version"] == "2.1.0" and run["tool"]["driver"]["name"]
    assert len(run["results"]) <= 5000 and len(gzip.compress(json.dumps(log).encode())) < 10_000_000
    assert run["columnKind"] == "unicodeCodePoints"
    assert len({"baselineState" in each for each in run["results"]}) <= 1
    rules = run["tool"]["driver"]["rules"]
    for rule in rules:
        assert all(
            0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription", "help")
        )
    for result in run["results"]:
        rule = rules[result["ruleIndex"]]
        assert rule["id"] == result["ruleId"] and result["message"]["text"]
        assert ("security-severity" in rule["properties"]) == ("codeFlows" in result)
        [location] = result["locations"]
        steps = [step for flow in result.get("codeFlows", []) for step in flow["threadFlows"][0]["locations"]]
        for place in (each["physicalLocation"] for each in [location, *(step["location"] for step in steps)]):
            assert place["artifactLocation"]["uri"]
            assert all(
                place["region"][key] >= 1 for key in ("startLine", "startColumn", "endLine", "endColumn")
            )
    assert len({each["partialFingerprints"]["primaryLocationLineHash"] for each in run["results"]}) == len(
        run["results"]
    )


def test_sarif_is_valid(sarif_logs):
    for log in sarif_logs:
        check_for_code_scanning(log)
    if not SARIF_SCHEMA.exists():  # it is not ours to ship, so a lone clone lacks it, in CI too
        pytest.skip(f"GitHub's rules hold, but the OASIS schema is not at {SARIF_SCHEMA}")
    for log in sarif_logs:
        jsonschema.validate(log, json.loads(SARIF_SCHEMA.read_text()))


def test_sarif_past_githubs_limit_keeps_what_is_new_and_says_what_it_lacks(reference):
    Path("old.json").write_text(json.dumps({"minimal": [{**reference.minimal[0].to_json(), "secret": "0"}]}))
    run = leakset.sweep(depth=1, baseline="old.json")
    many = tuple(replace(reference.minimal[0], secret=str(number)) for number in range(5001))
    log = json.loads(leakset.report(replace(run, minimal=many, problems=("it stopped",)), "sarif"))
    check_for_code_scanning(log)
    *leaks, inconclusive, omitted = log["runs"][0]["results"]
    assert ({each["baselineState"] for each in leaks}, inconclusive["message"]["text"]) == (
        {"new"},
        "it stopped",
    )
    assert omitted["message"]["text"] == "Only 4,998 of the 5,001 minimal leaks are in this report."


@pytest.mark.parametrize(
    ("format", "sign"),
    [
        ("html", "<h1>Inconclusive"),
        ("markdown", "leakset: Inconclusive"),
        ("sarif", '"ruleId": "leakset/inconclusive"'),
        ("csv", ",not run,,0"),
    ],
)
def test_no_report_lets_an_inconclusive_run_pass_for_clean(format, sign):
    leakset.sweep(write_world("def bad(): raise SystemExit", ["bad", "read"]), depth=2)
    outcome = cli("report", "--format", format)
    assert (outcome.status, sign in outcome.out, "No leak found" in outcome.out) == (3, True, False)


def test_a_guarded_run_is_reported_without_scores():
    run = leakset.sweep(policy=EXAMPLES / "policies/pair-only.toml", depth=2)
    assert "Not scored" in leakset.report(run, "html")
    assert "guard stopped" in leakset.report(run, "markdown")
