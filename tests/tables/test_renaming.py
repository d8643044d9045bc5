"""A class that is renamed among the examples, and not in the corrections."""

import csv

import pytest

from hf_fewshot.tables.answers import Answers, with_answers
from hf_fewshot.tables.corrections import Corrections
from hf_fewshot.tables.extraction import Examples, Fields
from hf_fewshot.tables.outputs import read_output
from hf_fewshot.tables.record import with_checksums
from hf_fewshot.tables.table import Column
from hf_fewshot.tables.writing import write_table

from .tables import FOUND

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Sheet:
    """A file that is labelled in rounds, with given guesses."""

    def __init__(self, path):
        self.path = path
        path.write_text("text\nfig\npear\nbus\n")

    def label(self, classes, guess, named=()):
        """Gives the corrections."""
        output, examples = read_output(self.path, FOUND), Examples([f"a {it}" for it in classes], classes)
        corrections = Corrections(output, Fields(output.own, FOUND, labelled=False), FOUND, examples, named)
        said = {place: {"prediction": label} for place, label in corrections.labels.items()}
        columns, guessed = [Column("prediction"), Column("confidence")], {"prediction": guess, "confidence": 0.5}
        answers = Answers(corrections, columns, [], lambda place: said.get(place, guessed), ())
        write_table(with_checksums(with_answers([answers])), self.path)
        return list(corrections.labels.values())

    def correct_first_row(self, label):
        rows = list(csv.reader(self.path.read_text().splitlines()))
        rows[1][1] = label
        with self.path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)


@pytest.fixture
def sheet(tmp_path):
    sheet = Sheet(tmp_path / "sheet.csv")
    sheet.label(["fruit", "vehicle", "weather"], guess="vehicle")
    return sheet


@pytest.mark.parametrize("new", ["produce", "weather"], ids=["renamed", "merged"])
def test_a_correction_is_not_left_under_the_old_name(sheet, new):
    sheet.correct_first_row("fruit")
    assert sheet.label(["fruit", "vehicle", "weather"], guess="vehicle") == ["fruit"]
    with pytest.raises(ValueError, match=r"line 2: 'fruit' is no longer among.*--class 'fruit'"):
        sheet.label([new, "vehicle", "weather"], guess="vehicle")
    assert sheet.label([new, "vehicle", "weather"], guess="vehicle", named=["fruit"]) == ["fruit"]
    sheet.correct_first_row(new)
    assert sheet.label([new, "vehicle", "weather"], guess="vehicle") == [new]


def test_a_class_that_was_only_guessed_or_only_typed_may_be_missing_from_the_examples(sheet):
    sheet.correct_first_row("boat")
    assert sheet.label(["fruit", "van"], guess="boat") == ["boat"]
    assert sheet.label(["produce", "van"], guess="boat") == ["boat"]
