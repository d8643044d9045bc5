"""How good a fitted classifier is, and which of its examples need another look."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..classifier.base import BaseClassifier
from ..classifier.scores import Outcome, compare
from ..classifier.validation import check_examples
from ..core.classifier import Classifier
from .agreement import Agreement, compare_labels
from .audit import find_repeats, find_suspects
from .crossvalidation import held_out, learning_curve
from .findings import FIRST_ROWS, ClassScore, Coverage, Findings, Mistake, sections
from .rendering import Matrix, render, save_page, shown

_PAGE_ROWS, _MAP_POINTS = 500, 1000


@dataclass(frozen=True)
class Report(Findings):
    """What `evaluate` finds. Shares are from 0 to 1."""

    _agreement: Agreement = field(repr=False, compare=False)
    _source: Classifier | None = field(repr=False, compare=False)  # if it has its examples

    def save_html(
        self,
        path: str | os.PathLike[str],
        *,
        example_rows: Sequence[int] | None = None,
        test_rows: Sequence[int] | None = None,
    ) -> None:
        """Write one self-contained page, which adds a confusion matrix, a learning curve and a map of the examples.

        Args:
            example_rows: Each example's row number in your file. Without them, the page gives positions from 0.
            test_rows: The same for the test texts.
        """
        page = render(
            "evaluation.html",
            report=self,
            sections=sections(self, _PAGE_ROWS, example_rows, test_rows),
            first_rows=FIRST_ROWS,
            matrix=Matrix.of(self._agreement),
            curve=learning_curve(self._source) if self._source else {},
            points=_map_of_examples(self._source) if self._source else [],
        )
        save_page(page, Path(path).expanduser())


def evaluate(classifier: BaseClassifier, texts: Any = None, labels: Any = None) -> Report:
    """Score a fitted classifier on test texts, given as to `fit`, or else on its examples by cross-validation."""
    fitted, is_tested = classifier.fitted_, texts is not None or labels is not None
    if not is_tested and fitted.encoder.config.tuned:
        raise ValueError("The adapters were tuned on the examples, so these cannot test them. Give test texts.")
    tested, mistakes = _test(classifier, texts, labels) if is_tested else (None, [])
    source = fitted if fitted.examples or not is_tested else None
    validated = held_out(source) if source else None
    outcome = tested or (validated and validated.outcome)
    if not outcome:
        raise ValueError(
            "Cross-validation needs two different examples or more of a class. Add some, or give test texts."
        )
    true, chosen = (own.tolil().rows.tolist() for own in (outcome.true, outcome.chosen))
    found = compare_labels(outcome.classes, true, chosen, fitted.head.multi_label)
    scores = [
        ClassScore(label, precision and precision.estimate, recall and recall.estimate, size)
        for label, precision, recall, _, size in found.classes
    ]
    return Report(
        accuracy=found.accuracy.estimate,
        interval=(found.accuracy.low, found.accuracy.high),
        size=found.size,
        cross_validated=not is_tested,
        classes=scores,
        confusions=found.confusions,
        coverage=_coverage(outcome),
        suspects=find_suspects(validated) if validated else [],
        repeats=find_repeats(source.embedded_examples("Cross-validation").training_set) if source else [],
        mistakes=mistakes,
        untested=[score.label for score in scores if not score.size],
        _agreement=found,
        _source=source,
    )


def _test(classifier: BaseClassifier, texts: Any, labels: Any) -> tuple[Outcome, list[Mistake]]:
    classes, labeller = classifier.classes_.tolist(), classifier.labeller()
    texts, labels = check_examples(texts, labels, by_name=isinstance(classes[0], str))
    outcome = compare(labeller, texts, labels, classifier.progress)
    if outcome.true.nnz and not outcome.true[:, : len(classes)].nnz:
        raise ValueError(
            f"No test label is a known class. The test texts have labels such as {outcome.classes[len(classes)]!r}, "
            f"and the classes are such as {classes[0]!r}."
        )
    wrong = np.flatnonzero(~outcome.right)
    wrong = wrong[np.argsort(-outcome.confidence[wrong], kind="stable")]

    def targets(columns: Any) -> list[Any]:
        lists = [[outcome.classes[column] for column in own] for own in columns[wrong].tolil().rows]
        return lists if labeller.head.multi_label else [label for (label,) in lists]

    rows = zip(wrong.tolist(), targets(outcome.true), targets(outcome.chosen), strict=True)
    return outcome, [Mistake(row, texts[row], own, given, outcome.confidence.item(row)) for row, own, given in rows]


def _coverage(outcome: Outcome) -> list[Coverage]:
    kept = {limit: outcome.confidence >= limit for limit in (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)}
    right = outcome.right
    return [Coverage(limit, float(own.mean()), float(right[own].mean())) for limit, own in kept.items() if own.any()]


def _map_of_examples(classifier: Classifier) -> list[dict[str, Any]]:
    """The examples, or a sample of them, placed by t-SNE within the unit square."""
    from sklearn.manifold import TSNE

    embedded = classifier.embedded_examples("The map")
    rows = np.random.default_rng(0).permutation(np.flatnonzero(embedded.evidence.is_example))[:_MAP_POINTS]
    embeddings = classifier.head.arrays.weigh(embedded.evidence.embeddings[rows])
    if len(np.unique(embeddings, axis=0)) < 4:
        return []
    plane = TSNE(perplexity=min(30, max(2, len(rows) / 5)), random_state=0).fit_transform(embeddings)
    plane = (plane - plane.min(0)) / np.ptp(plane, axis=0).clip(min=1e-9)
    labels = [shown(embedded.training_set.labels[place]) for place in embedded.places[rows]]
    hues = {label: round(210 + 137.5 * number) % 360 for number, label in enumerate(sorted(set(labels)))}
    return [
        {"x": x, "y": y, "label": label, "hue": hues[label], "text": shown(embedded.training_set.texts[place])}
        for (x, y), label, place in zip(plane.tolist(), labels, embedded.places[rows], strict=True)
    ]
