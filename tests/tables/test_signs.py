"""What stands for no label or no text, and labels that are joined in one cell."""

import csv
import io
import json

import pytest

from hf_fewshot import FewShotClassifier
from hf_fewshot.notes import InputError
from hf_fewshot.tables.columns import Columns
from hf_fewshot.tables.extraction import Fields

from ..tiny import TEXTS
from .tables import FOUND, texts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def labels(read):
    def labels(cells, partly=False, columns=FOUND, name="label"):
        rows = [["id", "text", name], *([n, f"It is number {n}", cell] for n, cell in enumerate(cells))]
        csv.writer(file := io.StringIO()).writerows(rows)
        fields = Fields(table := read(file.getvalue()), columns, labelled=True, partly=partly)
        return list(map(fields.label, table.rows()))

    return labels


@pytest.mark.parametrize(
    "sign", ["NA", "n/a", "NaN", "NULL", "<NA>", "\\N", ".", "-", "?", "-1", "-1.0", "\u22121", "-99", "#NULL!"]
)
@pytest.mark.parametrize("name", ["label", "q7"])
def test_a_sign_in_place_of_blanks_is_no_label(labels, sign, name):
    assert labels([sign] * 20 + list("123123"), name=name) == [None] * 20 + list("123123")
    assert labels([*"123123", "", *[sign] * 8], name=name) == [*"123123", *[None] * 9]
    assert labels([*"123123", sign], partly=True, name=name) == [*"123123", None]


@pytest.mark.parametrize("sign", ["NA", "-1", "#NULL!"])
def test_labels_are_found_below_any_number_of_such_signs(labels, sign):
    assert labels([sign] * 600 + list("123123"), name="q7") == [None] * 600 + list("123123")


@pytest.mark.parametrize(
    "cells",
    [["-1", "0", "1"], ["-1", "-1", "1"], ["-2", "-1", "0", "3"], ["NA", "EU"], ["-", "+", "0"], ["none", "none", "x"]],
)
@pytest.mark.parametrize("blanks", [0, 9])
def test_a_sign_among_its_like_is_a_class(labels, cells, blanks):
    assert labels(cells * 2 + [""] * blanks, partly=bool(blanks)) == cells * 2 + [None] * blanks


@pytest.mark.parametrize(
    ("cells", "partly"),
    [
        (["N/A", "yes", "no"], False),
        (["N/A", "yes", "no", ""], True),
        (["-1", "-1", "-1", "0", "1"], False),
        (["-1", "0", "1", "2"], False),
        (["None", "None", "None", "x", "y"], True),
    ],
)
def test_a_sign_that_could_be_either_is_a_question(labels, cells, partly):
    with pytest.raises(InputError, match=f"'{cells[0]}' in 'label' could be a class, or mean no label"):
        labels(cells, partly)
    assert labels(cells, partly, Columns(missing=[cells[0]]))[0] is None
    assert labels(cells, partly, Columns(missing=[""]))[0] == cells[0]


def test_any_sign_can_be_given(labels):
    assert labels(["x", "y", "x", "y", "Offen"], True, Columns(missing=["offen"]), "Thema") == [*"xyxy", None]


def test_minus_one_in_python(encoder):
    classifier, marked = FewShotClassifier(encoder), [0, 1, 2, *[-1] * 6]
    with pytest.warns(UserWarning, match="-1 is read as no label: 6"):
        found = classifier.fit(TEXTS, marked).predict_proba(TEXTS)
    assert found == pytest.approx(FewShotClassifier(encoder).fit(TEXTS[:3], marked[:3]).predict_proba(TEXTS))
    assert list(classifier.partial_fit(TEXTS[:3], [0, -1, -1]).classes_) == [0, 1, 2]
    assert list(classifier.fit(TEXTS, marked, classes=[-1]).classes_) == [-1, 0, 1, 2]
    assert list(classifier.fit(TEXTS, [-1, 0, 1] * 3).classes_) == [-1, 0, 1]
    with pytest.warns(UserWarning, match="-1 is read as a class. If it means no label"):
        classifier.fit(TEXTS, [0, 1, 1, *[-1] * 6])


def test_a_placeholder_is_no_text(read):
    signs = ["[No abstract available]", "NO ABSTRACT.", "[deleted]", "<Media omitted>", "(no subject)", "n/a", "#N/A"]
    real = ["None", "No", "No text arrived on my phone", "[urgent]", "[deleted] my account by mistake", "?"]
    assert texts(read(json.dumps(signs + real), "a.json")) == [None] * len(signs) + real
    assert texts(read(json.dumps(signs), "a.json"), Columns(verbatim=True)) == signs
    both = Columns(("title", "abstract"))
    assert texts(read("title,abstract\nSleep,[No abstract available]", columns=both), both) == ["Sleep"]


@pytest.mark.parametrize("form", ["{};", "{}", "[{}]"])
@pytest.mark.parametrize("separator", [";", "; ", "|", ",", ", "])
def test_joined_labels_are_several(labels, form, separator):
    lists = [["Billing"], ["Bug"], ["Billing", "Bug"], ["Bug", "Other"]]
    form = form.replace(";", separator.strip())
    assert labels([form.format(separator.join(own)) for own in lists]) == lists


@pytest.mark.parametrize("columns", [FOUND, Columns(separator=",")])
def test_a_name_may_hold_the_comma_that_joins_names(labels, columns):
    late = "Late, lost, or damaged"
    lists = [["Billing"], [late], ["Billing", late], [late, "Bug"], ["Bug"], ["Billing", "Other"]]
    assert labels(list(map(", ".join, lists)), columns=columns) == lists


@pytest.mark.parametrize(
    "cells",
    [
        ["Yes", "Yes, often", "No"],
        ["card|lost", "card|stolen", "card"],
        ["1", "1,5", "5"],
        ["C#", "C", "F#"],
        ["Sales", "Support", "Sales & Support"],
    ],
)
def test_a_name_with_such_a_sign_is_one_class(labels, cells):
    assert labels(cells) == cells


def test_a_closing_sign_alone_makes_no_lists(labels):
    assert labels(["Billing;", "Bug;"]) == ["Billing", "Bug"]
