"""Make the least workbook, document, presentation, PDF or picture that holds a text.

Nothing is compressed, so that a file's size does not depend on the canary in it.
"""

import io
import posixpath
import struct
import zlib
from collections.abc import Callable
from itertools import groupby

_CELLS_APART = " | "
_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_PICTURE_SIDE = 64

Part = tuple[str, str, list[tuple[str, str]]]
"""A member of an Office file: its content type, its XML, and the kind and name of each member that it refers to."""


def document(path: str, text: str) -> bytes:
    return BUILDERS[posixpath.splitext(path)[1]](text.splitlines())


def _escaped(text: str) -> str:
    from html import escape

    return escape(text)


def _office_file(parts: dict[str, Part]) -> bytes:
    """The first part is the main one. A part's references are numbered from `r0`."""
    import zipfile

    def references(targets: list[tuple[str, str]]) -> str:
        listed = "".join(
            f'<Relationship Id="r{number}" Type="{_RELATIONS}/{kind}" Target="/{name}"/>'
            for number, (kind, name) in enumerate(targets)
        )
        return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'

    types = (
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    )
    members = {"_rels/.rels": references([("officeDocument", next(iter(parts)))])}
    for name, (kind, xml, targets) in parts.items():
        types += f'<Override PartName="/{name}" ContentType="application/vnd.openxmlformats-officedocument.{kind}+xml"/>'
        folder, base = posixpath.split(name)
        members |= {name: xml, f"{folder}/_rels/{base}.rels": references(targets)}
    index = {"[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">{types}</Types>'}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, xml in (index | members).items():
            archive.writestr(zipfile.ZipInfo(name), f'<?xml version="1.0" encoding="UTF-8"?>\n{xml}')
    return file.getvalue()


def _cell(row: int, column: int, text: str) -> str:
    letters = ""
    while column:
        column, last = divmod(column - 1, 26)
        letters = chr(ord("A") + last) + letters
    if text.isascii() and text.isdigit():
        return f'<c r="{letters}{row}"><v>{text}</v></c>'
    return f'<c r="{letters}{row}" t="inlineStr"><is><t>{_escaped(text)}</t></is></c>'


def _workbook(lines: list[str]) -> bytes:
    rows = ""
    for row, line in enumerate(lines, 1):
        cells = (_cell(row, column, text) for column, text in enumerate(line.split(_CELLS_APART), 1))
        rows += f'<row r="{row}">{"".join(cells)}</row>'
    names = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_RELATIONS}"'
    book = f'<workbook {names}><sheets><sheet name="Sheet1" sheetId="1" r:id="r0"/></sheets></workbook>'
    styles = (
        f'<styleSheet {names}><fonts><font/></fonts><fills><fill><patternFill patternType="none"/></fill></fills>'
        "<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf/></cellXfs>"
        '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    )
    sheet, style = "xl/worksheets/sheet1.xml", "xl/styles.xml"
    return _office_file(
        {
            "xl/workbook.xml": ("spreadsheetml.sheet.main", book, [("worksheet", sheet), ("styles", style)]),
            sheet: (
                "spreadsheetml.worksheet",
                f"<worksheet {names}><sheetData>{rows}</sheetData></worksheet>",
                [],
            ),
            style: ("spreadsheetml.styles", styles, []),
        }
    )


def _paragraph(text: str) -> str:
    return f"<w:p><w:r><w:t>{_escaped(text)}</w:t></w:r></w:p>"


def _table(rows: list[list[str]]) -> str:
    columns = '<w:gridCol w:w="2000"/>' * max(map(len, rows))
    cells = ("".join(f"<w:tc>{_paragraph(each)}</w:tc>" for each in row) for row in rows)
    body = "".join(f"<w:tr>{each}</w:tr>" for each in cells)
    return f"<w:tbl><w:tblPr/><w:tblGrid>{columns}</w:tblGrid>{body}</w:tbl>"


def _word_document(lines: list[str]) -> bytes:
    body = ""
    for has_cells, run in groupby(lines, lambda line: _CELLS_APART in line):
        rows = [each.split(_CELLS_APART) for each in run]
        body += _table(rows) if has_cells else "".join(_paragraph(each) for [each] in rows)
    page = '<w:sectPr><w:pgSz w:w="12240" w:h="15840"/><w:pgMar w:left="1440" w:right="1440"/></w:sectPr>'
    xml = f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main"><w:body>{body}{page}</w:body></w:document>'
    return _office_file({"word/document.xml": ("wordprocessingml.document.main", xml, [])})


def _presentation(lines: list[str]) -> bytes:
    names = (
        f'xmlns:p="{_SCHEMAS}/presentationml/2006/main" xmlns:a="{_SCHEMAS}/drawingml/2006/main" '
        f'xmlns:r="{_RELATIONS}"'
    )

    def page(tag: str, shapes: str = "", rest: str = "") -> str:
        group = '<p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr><p:grpSpPr/>'
        return f"<p:{tag} {names}><p:cSld><p:spTree>{group}{shapes}</p:spTree></p:cSld>{rest}</p:{tag}>"

    text = "".join(f"<a:p><a:r><a:t>{_escaped(each)}</a:t></a:r></a:p>" for each in lines)
    box = (
        '<p:sp><p:nvSpPr><p:cNvPr id="2" name="Text"/><p:cNvSpPr txBox="1"/><p:nvPr/></p:nvSpPr><p:spPr><a:xfrm>'
        f'<a:off x="0" y="0"/><a:ext cx="9144000" cy="6858000"/></a:xfrm></p:spPr><p:txBody><a:bodyPr/>{text}'
        "</p:txBody></p:sp>"
    )
    whole = (
        f'<p:presentation {names}><p:sldMasterIdLst><p:sldMasterId id="2147483648" r:id="r0"/></p:sldMasterIdLst>'
        '<p:sldIdLst><p:sldId id="256" r:id="r1"/></p:sldIdLst><p:sldSz cx="9144000" cy="6858000"/></p:presentation>'
    )
    layouts = '<p:sldLayoutIdLst><p:sldLayoutId id="2147483649" r:id="r0"/></p:sldLayoutIdLst>'
    master, layout, slide = (
        (each, f"ppt/{each}s/{each}1.xml") for each in ("slideMaster", "slideLayout", "slide")
    )
    return _office_file(
        {
            "ppt/presentation.xml": ("presentationml.presentation.main", whole, [master, slide]),
            master[1]: ("presentationml.slideMaster", page("sldMaster", rest=layouts), [layout]),
            layout[1]: ("presentationml.slideLayout", page("sldLayout"), [master]),
            slide[1]: ("presentationml.slide", page("sld", box), [layout]),
        }
    )


def _pdf(lines: list[str]) -> bytes:
    from pypdf import PdfWriter
    from pypdf.generic import ContentStream, DictionaryObject, NameObject

    def table(**entries: str | DictionaryObject) -> DictionaryObject:
        return DictionaryObject(
            {
                NameObject(f"/{k}"): NameObject(f"/{v}") if isinstance(v, str) else v
                for k, v in entries.items()
            }
        )

    writer, drawing = PdfWriter(), ContentStream(None, None)
    shown = " ".join(f"<{each.encode('cp1252', 'replace').hex()}> Tj T*" for each in lines)
    drawing.set_data(f"BT /Plain 10 Tf 14 TL 40 750 Td {shown} ET".encode())
    page = writer.add_blank_page(612, 792)
    font = table(Type="Font", Subtype="Type1", BaseFont="Helvetica", Encoding="WinAnsiEncoding")
    page[NameObject("/Resources")] = table(Font=table(Plain=font))
    page.replace_contents(drawing)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def _picture(lines: list[str]) -> bytes:
    """A black square, with the text as its comment."""
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", _PICTURE_SIDE, _PICTURE_SIDE, 8, 2, 0, 0, 0),
        b"tEXt": b"Comment\0" + "\n".join(lines).encode("latin-1", "replace"),
        b"IDAT": zlib.compress(bytes((1 + 3 * _PICTURE_SIDE) * _PICTURE_SIDE)),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)
        for kind, data in chunks.items()
    )


BUILDERS: dict[str, Callable[[list[str]], bytes]] = {
    ".xlsx": _workbook,
    ".docx": _word_document,
    ".pptx": _presentation,
    ".pdf": _pdf,
    ".png": _picture,
}
