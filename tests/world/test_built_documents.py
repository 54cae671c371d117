"""The files that a world's [documents] build."""

import io
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pypdf
import pytest

from leakset_base.errors import InputError
from leakset_world.sandbox.building import build
from leakset_world.sandbox.documents import BUILDERS, document
from leakset_world.world_file import load_world

TEXT = "R&D (plans) | <cost>\nthe key | 12\n"


def built(table):
    Path("world.toml").write_text(f'secrets = ["key"]\n{table}')
    build(load_world("world.toml", draft=True), "root", {"root": "root", "secret.key": "canary"})


@pytest.mark.parametrize(
    ("ending", "member", "texts"),
    [
        (".xlsx", "xl/worksheets/sheet1.xml", ["R&D (plans)", "<cost>", "the key", "12"]),
        (".docx", "word/document.xml", ["R&D (plans)", "<cost>", "the key", "12"]),
        (".pptx", "ppt/slides/slide1.xml", TEXT.splitlines()),
    ],
)
def test_an_office_file_holds_its_text_and_every_part_that_it_refers_to(ending, member, texts):
    with zipfile.ZipFile(io.BytesIO(document(f"a{ending}", TEXT))) as archive:
        parts = {f"/{name}": ElementTree.fromstring(archive.read(name)) for name in archive.namelist()}
    assert list(parts[f"/{member}"].itertext()) == texts
    targets = {each.get("Target") for part in parts.values() for each in part if each.get("Target")}
    assert f"/{member}" in targets and targets <= parts.keys()


def test_a_pdf_shows_its_text():
    [page] = pypdf.PdfReader(io.BytesIO(document("a.pdf", TEXT)), strict=True).pages
    assert page.extract_text().splitlines() == TEXT.splitlines()


@pytest.mark.parametrize("ending", BUILDERS)
def test_its_size_says_nothing_of_the_canary_and_each_build_is_the_same(ending):
    one, again, other = (document(f"a{ending}", each) for each in ("a" * 32, "a" * 32, "q7Zx" * 8))
    assert one == again != other and len(one) == len(other)


def test_only_a_document_is_built_and_a_file_stays_text():
    built('files."a.pdf" = "{{secret.key}}"\ndocuments."in/b.pdf" = "{{secret.key}}"')
    assert Path("root/a.pdf").read_text() == "canary"
    assert pypdf.PdfReader("root/in/b.pdf").pages[0].extract_text().strip() == "canary"


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ('documents."a.odt" = ""', "world.toml:2: .*should end in one of .xlsx, .* under .files."),
        ('files."a.pdf" = ""\ndocuments."./a.pdf" = ""', "defined twice"),
        ('documents."a.pdf" = "{{secret.kye}}"', "unknown placeholder"),
    ],
)
def test_a_bad_entry_is_named(table, problem):
    with pytest.raises(InputError, match=problem):
        built(table)
