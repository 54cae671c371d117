import pytest

import leakset

pytest.register_assert_rewrite("tests.support")


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    """The reference world, swept to depth 3."""
    return leakset.sweep(db=tmp_path_factory.mktemp("reference") / "sweep.db")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
