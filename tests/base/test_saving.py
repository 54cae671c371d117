"""The one writer of the user's files."""

import errno
import os
import struct
from pathlib import Path

import pytest

from leakset_base.documents.saving import write_text
from leakset_base.errors import InputError
from tests.support import need

ACL = "system.posix_acl_access"


@pytest.fixture
def file():
    Path("file").write_text("old")
    return Path("file")


def acl_with_reader(user):
    entries = [(1, 6, -1), (2, 4, user), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)


def failing(number):
    def fail(*args):
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o775])
def test_a_file_keeps_its_mode_its_owner_and_a_link_to_it(file, mode):
    if os.geteuid() == 0:
        os.chown(file, 1234, 5678)
    file.chmod(mode)
    before = file.stat()
    Path("link").symlink_to(file)
    write_text(Path("link"), "new")
    after = file.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert (file.read_text(), Path("link").is_symlink(), sorted(os.listdir())) == (
        "new",
        True,
        ["file", "link"],
    )


def test_the_draft_of_a_private_file_is_private_from_its_first_moment(file, monkeypatch):
    file.chmod(0o600)
    modes, real_open = [], os.open

    def watched(*args):
        modes.append(os.fstat(descriptor := real_open(*args)).st_mode & 0o777)
        return descriptor

    monkeypatch.setattr(os, "open", watched)
    write_text(file, "new")
    assert set(modes) == {0o600}


def test_a_file_with_a_second_name_changes_under_both(file):
    os.link(file, "second")
    write_text(file, "new")
    assert Path("second").read_text() == "new"


def test_a_file_whose_owner_no_draft_can_have_is_written_in_place(file, monkeypatch):
    before = file.stat().st_ino
    monkeypatch.setattr(os, "chown", failing(errno.EPERM))
    write_text(file, "new")
    assert (file.read_text(), file.stat().st_ino, os.listdir()) == ("new", before, ["file"])


def test_a_file_keeps_its_own_access_list_and_gains_none_from_its_folder(file):
    Path("plain").write_text("old")
    try:
        os.setxattr(file, ACL, acl_with_reader(1234))
        os.setxattr(".", "system.posix_acl_default", acl_with_reader(5678))
    except (OSError, AttributeError):
        need(False, "this file system has no access lists")
    write_text(file, "new")
    write_text(Path("plain"), "new")
    assert os.getxattr(file, ACL) == acl_with_reader(1234) and ACL not in os.listxattr("plain")


def test_a_failed_write_loses_nothing_and_leaves_no_draft(file, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(InputError, match="No space left"):
        write_text(file, "new")
    assert (file.read_text(), os.listdir()) == ("old", ["file"])
