"""A workbook's XML, for what openpyxl does not tell or does not keep. Rows and columns count from 1 here."""

import posixpath
from collections.abc import Iterable, Iterator
from copy import deepcopy
from io import BytesIO
from typing import IO
from zipfile import ZipFile

from lxml import etree
from lxml.etree import _Element as Element
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.worksheet.cell_range import CellRange

_OPTIONS = {"resolve_entities": "internal", "remove_comments": True, "remove_pis": True, "huge_tree": True}


class SheetXml:
    """One sheet. Its rows may be too many to hold, so they come one at a time, and `frame` is all the rest."""

    def __init__(self, content: bytes, title: str) -> None:
        self.archive = ZipFile(BytesIO(content))
        (self.book_part,) = self._related("", "officeDocument").values()
        self.book = self._read(self.book_part)
        sheets = self.book.findall("{*}sheets/{*}sheet")
        self.index = [sheet.get("name") for sheet in sheets].index(title)
        (link,) = sheets[self.index].xpath("@*[local-name() = 'id']")
        self.part = self._related(self.book_part, "worksheet")[link]
        self.tables = {part: self._read(part) for part in self._related(self.part, "table").values()}  # Excel's own
        self.hidden_rows: set[int] = set()
        self.last_rows: dict[int, int] = {}  # of each column that is in use, even by an empty formula

        parser = _parser(self.archive.open(self.part), "row")
        for number, row in _numbered(parser):
            if is_hidden(row):
                self.hidden_rows.add(number)
            self.last_rows |= {column: number for column, cell in cells_of(row).items() if len(cell)}
        self.frame = parser.root
        self.columns = self.frame.findall("{*}cols/{*}col")
        self.merged = list(map(area_of, self.frame.iterfind("{*}mergeCells/{*}mergeCell")))

    def rows(self) -> Iterator[tuple[int, Element]]:
        return _numbered(_parser(self.archive.open(self.part), "row"))

    def serialized(self, rows: Iterable[Element]) -> Iterator[bytes]:
        """The frame with these rows. Each is written from within it, or it would declare all namespaces again."""
        body, place = self.frame.find("{*}sheetData"), etree.Comment("rows")
        body[:] = [place]
        start, mark, end = serialized(self.frame).partition(etree.tostring(place))
        yield start
        for row in rows:
            body[:] = [place, deepcopy(row)]
            yield etree.tostring(body, encoding="UTF-8").partition(mark)[2].rpartition(b"</")[0]
        yield end

    def _read(self, part: str) -> Element:
        return etree.fromstring(self.archive.read(part), etree.XMLParser(**_OPTIONS))

    def _related(self, part: str, kind: str) -> dict[str, str]:
        """The parts of this kind that `part` refers to, by their ids."""
        folder, file = posixpath.split(part)
        index = posixpath.join(folder, "_rels", f"{file}.rels")
        if index not in self.archive.namelist():
            return {}
        links = (link.attrib for link in self._read(index) if link.attrib["Type"].endswith(f"/{kind}"))
        return {link["Id"]: posixpath.normpath(posixpath.join(folder, link["Target"])).lstrip("/") for link in links}


def shared_strings(file: IO[bytes]) -> Iterator[str]:
    """Without the guides to their pronunciation."""
    for string in _children(_parser(file, "si"), "sst"):
        etree.strip_elements(string, "{*}rPh")
        yield "".join(run.text or "" for run in string.iter("{*}t"))


def serialized(root: Element) -> bytes:
    return etree.tostring(root, encoding="UTF-8", standalone=True)


def cells_of(row: Element) -> dict[int, Element]:
    """By their columns, which some programs leave to be counted."""
    cells, column = {}, 0
    for cell in row.iterchildren("{*}c"):
        column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
        cells[column] = cell
    return cells


def area_of(element: Element) -> CellRange:
    return CellRange(element.attrib["ref"])


def is_hidden(element: Element) -> bool:
    return element.get("hidden") in ("1", "true")


def add(parent: Element, name: str, /, **attributes: str) -> Element:
    """A new last child, in the namespace of `parent`."""
    namespace, brace, _ = parent.tag.rpartition("}")
    return etree.SubElement(parent, namespace + brace + name, attributes)


def _parser(file: IO[bytes], name: str) -> etree.iterparse:
    return etree.iterparse(file, tag="{*}" + name, **_OPTIONS)


def _children(parser: etree.iterparse, parent_name: str) -> Iterator[Element]:
    """Each is dropped from the tree once the next has been read."""
    for _, element in parser:
        parent = element.getparent()
        if parent is not None and parent.tag.endswith(parent_name):
            del parent[: parent.index(element)]
            yield element


def _numbered(parser: etree.iterparse) -> Iterator[tuple[int, Element]]:
    number = 0
    for row in _children(parser, "sheetData"):
        number = int(row.get("r", number + 1))
        yield number, row
