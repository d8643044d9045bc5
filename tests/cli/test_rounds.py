"""After any work in a spreadsheet, over three rounds, the examples are exactly what the person said last."""

import csv
import random
from itertools import permutations
from pathlib import Path

import pytest
from openpyxl import Workbook, load_workbook

from hf_fewshot.demo.sheet import Sheet
from hf_fewshot.demo.uploads import OWNER, Reading

from ..tiny import WORDS
from .test_commands import run, workspace  # noqa: F401
from .test_corrections import learned  # noqa: F401

TEXTS = [" ".join(words) for words in permutations(WORDS[:15:2], 4)]
NAMES = [["fruit", "road trip", "R&D=größe"], ["01", "02", "03"], ["1-5", "6-10", "11-20"]]
AS_SAVED = {"01": 1, "02": 2, "03": 3, "1-5": "05-Jan", "6-10": "10-Jun", "11-20": "Nov-20"}
AS_TYPED = {str(saved): label for label, saved in AS_SAVED.items()}


class Person:
    """Edits the rows, and remembers what they said last about each text. The first three examples are left alone."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.has_examples, self.classes = seed % 2, list(NAMES[seed // 2 % 3])
        self.ending, self.has_header = [("csv", True), ("xlsx", True), ("xlsx", False)][(seed + seed // 6) % 3]
        self.unused = self.random.sample(TEXTS, 60)
        self.anchors = {self.unused.pop(): label for label in self.classes}
        self.said = {} if self.has_examples else self.anchors | {self.unused.pop(): it for it in self.classes * 2}
        self.in_column = set(self.said)
        self.header = ["text", "label"]
        texts = [*self.said, *(self.unused.pop() for _ in range(14))]
        self.rows = [{"text": text, "label": self.said.get(text)} for text in texts]
        self.has_header |= self.has_examples  # An empty column with no name is none.
        self.spelling = {}

    def work(self):
        self.old_name = self.new_name = None
        if self.random.random() < 0.5:
            self.rename(self.random.randrange(3))
        for row in self.random.sample([row for row in self.rows if row["text"] not in self.anchors], 7):
            self.random.choice([self.retype, self.retype, self.relabel, self.clear, self.confirm, self.delete])(row)
        for column in self.random.sample(["prediction", "label", None], 2):
            self.rows.append(row := {"text": self.unused.pop()})
            if column:
                self.say(row, column, self.random.choice(self.classes))
        records = [row.get("fewshot_record") for row in self.rows]
        self.random.shuffle(self.rows)
        if self.random.random() < 0.3:  # Only the visible columns were selected.
            for row, record in zip(self.rows, records, strict=True):
                row["fewshot_record"] = record
        self.spelling = AS_SAVED if self.random.random() < 0.4 else self.spelling

    def say(self, row, column, label):
        row[column] = self.said[row["text"]] = label
        (self.in_column.add if column == "label" else self.in_column.discard)(row["text"])

    def retype(self, row):
        column = self.random.choice(["prediction", "guess", "review"]) if row.get("guess") else "prediction"
        shown = row["prediction"] or row.get("guess")
        if shown != self.old_name:
            self.say(row, column, self.random.choice([label for label in self.classes if label != shown]))

    def relabel(self, row):
        if not self.new_name or row["label"] != self.new_name:
            self.say(row, "label", self.random.choice([label for label in self.classes if label != row["label"]]))

    def clear(self, row):
        row["label"] = None
        if row["text"] in self.in_column:
            self.in_column.remove(row["text"])
            del self.said[row["text"]]

    def confirm(self, row):
        others = [other for other in self.rows if other is not row and other.get("confidence")]
        if row["confidence"] and row["prediction"] and others:
            row["confidence"] = None
            self.say(row, "prediction", row["prediction"])

    def delete(self, row):
        self.rows.remove(row)
        self.said.pop(row["text"], None)

    def rename(self, index):
        """In the examples, or with "replace all" in the whole sheet."""
        old, new = self.classes[index], f"new {self.unused.pop()[:9]}"
        everywhere = self.random.random() < 0.5 and old in NAMES[0]
        self.classes[index], self.old_name, self.new_name = new, old, new
        self.anchors = {text: new if label == old else label for text, label in self.anchors.items()}
        for row in self.rows:
            for column in self.header[1:] if everywhere else [] if self.has_examples else ["label"]:
                if isinstance(row[column], str):
                    row[column] = row[column].replace(old, new)
            follows = everywhere or (row["text"] in self.in_column and not self.has_examples)
            if follows and self.said.get(row["text"]) == old:
                self.said[row["text"]] = new

    def save(self, name):
        def saved(column, cell):
            if column == "confidence" and cell and self.spelling:
                return round(float(cell), 1)
            return self.spelling.get(cell, cell)

        rows = [[saved(column, row.get(column)) for column in self.header] for row in self.rows]
        rows = [self.header, *rows] if self.has_header else rows
        if self.ending == "csv":
            with Path(name).open("w", newline="", encoding="utf-8-sig" if self.spelling else "utf-8") as file:
                csv.writer(file, delimiter=";" if self.spelling else ",").writerows(rows)
        else:
            book = Workbook()
            for row in rows:
                book.active.append(row)
            book.save(name)
        with Path("examples.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("text", "label"), *self.anchors.items()])

    def open(self, name, columns):
        if self.ending == "csv":
            lines = Path(name).read_text("utf-8-sig").splitlines()
            rows = list(csv.reader(lines, delimiter=";" if ";" in lines[0] else ","))
        else:
            rows = list(load_workbook(name).active.values)
        self.header = ["text", "label", *columns, "fewshot_record"]
        assert not self.has_header or list(rows.pop(0)) == self.header
        self.rows = [dict(zip(self.header, (cell or None for cell in row), strict=True)) for row in rows]
        for row in self.rows:
            row["label"] = AS_TYPED.get(str(row["label"]), row["label"])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", [*range(12), 20, 158])
def test_the_examples_are_what_the_person_said_last(seed, checkpoint, learned):  # noqa: F811
    person, leaves_some = Person(seed), seed % 4 == 3 or seed % 5 == 0
    flags = ["--model", checkpoint, "--no-keep-embeddings"]
    flags += ["--examples", "examples.csv"] * person.has_examples + ["--min-confidence", 0.4] * leaves_some
    for number in range(4):
        given, written = f"in{number}.{person.ending}", f"out{number}.{person.ending}"
        person.save(given)
        first = ["--no-header"] * (not number and not person.has_header)
        left_behind = set(person.said.values()) - set(person.classes) if person.has_examples else ()
        named = [f"--class={label}" for label in sorted(left_behind)]
        result = run("classify", given, "-o", written, *flags, *first, *named)
        assert result.exit_code == 0, result.stderr
        assert learned() == person.anchors | person.said
        if number:
            page = Sheet(given, Path(given).read_bytes(), Reading(), OWNER, None)
            unknown = AS_TYPED if person.has_examples else {}  # The page has not seen how the examples spell them.
            assert {page.texts.all[row]: unknown.get(it, it) for row, (it,) in page.labels.items()} == person.said
        person.open(written, ["prediction", "confidence", *["review", "guess"] * leaves_some])
        assert {row["text"]: row["prediction"] for row in person.rows if not row["confidence"]} == person.said
        person.work()
