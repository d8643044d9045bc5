import csv
import gzip
import json
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_fewshot.data.columns import Columns
from hf_fewshot.data.extraction import extract_examples, extract_texts
from hf_fewshot.data.reading import read_table
from hf_fewshot.data.table import Table
from hf_fewshot.data.writing import with_columns, write_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLEAN = 'text,label\n"Zu groß, leider",größe\n"Two\nlines; ""quoted""",other\n'
EXAMPLES = (["Zu groß, leider", 'Two\nlines; "quoted"'], ["größe", "other"])


@pytest.fixture
def read(tmp_path):
    def read(content, name="file.csv", columns=Columns()):  # noqa: B008
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, columns)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("label\n", "label\r\n").replace("e\n", "e\r\n"),
        CLEAN.replace("text,label", "Message, CATEGORY "),
        "Support export\n\n" + CLEAN + "\n,\n",
        'text;label;;\nZu groß, leider;größe;;\n;;;\n"Two\nlines; ""quoted""";other;;',
        'sep=;\ntext;label\nZu groß, leider;größe\n"Two\nlines; ""quoted""";other',
        'text\tlabel\nZu groß, leider\tgröße\n"Two\nlines; ""quoted"""\tother',
        CLEAN + "no label,\n,no text\nshort row\n",
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, content):
    assert extract_examples(read(content), Columns()) == EXAMPLES


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("one.csv", "text\nHello, world\nYes, no; maybe\n", ["Hello, world", "Yes, no; maybe"]),
        ("one.csv", "text\nHello, message\nplain\nplain\n", ["Hello, message", "plain", "plain"]),
        ("one.csv", "text\n", []),
        ("title.csv", "Feedback\nid,text\n1,NA\n2, \n", ["NA", None]),
        ("raw.tsv", 'id\ttext\n1\t"Hi" he said\n2\t"open\n', ['"Hi" he said', '"open']),
        ("inches.tsv", 'id\ttext\n1\t"open\n2\tbus\n3\t27"\n', ['"open', "bus", '27"']),
        ("blank.csv", 'text\na\n""\n\nb\n', ["a", None, "b"]),
        ("index.csv", ",text\n0,a\n1,b\n", ["a", "b"]),
        ("title.csv", "Exported,2026-03-01,\nid,text,date\n1,a,x\n2,b,y\n", ["a", "b"]),
        ("title.csv", "Export, March\nid;text\n1;a, b\n2;c, d\n", ["a, b", "c, d"]),
        ("signs.csv", "id,text\n1,£5\n2,£10\n3,€3".encode("cp1252"), ["£5", "£10", "€3"]),
        (
            "cyrillic.csv",
            ("text\n" + "Куда пропала моя посылка? Жду неделю").encode("cp1251"),
            ["Куда пропала моя посылка? Жду неделю"],
        ),
        ("pairs.csv", "premise,hypothesis\na,b\nc,\n", [("a", "b"), ("c", "")]),
        ("both.csv", "description,text\na,b\n", ["b"]),
        (
            "rows.jsonl",
            '{"text": 1.50}\n\n{"id": 1}\r\n{"text": "a\u2028b"}\n{"text": NaN}',
            ["1.50", None, "a\u2028b", None],
        ),
    ],
)
def test_texts(read, name, content, texts):
    assert extract_texts(read(content, name), Columns()) == texts


def test_flags_choose_columns_in_whichever_file_has_them(read):
    columns = Columns(text="Frage", label="review")
    known, unknown = read("frage;review\na;x\nb;y\n", columns=columns), read("text,review\nc,d\n", "other.csv")
    assert extract_examples(known, columns.within(known, unknown)) == (["a", "b"], ["x", "y"])
    assert extract_texts(unknown, columns.within(unknown, known)) == ["c"]
    with pytest.raises(ValueError, match="no column 'typo'"):
        extract_texts(unknown, Columns(text="typo").within(unknown, known))


@pytest.mark.parametrize("content", ["Export, March\nid,answer\n1,a\n2,b", "Export\nanswer\na\nb", "Answer\na\nb"])
def test_the_text_flag_finds_a_header_that_nothing_else_would(read, content):
    columns = Columns(text="answer")
    assert extract_texts(read(content, columns=columns), columns) == ["a", "b"]


def test_spellings_of_a_label_are_one_class_with_a_note(read):
    table = read("text,label\na,billing \nb,Billing\nc,BILLING\nd,Billing\ne,01\nf,1\n")
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        assert extract_examples(table, Columns())[1] == ["Billing"] * 4 + ["01", "1"]
    assert "are one class, 'Billing'" in str(notes[-1].message)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.jsonl", "\n", "is empty"),
        ("a.pdf", CLEAN, "ends in .csv"),
        ("a.csv", bytes(range(256)) * 9, "not a text file"),
        ("a.csv", "text,label\n", "no examples"),
        ("a.csv", "text,label\na,x\nb,X\n", "only one class"),
        ("a.csv", "fig,fruit\nbus,vehicle\n", "header is 'fig', 'fruit'.*--text-column"),
        ("a.csv", "Feedback,,\nid,answer,label\n1,a,x\n2,b,y", "header is 'id', 'answer'"),
        ("a.csv", "Feedback\nid,answer\n1,a\n2,b", "header is 'id', 'answer'"),
        ("a.csv", "id,answer\n1,question\n2,b\n3,c", "header is 'id', 'answer'"),
        ("a.csv", "text,label\ncafé,x\n".encode() + b"it\x92s,y", "line 3: not UTF-8"),
        ("a.tsv", 'text\tlabel\n"a\nb"\tx\n"Great" bus\ty\n', "line 4: a quote"),
        ("a.csv", "text,verdict\na,b\n", "--label-column"),
        ("a.csv", "message,body,label\na,b,c\n", "any of 'message', 'body'.*--text-column"),
        ("a.csv", 'text,label\n"a\nb",x\nHello, world,y\n', "line 4: 3 cells"),
        ("a.csv", 'text,label\na,x\n"open,y\nb,z\n', "line 3: a quote is not closed"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": ', "line 2: not valid JSON"),
        ("a.jsonl", '["a"]', "line 1: expected one object"),
        ("a.jsonl", '{"text": "a", "label": ["x"]}', "line 1: 'label' must hold a single value"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": "b", "label": "1"}', "line 2: .* not of the same type"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(read, name, content, message):
    with pytest.raises(ValueError, match=message) as error:
        extract_examples(read(content, name), Columns())
    assert name in str(error.value)


cells = st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from(',;\t|"\r\n'), max_size=12)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl"])
@given(rows=st.lists(st.tuples(cells, cells.filter(str.strip), cells).map(list), min_size=1, max_size=8))
def test_what_is_written_reads_back(tmp_path_factory, name, rows):
    path = tmp_path_factory.mktemp("table") / name
    write_table(Table(path, ["id", "text", "note"], rows, []), path, escape_formulas=False)
    table = read_table(path, Columns())
    assert (table.columns, table.rows) == (["id", "text", "note"], rows)


def test_json_lines_go_out_as_they_came_in(read, tmp_path):
    content = '{"id": 1e5, "text": "=1 账单 \\ud83d", "more": {"a": [1.10, null, true]}}\n{"text": "b"}\n'
    write_table(read(content, "in.jsonl"), tmp_path / "out.jsonl", escape_formulas=True)
    assert (tmp_path / "out.jsonl").read_text() == content


def test_formulas_stay_text_and_numbers_stay_numbers(read, tmp_path):
    table = read("=head,text\n=1+1,@cmd\n+49 30 1,-2+3\n-1.5e3,007\n")
    write_table(table, tmp_path / "out.csv", escape_formulas=True)
    written = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert written == [["'=head", "text"], ["'=1+1", "'@cmd"], ["'+49 30 1", "'-2+3"], ["-1.5e3", "007"]]


def test_no_column_is_overwritten(read, tmp_path):
    with pytest.warns(UserWarning, match="prediction_2 and confidence_2"):
        table = with_columns(read("a,a,text,prediction\n1,2,3,4\n"), {"prediction": ["x"], "confidence": [0.5]})
    write_table(table, tmp_path / "out.jsonl", escape_formulas=True)
    expected = {"a": "1", "a_2": "2", "text": "3", "prediction": "4", "prediction_2": "x", "confidence_2": 0.5}
    assert json.loads((tmp_path / "out.jsonl").read_text()) == expected


def test_a_gzipped_file_is_read_as_the_plain_one_up_to_a_limit(tmp_path, monkeypatch):
    content, packed = "text;label\r\ncafé;a\r\n".encode("utf-16"), tmp_path / "table.CSV.GZ"
    packed.write_bytes(gzip.compress(content))
    monkeypatch.setattr("hf_fewshot.data.decoding.MAX_UNPACKED_BYTES", len(content))
    assert read_table(packed, Columns()).rows == [["café", "a"]]
    for broken, message in [(gzip.compress(content * 2), "unpacks to more"), (content, "not gzipped")]:
        packed.write_bytes(broken)
        with pytest.raises(ValueError, match=message):
            read_table(packed, Columns())
