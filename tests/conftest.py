import signal

import pytest

import leakset

pytest.register_assert_rewrite("tests.support", "tests.guard.hooks.real_clients")
pytest_plugins = ["tests.tiers"]

# A script starts a background job with SIGINT ignored, and every command would inherit that. A
# handler is not inherited, so with one here the commands can be interrupted again.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """The reference world, swept to depth 3."""
    return leakset.sweep(db=tmp_path_factory.mktemp("reference") / "sweep.db")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
