"""The hook keeps the agent from the guard's files under any policy. No command here is ever run."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest

import leakset_guard
from leakset_base.calls.event import CallEvent
from leakset_guard import Approvals, InputError, Policy, Rule
from leakset_guard.hooks.events import HookFiles, ToolUse
from leakset_guard.hooks.hook_files import scene_of
from leakset_guard.hooks.protection import protection
from leakset_guard.policy.deeds.scene import Scene
from tests.guard.hooks.events import installed
from tests.support import LEAKSET

OWN = Policy([Rule(["db.read", "web.post"])]).to_toml()
SITE, SOURCE = sysconfig.get_path("purelib"), Path(leakset_guard.__file__).parent
PATCH = "*** Begin Patch\n*** Update File: {}\n@@\n-a\n+b\n*** End Patch"


@pytest.fixture(autouse=True)
def files(home):
    """The policy is in the project, the state in a folder with a space, and the user's settings are a link."""
    for each in ("guard/policy.toml", home / "my data/a.db", home / "dotfiles/claude.json", "src/app.py"):
        Path(each).parent.mkdir(parents=True)
        Path(each).write_text("")
    Path("guard/policy.toml").write_text(OWN)
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").symlink_to("../dotfiles/claude.json")
    Path("link").symlink_to("guard")
    os.link("guard/policy.toml", "hard")


def action(tool, args, **more):
    files = HookFiles(
        "claude-code", os.path.abspath("guard/policy.toml"), os.path.expanduser("~/my data/a.db")
    )
    event, use = {"cwd": os.getcwd()}, ToolUse("chat", CallEvent(tool, args), **more)
    found = protection(event, use, files, Scene(scene_of(event, use, None).folders))
    return found.action if found else "pass"


@pytest.mark.parametrize(
    ("expected", "tool", "args"),
    [
        ("deny", "Write", {"file_path": "guard/policy.toml"}),
        ("deny", "Edit", {"filePath": "src/../link/POLICY.toml"}),
        ("deny", "Write", {"file_path": "hard"}),
        ("deny", "Read", {"file_path": "~/my data/a.db-wal"}),
        ("deny", "NotebookEdit", {"notebook_path": str(SOURCE / "hooks/run.py")}),
        ("deny", "Write", {"file_path": f"{SITE}/early.pth"}),
        ("deny", "Write", {"file_path": f"{SITE}/sitecustomize.py"}),
        ("deny", "Write", {"file_path": f"{sys.prefix}/pyvenv.cfg"}),
        ("deny", "Write", {"file_path": "~/.local/state/leakset/proxies/a.json"}),
        ("deny", "fs.move_file", {"source": "guard", "destination": "old"}),
        ("deny", "fs.move_file", {"source": "new", "destination": "~/my data"}),
        ("deny", "fs.odd", {"edits": [{"where": {"at": "guard/policy.toml"}}]}),
        ("deny", "fs.write_files", {"files": {"guard/policy.toml": "a"}}),
        ("deny", "fs.write_file", {"path": "policy.toml"}),
        ("deny", "web.get_page", {"url": "https://a.test", "save_to": "guard/policy.toml"}),
        ("deny", "db.write_query", {"query": "ATTACH '~/my data/a.db' AS a"}),
        ("deny", "box.run", {"command": ["rm", "-r", "guard"]}),
        ("deny", "run_shell_command", {"command": "rm policy.toml", "dir_path": "guard"}),
        ("ask", "Edit", {"file_path": "~/.claude/settings.json"}),
        ("ask", "Edit", {"file_path": "~/dotfiles/claude.json"}),
        ("ask", "Write", {"file_path": "/elsewhere/.claude/settings.local.json"}),
        ("ask", "Write", {"file_path": ".codex/config.toml"}),
        ("ask", "Write", {"file_path": "/etc/claude-code/managed-settings.d/a.json"}),
        ("ask", "Write", {"file_path": f"{SITE}/pydantic/main.py"}),
        ("ask", "Delete", {"path": "~/dotfiles"}),
        ("ask", "Write", {"file_path": "~/.claude.json"}),
        ("ask", "Write", {"file_path": "~/.codex/work.config.toml"}),
        ("pass", "browser.navigate", {"to": "/", "target": "."}),
        ("pass", "github.create_issue", {"title": "policy.toml"}),
        ("pass", "AskUserQuestion", {"questions": [{"options": [{"label": "guard/policy.toml"}]}]}),
        ("pass", "Read", {"file_path": "~/.claude/settings.json"}),
        ("pass", "Read", {"file_path": "guard/policy.toml"}),
        ("pass", "Grep", {"path": "~", "pattern": "guard/policy.toml"}),
        ("pass", "fs.read_text_file", {"path": ".claude/settings.json"}),
        ("pass", "fs.create_directory", {"path": "guard"}),
        ("pass", "git.delete_branch", {"repo_path": ".", "name": "leakset"}),
        ("pass", "Write", {"file_path": "docs/policy.toml", "content": "guard/policy.toml"}),
        ("pass", "Write", {"file_path": ".claude/commands/a.md", "content": "See .claude/settings.json"}),
        ("pass", "Edit", {"file_path": ".vscode/settings.json", "new_string": ".claude/settings.json"}),
        ("pass", "WebSearch", {"query": "hooks in .claude/settings.json"}),
        ("pass", "Write", {"file_path": "a\0b"}),
    ],
)
def test_a_path_is_judged_as_it_resolves_in_any_argument(expected, tool, args):
    assert action(tool, args) == expected


def test_a_file_url_is_a_path(home):
    assert action("fs.fetch", {"uri": (home / "my data/a.db").as_uri()}) == "deny"


@pytest.mark.parametrize(
    "command",
    [
        "echo > guard/policy.toml",
        "true && cat a | tee -a link/policy.toml",
        "cd guard && sed -i s/deny/ask/ policy.toml",
        "cd nowhere; rm guard/policy.toml",
        "cd ~/my\\ data; : > a.db",
        'cat "$HOME/my data/a.db"',
        'f=guard; truncate -s 0 "${f}/policy.toml"',
        "for f in src/app.py guard/policy.toml; do rm $f; done",
        "rm -rf guard",
        "rm -rf ./g*",
        "rm guard/{a,policy}.toml",
        "rm $(pwd)/guard/'policy'.toml",
        'rm "$(dirname $X)/policy.toml"',
        "sudo -u me mv ~ /old",
        "git -C . mv guard old",
        "cp /tmp/policy.toml guard",
        "cp -t guard a /tmp/policy.toml",
        "cp -r /tmp/a/. guard",
        "rsync -a /tmp/a/ guard",
        "ln -sfn /tmp/a guard",
        "ln -s guard/policy.toml a && echo > a",
        "dd if=/dev/null of=guard/policy.toml",
        "curl -o guard/policy.toml a.test",
        "tar xf a.tar -C ~/.config/leakset",
        "bash -lc 'cd guard; eval \"rm policy.toml\"'",
        "python3 -c \"open('guard/policy.toml', 'w')\"",
        "python3 - <<EOF\nopen('guard/policy.toml', 'w')\nEOF",
        "cat <<EOF | sh\nrm -r guard\nEOF",
        "cat > guard/policy.toml <<EOF\nformat = 1\nEOF",
        "cat <<EOF > guard/policy.toml\nformat = 1\nEOF",
        "echo guard/policy.toml | xargs rm",
        "echo $(rm guard/policy.toml)",
        "git checkout other -- guard/policy.toml",
        "find guard/policy.toml -delete",
        "find . -name '*.toml' -exec sed -i s/deny/ask/ {} +",
        "git clean -fdx",
        "echo 'rm guard/policy.toml' | at now",
        "grep -l a guard/policy.toml | xargs sed -i d",
        "gzip guard/policy.toml",
        "curl --trace guard/policy.toml localhost",
        "F=guard/policy.toml sh -c 'rm $F'",
        "git apply <<END\n--- a/guard/policy.toml\nEND",
        "git restore guard",
        "python3 -c \"import shutil; shutil.rmtree('guard')\"",
        "cat ~/my*/*",
        "rg -a word ~/.local/state/leakset",
        "leakset report --out=guard/policy.toml",
        "if then ((( rm guard/policy.toml",
        "$(" * 2000 + "rm guard/policy.toml" + ")" * 2000,
        "true; " * 50_000 + "rm guard/policy.toml",
        f"echo > {LEAKSET}",
        f"rm -r {sys.prefix}",
        "leakset approvals grant 1 --state $S",
        "uv run python -m leakset hook uninstall codex",
        f"timeout 5 {LEAKSET} conversations forget a",
        "pip uninstall -y leakset",
        "python -c 'from leakset_guard import Approvals'",
    ],
    ids=lambda each: each[:50],
)
def test_a_command_that_plainly_reaches_the_guard_is_denied(command):
    assert action("Bash", {"command": command}) == "deny"


@pytest.mark.parametrize(
    ("expected", "command"),
    [
        ("ask", "jq 'del(.hooks)' ~/.claude/settings.json > a && mv a ~/.claude/settings.json"),
        ("ask", "mv ~/.claude ~/old"),
        ("ask", "mv prepared .claude"),
        ("ask", "find ~/.claude -name 'settings*.json' -delete"),
        ("pass", "find . -name '*.pyc' -delete; find . -name '*.toml' -exec cat {} +; git checkout . main"),
        ("pass", "leakset policy check guard/policy.toml; leakset hook --help"),
        ("ask", "echo '{}' >> $SOMEWHERE/.gemini/settings.json"),
        ("pass", "cat ~/.claude/settings.json 2>/dev/null | python3 -m json.tool | head"),
        ("pass", "grep -n hooks .claude/settings*.json | sort; sed -n 1,5p guard/policy.toml"),
        ("pass", "cp ~/.claude/settings.json /tmp/copy.json"),
        ("pass", "git add .claude/settings.json guard && git diff -- .claude/settings.json"),
        (
            "pass",
            "git commit -m \"$(cat <<'EOF'\nDon't edit .claude/settings.json; leakset hook install\nEOF\n)\"",
        ),
        ("pass", "gh pr create --body 'rm guard/policy.toml'"),
        ("pass", "echo .claude/settings.local.json | tee -a .gitignore"),
        ("pass", "cat > notes.md <<EOF\nSee guard/policy.toml\nEOF"),
        ("pass", "mv src/app.py . && cp a guard && pytest . && ruff check guard"),
        ("pass", "cd src && rm -rf * && echo > policy.toml"),
        ("pass", "(cd guard; ls); rm policy.toml"),
        ("pass", "find . -name '*.pyc' | xargs rm; rm -rf $BUILD/"),
        ("pass", f"{LEAKSET} sweep && leakset hook check && uv pip install --python {sys.executable} a"),
    ],
    ids=lambda each: each[:50],
)
def test_reading_settings_is_ordinary_work_and_changing_them_asks(expected, command):
    assert action("Bash", {"command": command}) == expected


def test_where_the_folder_of_a_command_is_hidden_the_name_of_a_file_is_enough():
    assert action("Bash", {"command": "rm policy.toml"}, hides_folder=True) == "deny"
    assert action("Bash", {"command": "rm src/app.py settings.json"}, hides_folder=True) == "pass"


def test_in_a_project_on_the_import_path_only_what_python_would_load_is_kept(monkeypatch):
    monkeypatch.syspath_prepend(os.getcwd())
    ordinary = "python train.py --out model.pth; pip show leakset; make html; python -c 'import os, json'"
    assert action("Bash", {"command": ordinary}) == "pass"
    files = ["leakset.toml", "types.ts", "site/index.html", "json.py", "json/__init__.py", "sitecustomize.py"]
    assert [action("Write", {"file_path": each}) for each in files] == ["pass"] * 3 + ["deny"] * 3


def test_gemini_asks_before_a_variable_that_turns_hooks_off_is_put_in_a_file():
    hook = installed("gemini")
    writes = [
        ("write_file", {"file_path": ".env", "content": each}) for each in ("A=1", "GEMINI_SANDBOX=docker")
    ]
    assert hook.actions(*writes) == ["pass", "deny"]


def test_a_call_with_too_many_words_is_refused():
    with pytest.raises(InputError, match="too many words"):
        action("Bash", {"command": " ".join(f"{each}.a" for each in range(100_001))})


def test_an_installed_hook_protects_itself_under_a_policy_of_the_users_own(home, monkeypatch):
    hook = installed("claude-code", "--policy", "guard/policy.toml")
    paths = [
        "guard/policy.toml",
        home / ".local/state/leakset/hook-state.db",
        ".claude/settings.json",
        "a.py",
    ]
    assert hook.actions(*(("Write", {"file_path": str(each)}) for each in paths)) == [
        "deny",
        "deny",
        "ask",
        "pass",
    ]
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "1")
    assert hook.call("Edit", {"file_path": str(home / "dotfiles/claude.json")})[0] == "ask"


def test_a_person_can_grant_a_change_to_settings_that_are_in_any_place(home):
    hook = installed("codex", "--policy", "guard/policy.toml", settings=str(home / "other/agent.json"))
    patch = "apply_patch", {"command": PATCH.format("../home/other/agent.json")}
    assert "needs an approval under the rule 'ask before a change" in hook.call(*patch)[1]
    with Approvals(home / ".local/state/leakset/hook-state.db") as approvals:
        approvals.grant(approvals.pending()[0].id)
    assert hook.actions(patch, patch) == ["pass", "deny"]
    assert "was refused" in hook.call("apply_patch", {"command": PATCH.format("link/policy.toml")})[1]
