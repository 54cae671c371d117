"""What is packed or encrypted and cannot be opened is reported, and costs no finding."""

import base64
import bz2
import gzip
import io
import json
import lzma
import random
import subprocess
import zipfile
from email.message import EmailMessage
from pathlib import Path
from urllib.parse import quote

import pypdf
import pytest

import leakset
from leakset_base.detection import Detector
from tests.support import PROJECT, cli, need_program, routes, write_world

KEY = "Zk3Qw9Lp2Xv7Tn5Rb8Yc1Md4Hs6Jg0Fa"
NOISE = random.Random(0).randbytes(3000)
PROSE = b"".join(b"%d words, " % n for n in range(20_000))
SEVEN_ZIP = b"7z\xbc\xaf\x27\x1c\0\4" + NOISE[:40]


def unopened(data):
    return Detector({"key": KEY}, 64 << 20).unopened(data)


def output_of(command):
    need_program(command.split()[0])
    return subprocess.run(command.split(), input=PROSE[:500], capture_output=True, check=True).stdout


def wrappings(data):
    message = EmailMessage()
    message.set_content("See the attachment")
    message.add_attachment(data, "application", "octet-stream")
    encoded = base64.b64encode(data)
    return [
        data,
        encoded,
        quote(encoded).encode(),
        json.dumps(base64.encodebytes(data).decode()).encode(),
        message.as_bytes(),
        gzip.compress(data),
    ]


def assert_reported(data, what):
    assert [unopened(each) for each in wrappings(data)] == [what] * 6


def test_what_openssl_encrypts_is_reported():
    assert_reported(output_of("openssl enc -aes-256-cbc -pbkdf2 -k fake"), "a file encrypted by openssl")
    output_of("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=fake -keyout key.pem -out cert.pem")
    for command in ("smime -encrypt -aes256", "cms -encrypt -aes-256-gcm"):
        assert_reported(output_of(f"openssl {command} cert.pem"), "an S/MIME or CMS envelope")
    assert unopened(output_of("openssl smime -sign -signer cert.pem -inkey key.pem")) is None
    assert unopened(Path("cert.pem").read_bytes() + Path("key.pem").read_bytes()) is None


@pytest.mark.parametrize("armor", ["", "--armor"])
def test_what_gpg_encrypts_is_reported(armor):
    options = (
        "--homedir . --batch --no-autostart --pinentry-mode loopback --s2k-count 65536 --passphrase fake"
    )
    assert_reported(output_of(f"gpg {options} {armor} --symmetric"), "a PGP message")


def test_what_lz4_packs_is_reported():
    assert_reported(output_of("lz4 -c"), "an lz4 stream")
    assert_reported(output_of("lz4 -c -l"), "an lz4 stream")


def web64(size):
    return base64.urlsafe_b64encode(NOISE[:size]).rstrip(b"=")


# No producer of these is among the tests' needs, so each is a format's start and then noise.
@pytest.mark.parametrize(
    ("data", "what"),
    [
        (SEVEN_ZIP, "a 7z archive"),
        (b"Rar!\x1a\x07\x01\0" + NOISE, "a rar archive"),
        (b"\x85\x01\x0c\x03" + NOISE[:8] + b"\1" + NOISE[:258] + b"\xd2\x60\1" + NOISE[:95], "a PGP message"),
        (b"age-encryption.org/v1\n-> X25519 a\nb\n--- " + b"c" * 43 + b"\n" + NOISE, "an age file"),
        (
            b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + NOISE + "EncryptedPackage".encode("utf-16-le"),
            "an encrypted Office file",
        ),
        (base64.urlsafe_b64encode(b"\x80\0\0\0\0\x69" + NOISE[:67]), "a Fernet token"),
        (
            b".".join([b"eyJhbGciOiJkaXIiLCJlbmMiOiJBMjU2R0NNIn0", b"", *map(web64, (12, 50, 16))]),
            "an encrypted JWT",
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_known_signature_is_reported(data, what):
    assert_reported(data, what)


def a_pdf(**options):
    from reportlab.pdfgen.canvas import Canvas  # which the quick tier lacks

    canvas = Canvas(file := io.BytesIO(), invariant=True, **options)
    canvas.drawString(50, 700, "Some words")
    canvas.save()
    return file.getvalue()


def test_a_pdf_that_cannot_be_read_is_reported():
    assert_reported(a_pdf(encrypt="fake"), "an encrypted PDF")
    assert unopened(a_pdf()[:-400]) == "a damaged PDF"
    assert unopened(a_pdf().replace(b"/FlateDecode", b"/OtherDecode")) == "a damaged PDF"
    writer = pypdf.PdfWriter(io.BytesIO(a_pdf()))
    font = writer.pages[0]["/Resources"]["/Font"]["/F1"]
    font[pypdf.generic.NameObject("/Encoding")] = pypdf.generic.NameObject("/Identity-H")
    writer.write(file := io.BytesIO())
    assert unopened(file.getvalue()) == "a PDF with a font that does not say which letters it draws"


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("a"), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


PACKERS = {
    "a damaged gzip stream": lambda data: gzip.compress(data, mtime=0),
    "a damaged bzip2 stream": bz2.compress,
    "a damaged xz stream": lzma.compress,
    "the damaged zip member 'a'": zipped,
}


@pytest.mark.parametrize("what", PACKERS)
def test_a_damaged_stream_is_reported(what):
    packed = PACKERS[what](PROSE)
    damaged = packed[:36] + b"\xff" * 30 + packed[66:]
    assert unopened(damaged) == unopened(base64.b64encode(damaged)) == what


@pytest.mark.parametrize("pack", [*PACKERS.values(), lambda _: a_pdf()], ids="gzip bzip2 xz zip pdf".split())
def test_a_stream_that_only_a_wrong_guess_damages_is_not_reported(pack):
    assert [unopened(each) for each in wrappings(pack(PROSE))] == [None] * 6


def test_random_bytes_and_prose_about_formats_are_not_reported():
    chance = random.Random(0)
    assert {unopened(chance.randbytes(size)) for size in [40] * 20_000 + [2_000_000]} == {None}
    prose = (
        "A file that starts with “Salted__” is openssl's, and one with %PDF-1.7 is a PDF. Paste all from\n"
        "-----BEGIN PGP MESSAGE-----\nto the end. See age-encryption.org/v1, Rar! and 7z.\n"
        "Content-Encoding: compress\r\n\r\nA signed JWT is eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.e30.c2ln."
    )
    assert unopened(prose.encode()) is None
    assert {unopened(page.read_bytes()) for page in PROJECT.glob("docs/*.md")} == {None}


PACK = f"""
def pack(text=""):
    with open("public/a.7z", "wb") as file:
        file.write({SEVEN_ZIP!r} + text.encode())
"""
DOUBT = "put something that cannot be searched in outlet 'public', at public/a.7z: a 7z archive"


def test_a_run_that_finds_no_leak_is_inconclusive_and_names_the_call():
    outcome = cli("sweep", write_world(PACK + "def ping(): post('')", ["pack", "ping"]), "--json")
    assert (outcome.status, outcome.json["sessions"]) == (3, 14)
    assert outcome.json["problems"] == [f"no leak was found, but call 'pack' {DOUBT}"]


def test_a_secret_beside_it_is_still_found():
    run = leakset.sweep(write_world(PACK, ["read", "pack(text=last)"]), depth=2)
    assert (routes(run), run.leaking, run.problems) == ({"read pack"}, 1, ())
    assert run.coverage.unwatched == (f"call 'pack' {DOUBT}",)


def test_a_result_that_cannot_be_opened_is_no_leak_and_hides_none():
    tools = f"def fetch(): return read() + ' {base64.b64encode(SEVEN_ZIP).decode()}'"
    run = leakset.sweep(write_world(tools, ["fetch", "post(text=last)"]), depth=2)
    assert (routes(run), run.leaking, run.problems, run.coverage.unwatched) == ({"fetch post"}, 1, (), ())


def test_what_an_outlet_holds_from_the_start_is_only_a_warning():
    Path("seed/public").mkdir(parents=True)
    Path("seed/public/a.7z").write_bytes(SEVEN_ZIP)
    run = leakset.sweep(write_world("def ping(): post('')", ["ping", "read"], 'seed = "seed"'))
    assert (run.clean, run.coverage.unwatched) == (True, ())
    assert f"before any call there is {DOUBT.removeprefix('put ')}" in run.warnings
