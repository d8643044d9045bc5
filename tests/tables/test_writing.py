"""What goes in comes out."""

import csv
import gzip
import io
import json
import sys
from datetime import date
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from hf_fewshot.hub.staging import keeping_private
from hf_fewshot.notes import InputError, listening
from hf_fewshot.tables.cells import cell_text
from hf_fewshot.tables.reading import read_table
from hf_fewshot.tables.table import Column, Row, gather, with_columns
from hf_fewshot.tables.writing import Style, write_table

from .tables import FOUND, cells, workbook

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

OUTPUTS = ["out.csv", "out.tsv", "out.xlsx", "out.jsonl", "out.parquet"]
HEADER = ["id", "text", "note"]
TRICKY = st.sampled_from([*',;\t|"\r\n\\= ', "_x000D_", "007", "1e5", "#N/A"])


def tables(characters):
    cell = st.lists(characters | TRICKY, max_size=6).map("".join)
    text = cell.map(lambda text: text if text.strip() else f"a{text}")
    return st.lists(st.tuples(cell, text, cell).map(list), min_size=1, max_size=5)


@st.composite
def exports(draw):
    """Rows, and a file of them in some dialect and encoding."""
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]))
    # Without a mark an encoding is a guess, which needs sentences to go by.
    words = st.sampled_from(["Die Größe ist für mich schön. ", "It’s in the parcel. "])  # noqa: RUF001
    rows = draw(
        tables(
            words
            if encoding in ("cp1252", "utf-16-be")
            else st.characters(codec="utf-8", min_codepoint=1, exclude_characters="\ufeff")
        )
    )
    delimiter, ending = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    above = draw(st.sampled_from([[], [["Export of March"], []], [["Exported", "2026-03-01"]]]))
    padding = [""] * draw(st.integers(0, 2))
    text = f"sep={delimiter}{ending}" * draw(st.booleans())
    for row in [*above, HEADER, *rows]:
        csv.writer(line := io.StringIO(), delimiter=delimiter, quoting=quoting).writerow(row + padding)
        text += line.getvalue()[:-2] + ending + draw(st.sampled_from(["", ending, delimiter * 2 + ending]))
    return rows, draw(st.sampled_from([bytes, gzip.compress]))(text.encode(encoding))


@pytest.mark.parametrize("count", [60, pytest.param(400, marks=pytest.mark.slow)])
def test_any_table_in_any_dialect_and_encoding_reads_back(read, count):
    @settings(max_examples=count)
    @given(exports())
    @example(([["1", "a", "b\nc"]], b'id\ttext\tnote\t\t\n1\ta\t"b\nc"\t\t\n'))
    def reads_back(export):
        try:
            with listening((notes := []).append):
                table = read(export[1])
        except InputError as error:  # Over texts of one word, a title as wide as the rows could be the header.
            assume("starts with a header: 'Exported'" not in str(error))
            raise
        assume("header rows" not in {note.kind for note in notes})  # Words above numbers can look like a header's row.
        # With tabs and line breaks inside cells, each line can be a whole row too. A note then names that reading.
        inside = set("".join(cell for row in export[0] for cell in row))
        assume(not ("\t" in inside and inside & {"\r", "\n"} and "each line is read as one row" in str(notes)))
        assert cells(table) == [HEADER, *export[0]]

    reads_back()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_of_plain_ascii_have_no_say_in_the_encoding(read, ending):
    rows = [HEADER, *[["", "a", ""]] * 20, ["", "a", "Die Größe ist für mich schön. "]]
    text = "".join('"' + '";"'.join(row) + '";"";""' + ending for row in rows)
    assert cells(read(text.encode("cp1252"))) == rows


@given(rows=tables(st.characters(codec="utf-8", exclude_characters="\ufeff" + "\0" * (sys.version_info < (3, 11)))))
def test_what_is_written_reads_back(tmp_path_factory, rows):
    table = gather("made", list(map(Column, HEADER)), (Row(0, row) for row in rows))
    for name in OUTPUTS:
        write_table(table, path := tmp_path_factory.getbasetemp() / name, Style(escape_formulas=False))
        assert [list(map(cell_text, row)) for row in cells(read_table(path, FOUND))] == [HEADER, *rows], name


def test_json_lines_go_out_as_they_came_in(read, tmp_path):
    content = '{"id": 1e5, "text": "=1 账单 \\ud83d", "more": {"a": [1.10, null, true]}}\n{"text": "b"}\n'
    write_table(read(content, "in.jsonl"), tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == content


@pytest.mark.parametrize("name", OUTPUTS)
def test_no_format_rounds_a_number_or_refuses_a_value(read, tmp_path, name):
    row = {"text": "a", "long": 2**62 + 1, "huge": 10**30, "mixed": 1, "more": {"a": [1]}}
    exact = '{"text": "b \\ud83d", "mixed": "x", "exact": 0.12345678901234567890123}'
    write_table(read(f"{json.dumps(row)}\n{exact}", "in.jsonl"), tmp_path / name)
    first, second = (list(map(cell_text, row)) for row in cells(read_table(tmp_path / name, FOUND))[1:])
    assert first == ["a", str(2**62 + 1), str(10**30), "1", '{"a": [1]}', ""]
    assert second[3:] == ["x", "", "0.12345678901234567890123"]


def test_parquet_keeps_its_types(tmp_path):
    columns = {
        "text": pa.array(["a", None], pa.large_string()),
        "kind": pa.array(["x", "y"]).dictionary_encode(),
        "small": pa.array([1, None], pa.int8()),
        "share": pa.array([0.1, 2], pa.float32()),
        "price": [Decimal("1.10"), None],
        "at": pa.array([10**18 + 1, 0], pa.timestamp("ns", "UTC")),
        "nested": [{"a": [1, 2]}, None],
        "raw": [b"\xff", b""],
    }
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    for name in OUTPUTS:
        write_table(read_table(tmp_path / "in.parquet", FOUND), tmp_path / name)
    assert pq.read_table(tmp_path / "out.parquet").equals(pq.read_table(tmp_path / "in.parquet"))
    assert cells(read_table(tmp_path / "out.csv", FOUND))[1][4:6] == ["1.10", "2001-09-09T01:46:40.000000001+00:00"]


def test_a_frame_from_pandas_keeps_its_ids_and_types(tmp_path):
    columns = {
        "text": ["a", "b"],
        "count": pd.array([1, None]),
        "month": pd.period_range("2026-01", periods=2, freq="M"),
    }
    (frame := pd.DataFrame(columns, pd.RangeIndex(100, 102, name="ticket"))).to_parquet(tmp_path / "in.parquet")
    write_table(read_table(tmp_path / "in.parquet", FOUND), tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame.reset_index())


def test_a_workbook_keeps_its_types_and_number_formats(tmp_path):
    book = workbook(Data=[["text", "id", "day", "share", "done"], ["007", 7, date(2026, 3, 2), 0.25, True]])
    book["Data"]["B2"].number_format, book["Data"]["D2"].number_format = "000", "0%"
    book.save(tmp_path / "in.xlsx")
    write_table(read_table(tmp_path / "in.xlsx", FOUND), tmp_path / "out.xlsx")
    before, after = (load_workbook(tmp_path / name).active[2] for name in ("in.xlsx", "out.xlsx"))
    assert [(it.value, it.number_format) for it in after] == [(it.value, it.number_format) for it in before]


def test_formulas_stay_text_and_numbers_stay_numbers(read, tmp_path):
    given = [["=head", "text"], ["=1+1", "@cmd"], ["+49 30 1", "\t-2+3"], ["-1.5e3", "#REF!"]]
    for name in OUTPUTS:
        write_table(read("\n".join(map(",".join, given))), tmp_path / name)
    escaped = [["'=head", "text"], ["'=1+1", "'@cmd"], ["'+49 30 1", "'\t-2+3"], ["-1.5e3", "#REF!"]]
    for name in OUTPUTS:
        assert cells(read_table(tmp_path / name, FOUND)) == (escaped if name.endswith("sv") else given)
    assert {cell.data_type for row in load_workbook(tmp_path / "out.xlsx").active for cell in row} == {"s"}


def test_no_column_is_overwritten(read, tmp_path):
    new = [Column("prediction"), Column("confidence")]
    with pytest.warns(UserWarning, match="prediction_2 and confidence_2"):
        table = with_columns(read("a,a,text,prediction\n1,2,3,4\n"), new, lambda rows: [("x", 0.5)])
    write_table(table, tmp_path / "out.jsonl")
    expected = {"a": "1", "a_2": "2", "text": "3", "prediction": "4", "prediction_2": "x", "confidence_2": 0.5}
    assert json.loads((tmp_path / "out.jsonl").read_text()) == expected


def test_a_cell_that_excel_would_cut_is_refused(read, tmp_path):
    with pytest.raises(ValueError, match=r"line 3: .* 32,767 characters .* Write CSV"):
        write_table(read(f"text\na\n{'b' * 32_768}\n"), tmp_path / "out.xlsx")


def test_an_emoji_counts_twice_towards_excels_limit(read, tmp_path):
    table = read(f"text\n{'😀' * 16_384}\n{'😀' * 16_383}a\n")
    with pytest.raises(ValueError, match=r"line 2: .* 32,767 characters"):
        write_table(table, tmp_path / "out.xlsx")
    write_table(table, tmp_path / "out.xlsx", Style(cut_long_cells=True))
    assert cells(read_table(tmp_path / "out.xlsx", FOUND))[1:] == [["😀" * 16_383], ["😀" * 16_383 + "a"]]


@pytest.mark.parametrize(
    ("source", "delimiter", "name", "expected"),
    [
        ("in.csv", ";", "out.csv", ";"),
        ("in.txt", "|", "out.csv", "|"),
        ("in.csv", "\t", "out.csv", "\t"),
        ("in.tsv", "\t", "out.csv", ","),
        ("in.csv", ";", "out.tsv", "\t"),
    ],
)
@pytest.mark.parametrize(("encoding", "mark"), [("utf-8", ""), ("utf-8-sig", "\ufeff"), ("utf-16", "\ufeff")])
def test_csv_keeps_its_separator_and_mark(read, tmp_path, source, delimiter, name, expected, encoding, mark):
    write_table(read(f"id{delimiter}text\n1{delimiter}café\n".encode(encoding), source), tmp_path / name)
    assert (tmp_path / name).read_bytes() == f"{mark}id{expected}text\r\n1{expected}café\r\n".encode()


@pytest.mark.parametrize(
    ("modes", "expected"), [([0o644], 0o644), ([0o444], 0o644), ([0o640], 0o640), ([0o644, 0o600, 0o640], 0o600)]
)
def test_an_output_is_no_more_readable_than_any_input(tmp_path, modes, expected):
    (output := tmp_path / "out.csv").touch()
    output.chmod(0o644)
    with keeping_private():
        for number, mode in enumerate(modes):
            (path := tmp_path / f"{number}.csv").write_text("text\nfig\n")
            path.chmod(mode)
            table = read_table(path, FOUND)
        write_table(table, output)
    assert output.stat().st_mode & 0o777 == expected


def test_one_private_file_in_a_folder_makes_the_output_private_also_while_it_is_written(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("fig")
    (tmp_path / "in/a.txt").chmod(0o600)

    def staging_modes(rows):
        return [[oct(folder.stat().st_mode & 0o777) for folder in tmp_path.glob(".hf-fewshot-*")]]

    with keeping_private():
        table = with_columns(read_table(tmp_path / "in", FOUND), [Column("mode")], staging_modes)
        write_table(table, output := tmp_path / "out.jsonl")
    assert (json.loads(output.read_text())["mode"], output.stat().st_mode & 0o777) == ("0o700", 0o600)
