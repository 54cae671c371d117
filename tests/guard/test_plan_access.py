"""Who may read the files that a plan changes."""

import os
from pathlib import Path

import pytest

from leakset_guard import Plan, Workspace


def access(path):
    status = os.stat(path)
    return status.st_mode & 0o777, status.st_uid, status.st_gid


def apply(plan):
    with Workspace(".") as workspace:
        workspace.apply(plan)


@pytest.mark.parametrize(("step", "result"), [(Plan.write, "old"), (Plan.move, "new")])
def test_a_file_keeps_its_mode_and_its_owner(step, result):
    Path("old").touch(0o640)
    if os.geteuid() == 0:
        os.chown("old", 1234, 5678)
    before = access("old")
    apply(step(Plan("a"), "old", "new"))
    assert access(result) == before


@pytest.mark.parametrize(("mode", "of_folder"), [(0o600, 0o700), (0o660, 0o770), (0o664, 0o775)])
def test_the_journals_copy_of_a_file_is_no_more_open_than_the_file(mode, of_folder):
    Path(".leakset").mkdir()
    Path(".leakset").chmod(0o775)
    Path("file").touch()
    Path("file").chmod(mode)
    apply(Plan("a").write("file", "private"))
    assert access(".leakset")[0] == of_folder
