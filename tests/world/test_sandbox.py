import mmap
import os
import random
import shutil
import time
from contextlib import suppress

import pytest

from leakset_world.sandbox.sandbox import Sandbox, _is_settled
from leakset_world.sandbox.watched import WatchedSandbox
from tests.support import wait_until


def rewrite_in_disguise(path, _=None):
    before = os.stat(path)
    if os.path.isfile(path):
        path.write_bytes(b"?" * before.st_size)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = [
    rewrite_in_disguise,
    lambda path, _: path.write_text("new"),
    lambda path, _: path.unlink(),
    lambda path, _: path.mkdir(),
    lambda path, _: shutil.rmtree(path),
    lambda path, _: path.chmod(0o700 if path.is_dir() else 0o400),
    lambda path, _: os.utime(path, (1, 1)),
    lambda path, other: path.rename(other),
    lambda path, other: path.symlink_to(other),
    lambda path, other: os.link(other, path),
]


@pytest.fixture
def box(tmp_path):
    (tmp_path / "box/a").mkdir(parents=True)
    for name in ("a/x", "y"):
        (tmp_path / "box" / name).write_text(name * 5)
    return tmp_path / "box"


@pytest.mark.parametrize("kind", [Sandbox, WatchedSandbox])
@pytest.mark.parametrize("seed", range(5))
def test_any_changes_are_seen_and_undone(box, kind, seed):
    chance, sandbox = random.Random(seed), kind(str(box))
    images = [sandbox.capture()]
    paths = [box / name for name in ("a", "a/x", "a/z", "y", "b", "b/x")]
    for _ in range(150):
        image = chance.choice([images[0], chance.choice(images)])
        sandbox.restore(image)
        assert Sandbox(str(box)).capture() == image
        for _ in range(chance.randint(0, 4)):
            with suppress(OSError):
                chance.choice(CHANGES)(chance.choice(paths), chance.choice(paths))
        images.append(sandbox.capture())
        assert images[-1] == Sandbox(str(box)).capture()


def wait_until_settled(box):
    """Until a sandbox may trust the change times of its files."""
    wait_until(lambda: all(_is_settled(each.lstat().st_ctime_ns, time.time_ns()) for each in box.iterdir()))


def test_a_disguised_rewrite_is_undone_in_a_large_world(box):
    for number in range(400):
        (box / f"file{number}").write_text("original")
    sandbox = Sandbox(str(box))
    image = sandbox.capture()
    wait_until_settled(box)
    sandbox.restore(image)
    rewrite_in_disguise(box / "file7")
    sandbox.restore(image)
    assert (box / "file7").read_text() == "original"


def test_a_write_through_a_memory_map_is_undone(box):
    sandbox = Sandbox(str(box))
    image = sandbox.capture()
    with open(box / "y", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:1] = b"y"
        wait_until_settled(box)
        sandbox.restore(image)
        memory[:1] = b"!"
        sandbox.restore(image)
    assert (box / "y").read_text() == "yyyyy"


def test_a_restore_does_not_follow_links_out(box, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/x").write_text("mine")
    sandbox = Sandbox(str(box))
    image = sandbox.capture()
    shutil.rmtree(box / "a")
    (box / "a").symlink_to(tmp_path / "outside")
    sandbox.restore(image)
    assert (tmp_path / "outside/x").read_text() == "mine"
    assert (box / "a/x").read_text() == "a/x" * 5
