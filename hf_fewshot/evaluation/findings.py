"""The figures and lists that a report is made of, and their tables as the terminal and the page both show them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import harmonic_mean
from typing import Any, NamedTuple

from ..core.labels import Label, Target
from ..core.texts import Text
from .agreement import Confusion
from .audit import Repeat, Suspect
from .rendering import accuracy_in_words, percent, shown

FIRST_ROWS = 10  # of a table, which are seen at once
_NAMED = 10  # classes in a sentence


class ClassScore(NamedTuple):
    """One class's precision and recall, and how many texts have it."""

    label: Label
    precision: float | None  # `None` if no text was given the class
    recall: float | None  # `None` if no text has it
    size: int


class Coverage(NamedTuple):
    """The share of texts that reach a confidence, and the accuracy on those."""

    min_confidence: float
    share: float  # of the texts, which reach that confidence
    accuracy: float  # on those


class Mistake(NamedTuple):
    """A test text that got another label than its own."""

    position: int  # among the test texts
    text: Text
    label: Target
    prediction: Target
    confidence: float  # in the prediction


@dataclass(frozen=True)
class Findings:
    """Shares are from 0 to 1."""

    accuracy: float
    interval: tuple[float, float]  # Wilson's, at 95%
    size: int  # the texts that were scored
    cross_validated: bool  # whether those are the examples, and not test texts
    classes: list[ClassScore]
    confusions: list[Confusion]  # the commonest first
    coverage: list[Coverage]
    suspects: list[Suspect]  # the likeliest first
    repeats: list[Repeat]
    mistakes: list[Mistake]  # the most confident first
    untested: list[Label]  # the classes of which no text was scored

    @property
    def summary(self) -> str:
        accuracy = accuracy_in_words(self.accuracy, *self.interval)
        summary = f"Accuracy {accuracy} on {self.size:,} test texts."
        if self.cross_validated:
            summary = f"Accuracy {accuracy} on rows like your {self.size:,} examples, by cross-validation."
        if not self.untested:
            return summary
        names = ", ".join(map(repr, self.untested[:_NAMED])) + ", ..." * (len(self.untested) > _NAMED)
        cause = "a class needs two different examples to be tested" if self.cross_validated else "no test text has them"
        return f"{summary} It leaves out {len(self.untested):,} of {len(self.classes):,} classes ({names}): {cause}."


class Section(NamedTuple):
    title: str
    header: Sequence[str]
    rows: list[list[str]]


def sections(
    report: Findings, most: int, example_rows: Sequence[int] | None, test_rows: Sequence[int] | None
) -> dict[str, Section]:
    """Those that have rows, the most useful first. All the classes are shown, and of other lists the first `most`."""

    def section(title: str, header: Sequence[str], rows: Sequence[Sequence[Any]], most: int = most) -> Section:
        title += f" (the first {most} of {len(rows):,})" if len(rows) > most else ""
        return Section(title, header, [list(map(shown, row)) for row in rows[:most]])

    example, example_number = ("position", int) if example_rows is None else ("row", list(example_rows).__getitem__)
    test, test_number = ("position", int) if test_rows is None else ("row", list(test_rows).__getitem__)
    weakest_first = sorted(report.classes, key=_strength)
    classes = [(it.label, percent(it.precision), percent(it.recall), it.size) for it in weakest_first]
    suspects = [(example_number(at), *cells, percent(confidence)) for at, *cells, confidence in report.suspects]
    mistakes = [(test_number(at), *cells, percent(confidence)) for at, *cells, confidence in report.mistakes]
    repeats = [
        (list(map(example_number, it.positions)), it.text, " / ".join(dict.fromkeys(map(shown, it.labels))))
        for it in report.repeats
    ]
    coverage = [(limit, percent(share), percent(accuracy)) for limit, share, accuracy in report.coverage]
    scores = ["class", "precision", "recall", "texts"]
    found = {
        "weakest": section("Classes, the weakest first", scores, classes[:FIRST_ROWS]),
        "confusions": section("Most confused", ["class", "taken for", "texts"], report.confusions),
        "suspects": section(
            "Examples that look mislabelled", [example, "text", "label", "looks like", "confidence"], suspects
        ),
        "repeats": section("Examples that repeat under different labels", [f"{example}s", "text", "labels"], repeats),
        "mistakes": section("Test texts that were wrong", [test, "text", "label", "taken for", "confidence"], mistakes),
        "coverage": section(
            "Leaving doubtful texts for review", ["min. confidence", "share labelled", "accuracy"], coverage
        ),
        "others": section("The other classes", scores, classes[FIRST_ROWS:], len(classes)),
    }
    return {name: section for name, section in found.items() if section.rows}


def _strength(score: ClassScore) -> tuple[float, int]:
    """By F1, and then the largest first. A class that was neither scored nor given comes last."""
    if score.precision is None and score.recall is None:
        return 2, 0
    return harmonic_mean([score.precision or 0, score.recall or 0]), -score.size
