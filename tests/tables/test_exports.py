"""Exports as other programs really write them. The files are made up after them."""

import csv
import io
import json
import re
import tracemalloc

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_fewshot import limits
from hf_fewshot.notes import listening
from hf_fewshot.tables.cells import cell_text
from hf_fewshot.tables.columns import Columns
from hf_fewshot.tables.extraction import Fields
from hf_fewshot.tables.reading import read_table

from .tables import CASES, FOUND, cells, examples, saved, texts, workbook

THREE_EACH = ["billing"] * 3 + ["bug"] * 3
BOTH = [["billing"]] * 3 + [["bug"]] * 3
SENTENCES = ["Where is my parcel", "The app does not start", "Is it in the post", "I cannot log in now"]


@pytest.fixture(autouse=True)
def notes():
    with listening(lambda note: found.append(str(note))):
        yield (found := [])


def case(name, columns=FOUND):
    return read_table(CASES / name, columns)


@pytest.mark.parametrize(
    ("name", "columns", "labels", "note"),
    [
        ("qualtrics_three_header_rows.csv", Columns(("Q1",), label=("Q2",)), THREE_EACH, "left out: 2"),
        ("qualtrics_three_header_rows.csv", Columns(label=("5",)), THREE_EACH, "--header-rows 1"),
        ("jira_repeated_columns.csv", Columns(("Summary",), label=("3",)), THREE_EACH, "label column 'Labels'"),
        ("title_is_not_the_label.csv", FOUND, THREE_EACH, "'category_final'"),
        ("bracketed_label_lists.csv", Columns(separator=","), [*BOTH, ["billing", "bug"], ["bug", "billing"]], ""),
        ("multi_hot_lists.jsonl", Columns(separator=";"), [[0]] * 3 + [[1]] * 3 + [[0, 1], []], ""),
        (
            "one_hot_columns.csv",
            Columns(label=("billing", "bug", "delivery")),
            [*BOTH, ["delivery"], ["delivery"], ["billing", "bug"]],
            "'billing' + 'bug' + 'delivery'",
        ),
        ("doccano_one_label_in_a_list.jsonl", FOUND, THREE_EACH, ""),
        ("doccano_hash_joined_labels.csv", FOUND, [*BOTH, ["billing", "bug"], ["bug", "billing"]], "'#' is read"),
        ("float_labels.csv", FOUND, ["1", "2", "1", "2"], "'1', '1.0' are one class"),
        ("prodigy_rejected_answers.jsonl", FOUND, THREE_EACH[1:-1], "'answer' is reject or ignore are no examples: 6"),
        ("label_studio_nested_export.json", FOUND, THREE_EACH, "'annotations.result.value.choices'"),
        ("fasttext_label_lines.txt", FOUND, THREE_EACH, ""),
    ],
)
def test_the_examples_of_an_export(notes, name, columns, labels, note):
    found = examples(case(name, columns), columns)
    assert (found.labels, note in "\n".join(notes)) == (labels, True)
    assert found.texts[0].startswith(("I was billed two", "I was charged"))


@pytest.mark.parametrize(
    ("name", "columns", "header", "size", "first"),
    [
        ("text_value.csv", Columns(header=True), "Details", 5, "I was charged twice"),
        ("text_value.csv", FOUND, "Details", 5, "I was charged twice"),
        ("q_header.csv", FOUND, "ID", 4, "The service was very quick"),
        ("strict.xlsx", FOUND, "text", 2, "I was charged twice"),
        ("nested.jsonl", FOUND, "data", 2, "I was charged twice"),
        ("nested.jsonl", Columns(("data.text",)), "data", 2, "I was charged twice"),
        ("survey.xls", FOUND, "id", 2, "Zu groß, leider"),
        ("survey.ods", FOUND, "id", 2, "Zu groß, leider"),
    ],
)
def test_the_texts_of_an_export(name, columns, header, size, first):
    table = case(name, columns)
    assert (table.header[0], table.size, texts(table, columns)[0]) == (header, size, first)


@pytest.mark.parametrize("name", ["survey.xls", "survey.ods"])
def test_other_workbooks_give_whole_numbers_and_true_row_numbers(name):
    assert list(case(name).rows()) == [(4, [1, "Zu groß, leider", 0.5]), (5, [2, "It came too late", None])]


TOPICS = ["billing", "bug", "delivery"] * 4


def saved_again(name, delimiter, encoding, change):
    """A case with another delimiter, encoding and letter case."""
    content = (CASES / name).read_bytes()
    if name.endswith(".xlsx"):
        rows = [list(map(cell_text, row)) for row in cells(case(name))]
    elif name.endswith(".txt"):  # It has no quoting.
        return change(content.decode("utf-16").replace("; ", " and ").replace("\t", delimiter)).encode(encoding)
    elif name.endswith(".json"):
        return re.sub(r'"[^"]*"', lambda match: change(match[0]), content.decode()).encode(encoding)
    else:
        rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(rows)
    return change(file.getvalue()).encode(encoding)


@pytest.mark.parametrize("saving", [None, (";", "cp1252", str.upper), ("\t", "utf-16", str.lower), ("|", "utf-8", str)])
@pytest.mark.parametrize(
    ("name", "columns", "size", "labels"),
    [
        ("r_na.csv", FOUND, 30, TOPICS),
        ("minus_one.csv", FOUND, 30, list("012") * 4),
        ("spss_null.xlsx", FOUND, 30, list("123") * 4),
        ("scopus.csv", Columns(("Abstract",), label=("decision",)), 12, ["include", "exclude"] * 4),
        ("msforms_checkbox.xlsx", FOUND, 32, [*([it] for it in TOPICS), ["billing", "bug"], ["delivery", "billing"]]),
        ("argilla_records.json", FOUND, 30, TOPICS),
        ("zendesk_tickets.json", Columns(label=("tags",)), 30, TOPICS),
        ("typeform.csv", Columns(label=("Billing", "Bug", "Delivery")), 30, TOPICS),
        ("appstore_feed.json", FOUND, 18, None),
        ("wos_tab.txt", Columns(("AB",)), 8, None),
    ],
)
def test_an_export_gives_the_same_however_it_is_saved(read, name, columns, size, labels, saving):
    table = read(saved_again(name, *saving), name.replace(".xlsx", ".csv"), columns) if saving else case(name, columns)
    assert sum(len(text.split()) > 3 for text in texts(table, columns) if text) == size
    for partly in (False, True) if labels else ():
        found = Fields(table, columns, labelled=True, partly=partly).examples().labels
        assert [cell_text(label).lower() for label in found] == list(map(cell_text, labels))


@pytest.mark.parametrize(
    ("record", "choices"),
    [
        (lambda one, two: {"priority": one, "tags": [two]}, "'priority' .* 'tags'"),
        (lambda one, two: {"status": one, "fields": {"area": two}}, "'status' .* 'fields.area'"),
        (lambda one, two: {"category": one, "myLabel": two}, "'category' .* 'myLabel'"),
    ],
)
def test_two_fields_that_could_be_the_labels_are_a_question(read, record, choices):
    records = [{"text": text, **record(*labels)} for text, *labels in zip(SENTENCES, "aabb", "xyxy", strict=True)]
    with pytest.raises(ValueError, match=f"could be any of {choices}"):
        examples(read(json.dumps(records), "a.json"))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda texts: {"took": 3, "hits": {"hits": [{"_source": {"body": text}} for text in texts]}},
        lambda texts: {"data": {"shop": {"edges": [{"node": {"text": it}} for it in texts]}}, "links": [{"to": "x"}]},
        lambda texts: {"description": "All our reviews", "entries": [{"body": text} for text in texts]},
        lambda texts: {"result": {"reviews": texts}},
        lambda texts: {f"id{n}": {"text": text, "notes": [{"note": "I called them"}]} for n, text in enumerate(texts)},
    ],
)
def test_rows_are_found_at_any_depth(read, wrap):
    assert texts(read(json.dumps(wrap(SENTENCES)), "a.json")) == SENTENCES


def test_a_value_that_equals_a_named_column_does_not_move_the_header(read):
    rows = [f"{n},It is number {n},{area}" for n, area in enumerate(["Bug", "Area", "Bug", "Billing", "Bug"])]
    table = read("\n".join(["Id,Answer,Area", *rows]), columns=Columns(label=("Area",)))
    assert (table.header, table.size) == (["Id", "Answer", "Area"], 5)


@pytest.mark.parametrize(("header", "row"), [("", "\t"), ("\t", ""), ("\t", "\t\t")])
@pytest.mark.parametrize("odd", ['"Not again": it broke twice', '"It broke and I gave up'])
def test_tabs_at_the_ends_of_lines_do_not_matter(read, header, row, odd):
    titles = [SENTENCES[0], odd, *SENTENCES[1:]]
    content = f"PY\tTI{header}\n" + "".join(f"202{n}\t{title}{row}\n" for n, title in enumerate(titles))
    assert texts(read(content, "savedrecs.txt")) == titles


def test_rows_that_stray_quotes_join_are_told_and_a_text_of_several_lines_is_not(read, notes):
    read('id,text\n1,"Hello, you\nThanks, bye"\n2,"a\nb"\n')
    assert notes == []
    assert (case("straddle.csv").size, "one row of lines 2 to 4" in notes[0]) == (2, True)


@pytest.mark.parametrize(
    "second",
    [
        ["Respondent", "Score", "What went wrong?", "Which area?"],
        ["", "", "What went wrong?", "Which area?"],
        ["", "", "Open-Ended Response", "Response"],
        ["ID", "Q1", "Say more", ""],
    ],
)
def test_a_second_header_row_is_found_and_the_user_can_overrule_that(read, second):
    rows = [["ID", "Q1", "Q2", "Q3"], second, *([n, n % 3, SENTENCES[n % 4] + "!" * n, "xy"[n % 2]] for n in range(8))]
    content = saved(workbook(Data=rows).save)
    assert [row.place for row in read(content, "a.xlsx").rows()] == list(range(3, 11))
    assert read(content, "a.xlsx", Columns(header_rows=1)).size == 9
    assert cells(read(content, "a.xlsx", Columns(header_row=3, header_rows=4)))[1:] == rows[6:]


@pytest.mark.parametrize("first", ["Where is my parcel?,n/a,delivery", "Is it lost?,,delivery", "It broke,high,bug"])
def test_an_unusual_first_row_is_still_data(read, first):
    rows = [f"It is number {n},{n},{['billing', 'bug'][n % 2]}" for n in range(8)]
    assert read("\n".join(["text,score,label", first, *rows])).size == 9


def test_a_header_row_that_is_not_there_is_refused(read):
    with pytest.raises(ValueError, match="no header on line 9"):
        read("a,b\n1,2", columns=Columns(header_row=9))


CELLS = st.sampled_from([*SENTENCES, "text", "label", "question", "Q1", "7", "2026-03-01", "email", "Why?", "", "n/a"])
GRIDS = st.integers(2, 4).flatmap(
    lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width).filter(any), min_size=1, max_size=9)
)


@settings(max_examples=120)
@given(GRIDS, st.sampled_from([None, True, False]), st.sampled_from([None, 1, 2]), st.sampled_from([None, 1, 2]))
def test_every_row_comes_out_or_is_counted_in_a_note(tmp_path_factory, rows, header, header_row, header_rows):
    with (path := tmp_path_factory.getbasetemp() / "grid.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    notes = []
    try:
        with listening(notes.append):
            table = read_table(path, Columns(header=header, header_row=header_row, header_rows=header_rows))
    except ValueError as error:
        assert re.search("Give --header|no header on line", str(error))  # noqa: PT017
        return
    counted = sum(int(count) for note in notes for count in re.findall(r"left out: (\d+)\.$", note.text))
    has_header = not any(note.kind == "no header" for note in notes)
    assert table.size + counted + has_header == len(rows)
    assert all(list(filter(None, own)) == list(filter(None, rows[place - 1])) for place, own in table.rows())
    if header_row or (header and all(row[-1] for row in rows)):
        assert list(filter(None, table.header)) == list(filter(None, rows[(header_row or 1) - 1]))


def test_a_column_is_chosen_by_number_as_the_message_says(read):
    table = case("jira_repeated_columns.csv")
    with pytest.raises(ValueError, match=r"2 columns called 'Labels'\. Give its number instead: 3 or 4"):
        examples(table, Columns(("Summary",), label=("Labels",)))
    with pytest.raises(ValueError, match=r"'Labels' \(number 3.*\(number 4.*by name or number"):
        examples(table, Columns(("Summary",)))
    assert examples(table, Columns(("1",), label=("3", "4"))).labels[:2] == [["billing", "mobile"], ["billing"]]
    assert texts(read(",,a,b\n,,c,d", columns=Columns(header=True)), Columns(("3",))) == ["c"]


def test_a_column_number_spares_the_file_that_names_its_columns():
    inbox, known, columns = case("q_header.csv"), case("examples.csv"), Columns(("2",))
    assert (columns.within(inbox, known).text, columns.within(known, inbox).text) == (("2",), ())


@pytest.mark.parametrize(
    ("record", "columns"),
    [
        (lambda text, label: {"fields": {"summary": text, "status": {"name": label}}, "key": 1}, FOUND),
        (lambda text, label: {"text": text, "user": {"description": "I like it here"}, "team": label}, FOUND),
        (lambda text, label: {"full_text": text, "user": {"description": text[::-1]}, "label": label}, FOUND),
        (lambda text, label: {"message": {"content": text}, "meta": {"label": [label]}}, FOUND),
        (lambda text, label: {"title": text, "labels": [{"name": label, "id": 1}]}, Columns(label=("labels.name",))),
    ],
)
def test_nested_fields_are_found_like_others(read, record, columns):
    content = json.dumps(list(map(record, SENTENCES, "xyxy")))
    assert examples(read(content, "a.json"), columns) == (SENTENCES, list("xyxy"))


def test_a_named_object_is_answered_with_its_fields():
    with pytest.raises(ValueError, match=r"Name one of their fields: 'data\.text'"):
        texts(case("nested.jsonl"), Columns(("data",)))


def test_titles_are_no_labels_unless_their_column_is_named(read):
    table = read("topic,review\n" + "".join(f"Title {n},It is text number {n}\n" for n in range(40)))
    with pytest.raises(ValueError, match=r"'topic' has 40 different values in 40 rows.*--label-column"):
        Fields(table, FOUND, labelled=True).examples(limited=True)
    assert len(set(Fields(table, Columns(label=("topic",)), labelled=True).examples(limited=True).labels)) == 40


@pytest.mark.parametrize("write", [str, json.dumps, lambda it: str(np.array(it)), lambda it: str(tuple(it))])
def test_lists_that_were_written_into_a_cell_are_lists(read, write):
    lists = [["it's", "a, b"], ["é😀"], []]
    frame = pd.DataFrame({"text": SENTENCES[:3], "label": list(map(write, lists))})
    assert examples(read(frame.to_csv()), Columns(separator=";")).labels == lists
    frame["label"] = list(map(write, [["x"], ["y"], []]))
    assert examples(read(frame.to_csv())).labels == ["x", "y"]


@pytest.mark.parametrize("rows", [[[1, 0, 0], [0, 0, 1]], [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]])
@pytest.mark.parametrize("write", [str, lambda it: str(np.array(it))])
def test_a_position_is_a_class_also_in_a_text_cell(read, rows, write):
    frame = pd.DataFrame({"text": SENTENCES[:2], "label": list(map(write, rows))})
    assert examples(read(frame.to_csv())).labels == [0, 2]


def test_a_column_for_each_class_gives_single_labels_where_it_can(read):
    content, columns = "text,a,b\nfig,x,\nbus,FALSE,TRUE\nfog,,\nhail,1.0,0\n", Columns(label=("a", "b"))
    assert examples(read(content), columns) == (["fig", "bus", "hail"], ["a", "b", "a"])
    with pytest.raises(ValueError, match="line 6: 'b' must be 0 or 1, not 'maybe'"):
        examples(read(content + "snow,0,maybe"), columns)


def test_errors_and_uncomputed_formulas_are_no_labels(read, notes):
    rows = [["text", "label"], ["a", "x"], ["b", "#N/A"], ["c", "=VLOOKUP(A4,D:E,2)"], ["d", "y"]]
    assert examples(read(saved(workbook(Data=rows).save), "a.xlsx")) == (["a", "d"], ["x", "y"])
    assert any(note.endswith("are no labels: 2.") for note in notes)


def test_a_dataset_gives_the_names_of_its_classes(tmp_path):
    features = datasets.Features(
        text=datasets.Value("string"), labels=datasets.List(datasets.ClassLabel(names=["x", "y"]))
    )
    data = datasets.Dataset.from_dict({"text": ["a", "b"], "labels": [[1, 0], [0]]}, features)
    data.to_parquet(tmp_path / "lists.parquet")
    assert examples(read_table(tmp_path / "lists.parquet", FOUND), Columns(separator=";")).labels == [["y", "x"], ["x"]]
    pd.DataFrame({"text": ["a", "b"], "label": [1, 0], "label_text": ["y", "x"]}).to_csv(tmp_path / "named.csv")
    table = read_table(tmp_path / "named.csv", FOUND)
    assert (examples(table).labels, examples(table, Columns(label=("label",))).labels) == (["y", "x"], ["1", "0"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("references.ris", (CASES / "references.ris").read_text()),
        ("export.txt", "Provider: a library\n\n" + (CASES / "references.ris").read_text()),
        ("pubmed.txt", "PMID- 123\nTI  - Sleep"),
        ("papers.txt", "@article{lee2020,\n  title = {Sleep}\n}"),
        ("report.xls", '<?xml version="1.0"?>\n<Workbook/>'),
        ("talk.txt", "1\n00:00:01,000 --> 00:00:02,000\nHello"),
        ("intents.yaml", "greet:\n  - hello"),
    ],
)
def test_structured_text_is_refused(read, name, content):
    with pytest.raises(ValueError, match="Export it as a table"):
        read(content, name)


@pytest.mark.parametrize("header", ["text", "Answer"])
def test_a_summary_sheet_is_passed_over(read, header):
    summary = [["class", "count"], ["late delivery", 2], ["bug", 2]]
    book = workbook(Summary=summary, Data=[["id", header], *enumerate(SENTENCES)])
    assert texts(read(saved(book.save), "a.xlsx")) == SENTENCES


def test_a_parquet_file_that_swells_is_refused_before_it_does():
    tracemalloc.start()
    pool, usual = pa.proxy_memory_pool(pa.default_memory_pool()), pa.default_memory_pool()
    pa.set_memory_pool(pool)
    try:
        with pytest.raises(ValueError, match="unpacks to more than 2,000,000,000 bytes"):
            case("swell_disk.parquet")
        assert tracemalloc.get_traced_memory()[1] + pool.max_memory() < 50e6
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)


@pytest.mark.parametrize("value", ["a" * 1000, ["a" * 500] * 2, {"b": "a" * 1000}, [0] * 300])
@pytest.mark.parametrize("dictionary", [True, False])
def test_any_parquet_column_counts_towards_the_limit(read, monkeypatch, value, dictionary):
    pq.write_table(pa.table({"text": [value] * 100}), file := io.BytesIO(), use_dictionary=dictionary)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 300_000)
    assert read(file.getvalue(), "a.parquet").size == 100
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 90_000)
    with pytest.raises(ValueError, match="unpacks to more than"):
        read(file.getvalue(), "a.parquet")
