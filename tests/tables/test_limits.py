"""Input at a limit is taken, and past it is refused by name."""

import gzip
import io
import tracemalloc

import pytest

from hf_fewshot import FewShotClassifier, limits
from hf_fewshot.tables.extraction import Fields
from hf_fewshot.tables.reading import read_table
from hf_fewshot.tables.writing import write_table

from .tables import FOUND, workbook

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def book(size):
    workbook(Data=[["text"], *[["a" * 1000 + str(row)] for row in range(size)]]).save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("limit", "name", "make", "value"),
    [
        ("CELL_CHARACTERS", "a.csv", lambda size: f'id,text\n1,"{"a" * size}"', 50),
        ("CELL_CHARACTERS", "a.jsonl", lambda size: f'{{"text": "{"a" * size}"}}', 50),
        ("LINE_CHARACTERS", "a.txt", lambda size: "a" * size, 50),
        ("DOCUMENT_CHARACTERS", "a.json", lambda size: '[\n"a"]'.ljust(size), 50),
        ("COLUMNS", "a.csv", lambda size: "text" + ",a" * (size - 1), 50),
        ("COLUMNS", "a.jsonl", lambda size: "".join(f'{{"{key}": 1}}\n' for key in range(size)), 50),
        ("UNPACKED_BYTES", "a.txt.gz", lambda size: gzip.compress(b"a" * size), 50),
        ("UNPACKED_BYTES", "a.xlsx", lambda size: book(1 if size == 50_000 else 50), 50_000),
    ],
)
def test_the_limits_of_files(read, monkeypatch, limit, name, make, value):
    monkeypatch.setattr(limits, limit, value)
    assert read(make(value), name).columns
    with pytest.raises(ValueError, match=f"{name}.* more than {value:,} .*the limit"):
        read(make(value + 1), name)


@pytest.mark.parametrize("limit", ["CLASSES", "EXAMPLES"])
def test_the_limits_of_tasks(read, monkeypatch, limit):
    fields = Fields(read("text,label\na,x\nb,y\nc,z"), FOUND, labelled=True)
    monkeypatch.setattr(limits, limit, 3)
    examples = fields.examples(limited=True)
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(ValueError, match=f"more than 2 {limit.lower()}"):
        fields.examples(limited=True)
    with pytest.raises(ValueError, match=f"more than 2 {limit.lower()}"):
        FewShotClassifier("./never loaded").fit(*examples)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["in.csv", "in.jsonl"])
def test_a_table_is_never_in_memory_whole(tmp_path, name):
    line = "a" * 20_000 + ("\n" if name == "in.csv" else '"}\n')
    (tmp_path / name).write_text("text\n" + line * 5000 if name == "in.csv" else ('{"text": "' + line) * 5000)
    tracemalloc.start()
    try:
        write_table(table := read_table(tmp_path / name, FOUND), tmp_path / "out.jsonl")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (table.size, peak < (tmp_path / name).stat().st_size / 2) == (5000, True)
