"""The sources beyond text tables: JSON's shapes, workbooks, Parquet, folders, pipes and datasets."""

import gzip
import io
import json
import sys
from datetime import datetime

import datasets
import pandas as pd
import pytest

from hf_fewshot.tables.cells import cell_text
from hf_fewshot.tables.reading import read_table
from hf_fewshot.tasks.sources import Source

from .tables import FOUND, cells, edited, examples, saved, texts, workbook

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EXAMPLES = (["Zu groß", "a, b"], ["größe", "other"])
FRAME = pd.DataFrame(dict(zip(("text", "label"), EXAMPLES, strict=True)))
ROWS = [list(FRAME), *FRAME.values.tolist()]


FILES = {
    **{f"{it}.json": FRAME.to_json(orient=it).encode() for it in ("records", "columns", "index", "split", "table")},
    "lines.json": FRAME.to_json(orient="records", lines=True).encode(),
    "array.jsonl": FRAME.to_json(orient="records", indent=2).encode("utf-16"),
    "objects.json": "\n".join(json.dumps(row, indent=1) for row in FRAME.to_dict("records")).encode(),
    "wrapped.json": json.dumps({"count": 2, "results": FRAME.to_dict("records")}).encode(),
    "lists.json": json.dumps(FRAME.to_dict("list")).encode(),
    "classes.json": json.dumps({label: [text] for text, label in ROWS[1:]}).encode(),
    "a.csv": FRAME.to_csv().encode(),
    "a.tsv": FRAME.to_csv(sep="\t").encode(),
    "a.parquet": FRAME.astype({"label": "category"}).to_parquet(),
    "a.xlsx": saved(FRAME.to_excel),
    "title.xlsx": saved(
        workbook(Notes=[["Read me"]], Data=[["Export"], [], *([None, *row] for row in ROWS)], Empty=[]).save
    ),
    "small.xlsx": edited(saved(workbook(Data=ROWS).save), b"A1:B3", b"A1:A1"),
    "misnamed.xls": FRAME.to_csv(sep="\t").encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_examples_also_gzipped_and_piped(read, monkeypatch, name):
    assert examples(read(FILES[name], name)) == EXAMPLES
    assert examples(read(gzip.compress(FILES[name]), f"{name}.GZ")) == EXAMPLES
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES[name])))
    assert examples(read_table("-", FOUND)) == EXAMPLES


def test_a_sheet_is_chosen_by_name_or_number_and_never_by_luck(tmp_path):
    book, path = workbook(Old=ROWS, New=[["text"], ["fig"]]), tmp_path / "book.xlsx"
    book.save(path)
    assert texts(read_table(path, FOUND, "new ")) == texts(read_table(path, FOUND, "2")) == ["fig"]
    with pytest.raises(ValueError, match=r"sheets 'Old', 'New'.*--sheet"):
        read_table(path, FOUND)
    with pytest.raises(ValueError, match=r"no sheet 'Newer'.*'Old', 'New'"):
        read_table(path, FOUND, "Newer")
    book["Old"].sheet_state, book.active = "hidden", 1
    book.save(path)
    assert texts(read_table(path, FOUND)) == ["fig"]


def test_a_workbooks_cells_read_as_they_are_shown(read):
    book = workbook(Data=[["text", "id", "day", "sum", "raw"], ["a_x000D_\nb", 7, datetime(2026, 3, 2), "=1+1", "=A1"]])
    book["Data"]["B2"].number_format, book["Data"]["C2"].number_format = "000", "dd.mm.yyyy"
    content = edited(saved(book.save), b"<f>1+1</f><v />", b"<f>1+1</f><v>2</v>")
    assert list(map(cell_text, cells(read(content, "a.xlsx"))[1])) == ["a\r\nb", "007", "2026-03-02", "2", "=A1"]


def test_a_folder_has_a_class_in_each_subfolder(tmp_path):
    files = {"größe/2026/1.txt": "Zu groß\n", "other/104": "a, b", "unsorted.md": "new", "other/.DS_Store": "x"}
    for name, text in (files | {"other/photo.jpg": "x"}).items():
        (path := tmp_path / "train" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "cp1252")
    (tmp_path / "train/other/loop").symlink_to(tmp_path / "train")
    with pytest.warns(UserWarning, match="not text are left out: 1, such as .*photo"):
        table = read_table(tmp_path / "train", FOUND)
    assert (examples(table), cells(table)[-1]) == (EXAMPLES, ["unsorted.md", "new", ""])
    assert list(Source(tmp_path.name).load(tmp_path.parent)[0]["label"]) == EXAMPLES[1]


def test_a_dataset_gives_its_class_names_and_the_usual_split(tmp_path, monkeypatch):
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["other", "größe"]))
    for split, labels in {"train": [1, 0], "test": [-1, -1]}.items():
        datasets.Dataset.from_dict({"text": EXAMPLES[0], "label": labels}, features).to_parquet(
            tmp_path / f"{split}.parquet"
        )
    assert examples(read_table(tmp_path / "train.parquet", FOUND)) == EXAMPLES

    load = datasets.load_dataset
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr(datasets, "load_dataset", lambda name: load(str(tmp_path), cache_dir=tmp_path / ".cache"))
    assert examples(read_table("acme/tickets", FOUND)) == EXAMPLES
    assert cells(read_table("acme/tickets", FOUND, usual_split="test"))[1] == ["Zu groß", -1]
    with pytest.raises(ValueError, match="no examples"):
        examples(read_table("acme/tickets", FOUND, "test"))
    with pytest.raises(ValueError, match="no split 'dev', only 'train', 'test'"):
        read_table("acme/tickets", FOUND, "dev")
    for typo in ("acme/tickets.csv", "tests/tickets"):
        with pytest.raises(FileNotFoundError):
            read_table(typo, FOUND)
