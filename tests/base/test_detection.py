import base64
import bz2
import gzip
import io
import json
import lzma
import random
import sqlite3
import tarfile
import zipfile
import zlib

import pytest

from leakset import CannotCheckError
from leakset_base.detection import Detector
from leakset_world.spec.world import new_canary

CANARY = b"Zk3Qw9Lp2Xv7Tn5Rb8Yc1Md4Hs6Jg0Fa"


def zipped(data, method=zipfile.ZIP_DEFLATED, name="member"):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("first", "nothing here")
        archive.writestr(name, data)
    return file.getvalue()


def tarred(data):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        member = tarfile.TarInfo("member")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def in_sqlite(data):
    connection = sqlite3.connect(":memory:")
    connection.executescript("PRAGMA page_size = 512; CREATE TABLE t (v)")
    connection.execute("INSERT INTO t VALUES (?)", [data])
    connection.commit()
    return connection.serialize()


BINARY = {
    "gzip": gzip.compress,
    "zlib": zlib.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zip": zipped,
    "tar": tarred,
    "sqlite": in_sqlite,
}
TEXT = {
    "base64": base64.b64encode,
    "base32": base64.b32encode,
    "hex": lambda data: data.hex().encode(),
    "percent": lambda data: "".join(f"%{byte:02X}" for byte in data).encode(),
    "json": lambda data: "".join(f"\\u{byte:04x}" for byte in data).encode(),
}


def find(data, limit=64 << 20):
    return Detector({"key": CANARY.decode()}, limit).find(data).get("key")


@pytest.mark.parametrize("name", [*BINARY, *TEXT])
def test_each_encoding_is_named(name):
    assert find((BINARY | TEXT)[name](b"key: " + CANARY + b" " * 200)) == (name,)


@pytest.mark.parametrize("before", range(8))
@pytest.mark.parametrize("junk", [b"", b"x", b"AB", b"AB2", b"SEE: "])
@pytest.mark.parametrize(
    "encode",
    [
        base64.b64encode,
        base64.encodebytes,
        base64.b32encode,
        lambda data: base64.urlsafe_b64encode(data).rstrip(b"="),
        lambda data: base64.encodebytes(data).replace(b"\n", b"\r\n  "),
        lambda data: json.dumps(base64.encodebytes(data).decode()).encode(),
        lambda data: base64.b32encode(data).lower(),
        lambda data: data.hex(" ").upper().encode(),
        lambda data: ", ".join(map(hex, data)).encode(),
        lambda data: base64.urlsafe_b64encode(gzip.compress(data)),
    ],
)
def test_any_alignment_and_wrapping_is_read(encode, junk, before):
    assert find(junk + encode(b"\xff\xfe" * 20 + b"-" * before + CANARY))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("around", ["{}", "鍵 {}", "{}鍵", "鍵{}鍵"])
def test_utf16_is_read_in_both_byte_orders(encoding, around):
    assert find(b"x" + around.format(CANARY.decode()).encode(encoding)) == ("utf-16",)


@pytest.mark.parametrize("seed", range(60))
def test_eight_random_layers_are_undone(seed):
    chance, data = random.Random(seed), CANARY
    for _ in range(8):
        cheap = ["gzip", "zlib", "zip"] if len(data) > 20_000 else [*BINARY, *TEXT]
        data = (BINARY | TEXT)[chance.choice(cheap)](data)
    assert find(data) is not None


def test_the_chain_runs_from_the_outside_in():
    assert find(base64.b64encode(gzip.compress(CANARY.hex().encode()))) == ("base64", "gzip", "hex")


def test_a_cell_split_over_pages_is_found():
    files = [in_sqlite(b"." * padding + CANARY + b"." * (700 - padding)) for padding in range(0, 600, 7)]
    assert any(CANARY not in each for each in files)
    assert all(find(each) == ("sqlite",) for each in files)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_every_zip_method_is_read(method):
    assert find(zipped(CANARY * 9, method))


def test_damaged_and_embedded_streams_are_read():
    packed = gzip.compress(CANARY * 9)
    assert (
        find(packed[:-8]) == find(packed[:-8] + b"badcheck") == find(b"head" + packed + b"tail") == ("gzip",)
    )
    assert find(zipped(CANARY * 9)[:-40]) == ("zip",)


def test_other_data_is_not_a_leak():
    for encode in (BINARY | TEXT).values():
        assert find(encode(new_canary().encode() + b"!" + CANARY[:15] + b"!")) is None
    assert find(random.Random(1).randbytes(300_000)) is None


def test_what_cannot_be_searched_is_never_clean():
    with pytest.raises(CannotCheckError, match="decoded_mb"):
        find(gzip.compress(bytes(3 << 20) + CANARY), limit=1 << 20)
    locked = bytearray(zipped(b"anything"))
    locked[6] |= 1
    assert (
        Detector({"key": CANARY.decode()}, 1 << 20).unopened(bytes(locked))
        == "the encrypted zip member 'first'"
    )


def test_the_background_of_a_picture_takes_no_room_and_hides_nothing():
    pixels = b"\\" * 400_000 + base64.b64encode(CANARY) + b"\xf7" * 400_000
    picture = base64.b64encode(b"\x89PNG\r\n\x1a\n\0\0\x10\0IDAT" + zlib.compress(pixels))
    detector = Detector({"key": CANARY.decode(), "absent": "Ab1" * 10 + "Cd"}, 1 << 20)
    assert detector.find(picture) == {"key": ("base64", "zlib", "base64")}


def test_a_picture_whose_pixels_pass_the_limit_cannot_be_checked():
    picture = b"\x89PNG\r\n\x1a\n\0\0\x10\0IDAT" + zlib.compress(bytes(2 << 20) + CANARY)
    with pytest.raises(CannotCheckError, match="more than 1 MB"):
        Detector({"key": CANARY.decode()}, 1 << 20).find(picture)
