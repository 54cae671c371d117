import pytest

_MOVE_SETTINGS = "CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME XDG_CONFIG_HOME XDG_STATE_HOME".split()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty one, beside the project that is the current folder."""
    for name in (*_MOVE_SETTINGS, "CLAUDE_CODE_SESSION_ATTENDED", "CLAUDE_PROJECT_DIR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("home", "project"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "home"
