"""What a classifier says of a job's rows, and all that follows from it: answers, rows to look at, and figures."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..classifier.explanation import Explainer, Explanation
from ..core.embedding import Embedder
from ..core.heads.fitted import FittedHead
from ..core.labelling import Chunk, DecisionRule
from ..core.shares import Coding
from ..core.texts import joined
from ..evaluation.grouping import Grouping
from ..evaluation.shares_report import SharesReport
from ..tables.answers import Answer, Answers
from ..tables.cells import shortened
from ..tables.labels import all_labels
from ..tables.table import Column, cell_types
from .job import Job
from .texts import Texts

_NEAREST, _TEXT_WIDTH = 3, 200  # the examples that explain a guess, and how much of each is written
_PART_ROWS = 4096  # of the embeddings are worked on at a time


@dataclass(frozen=True)
class Extras:
    """What is asked for beside a label and its confidence."""

    min_confidence: float | None = None
    max_novelty: float | None = None
    top_k: int = 0
    explain: bool = False

    @property
    def review(self) -> bool:
        return self.min_confidence is not None or self.max_novelty is not None


@dataclass(frozen=True)
class Guesses:
    """Each array has an entry for each row, also for one that has a label."""

    job: Job
    classifier: Any  # It may be an export, which gives no figures and no explanations.
    head: FittedHead
    extras: Extras
    probabilities: np.ndarray  # [rows, classes]
    labels: np.ndarray  # a label, or a list of them
    confidence: np.ndarray
    doubts: np.ndarray  # why the row is left for review, or ""
    novelty: np.ndarray  # empty unless there is a limit on it
    explanations: list[Explanation]  # empty unless they are asked for

    def likeliest(self, row: int, count: int) -> dict[Any, float]:
        """So many classes, with their probabilities."""
        columns = (-self.probabilities[row]).argsort(kind="stable")[:count]
        return {self.head.classes.item(column): self.probabilities.item(row, column) for column in columns}

    @cached_property
    def doubtful(self) -> np.ndarray:
        """The rows that are worth labelling, the closest call first. Repeats and the examples' texts are not."""
        _, firsts = np.unique(self.job.texts.keys, return_index=True)
        rows = np.setdiff1d(firsts, np.array(list(self.job.known), int))
        return rows[self.head.margins(self.probabilities[rows]).argsort(kind="stable")]

    @cached_property
    def counts(self) -> Counter[Any]:
        """How many rows have each label, from the person or else the classifier. It is no estimate of the truth."""
        guessed = self.labels[self.job.unlabelled & (self.doubts == "")]
        counts = Counter(dict.fromkeys(self.head.classes.tolist(), 0))
        counts.update(all_labels([*self.job.labels.values(), *guessed.tolist()]))
        return counts

    @cached_property
    def coding(self) -> Coding:
        """All figures come from this. A row that taught the classifier is scored by a fit without it."""
        return self.classifier.fitted_.coding(self.job.texts, self.probabilities, self.job.known, self.job.drawn)

    def report(self, model: object, by: Grouping | None) -> SharesReport:
        """It names the `model` and the table, but not their folders."""
        examples, source = len(self.job.lesson.examples.texts), Path(self.job.table.name).name
        return SharesReport(self.coding, self.job.texts, by, Path(str(model)).name, examples, source)

    def answers(self) -> Answers:
        label, number, text = cell_types(self.head.classes.tolist()), set[type]({float}), set[type]({str})
        target = text if self.head.multi_label else label
        kinds: dict[str, set[type]] = {"prediction": target, "confidence": number}
        if self.extras.max_novelty is not None:
            kinds["novelty"] = number
        if self.extras.review:
            kinds |= {"review": text, "guess": target}
        for rank in range(1, min(self.extras.top_k, len(self.head.classes)) + 1):
            kinds |= {f"top{rank}_label": label, f"top{rank}_probability": number}
        if self.explanations:
            kinds |= {"runner_up": label, "runner_up_probability": number}
            for rank in range(1, len(self.explanations[0].nearest) + 1):
                kinds |= {f"nearest{rank}_text": text, f"nearest{rank}_label": target}
        return self.job.answers([Column(name, types=types) for name, types in kinds.items()], self.answer)

    def answer(self, row: int) -> Answer:
        guess, doubt = self.labels.item(row), self.doubts.item(row)
        answer = {"review": doubt, "guess": guess} if doubt else {"prediction": guess}
        answer["confidence"] = _rounded(self.confidence[row])
        if self.extras.max_novelty is not None:
            answer["novelty"] = _rounded(self.novelty[row])
        if self.extras.top_k:
            for rank, (label, probability) in enumerate(self.likeliest(row, self.extras.top_k).items(), 1):
                answer |= {f"top{rank}_label": label, f"top{rank}_probability": _rounded(probability)}
        if self.explanations:
            why = self.explanations[row]
            answer |= {"runner_up": why.runner_up, "runner_up_probability": _rounded(why.runner_up_probability)}
            for rank, (text, label, _) in enumerate(why.nearest, 1):
                answer |= {f"nearest{rank}_text": shortened(joined(text), _TEXT_WIDTH), f"nearest{rank}_label": label}
        return answer


def label_rows(
    job: Job, classifier: Any, extras: Extras | None = None, embeddings: np.ndarray | None = None
) -> Guesses:
    """Without the rows' `embeddings`, only a part of them is held at a time."""
    (embedder, head), extras = classifier.labeller(), extras or Extras()
    rule = DecisionRule(head, extras.min_confidence, extras.max_novelty)
    explain = Explainer(classifier.fitted_.embedded_examples("explain"), head, _NEAREST) if extras.explain else None
    parts, explanations = [], []
    for part in _in_parts(job.texts, embedder, embeddings):
        chunk = Chunk(head.probabilities(part), part)
        labels, confidence, novelty, doubts = rule.decide(*chunk)
        novelty = np.empty(0) if novelty is None else novelty
        parts.append((chunk.probabilities.astype(np.float32), labels, confidence, doubts, novelty))
        explanations += explain(chunk) if explain else []
    probabilities, labels, confidence, doubts, novelty = map(np.concatenate, zip(*parts, strict=True))
    return Guesses(job, classifier, head, extras, probabilities, labels, confidence, doubts, novelty, explanations)


def _in_parts(texts: Texts, embedder: Embedder, embeddings: np.ndarray | None) -> Iterator[np.ndarray]:
    """There is always one, which may be empty."""
    if embeddings is not None:
        yield from np.array_split(embeddings, 1 + len(embeddings) // _PART_ROWS)
        return
    with embedder.running(len(texts), show_progress=True):
        for part in texts.parts() if texts else [[]]:
            yield from embedder.chunks(part)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), 4)
