"""The record, and how a table of ours is known by it."""

import io
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_fewshot.tables.columns import Columns
from hf_fewshot.tables.outputs import read_output
from hf_fewshot.tables.record import read_record, record_text, with_checksums
from hf_fewshot.tables.writing import write_table

from .tables import cells

VALUES = st.lists(st.sampled_from(["&", "=", "%", "26", "25", "guess", "R&D", " ", "ö"])).map("".join)


@given(st.dictionaries(st.sampled_from(["guess", "label", "review"]), VALUES))
def test_any_label_comes_back_from_its_record(marks):
    record = {"row": "0123abcd"} | marks
    assert read_record(record_text(record)) == record


@pytest.mark.parametrize("flags", [{"header_row": 3}, {"header_rows": 2}, {"header": False}])
@pytest.mark.parametrize("is_piped", [False, True])
def test_flags_for_the_header_of_the_input_lose_no_row_of_the_output(read, tmp_path, monkeypatch, flags, is_piped):
    given = read("Nr,Anliegen\n1,It is late\n2,It is broken\n3,It is gone\n")
    write_table(with_checksums(given), path := tmp_path / "out.csv")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert cells(read_output("-" if is_piped else path, Columns(**flags)).own) == cells(given)
