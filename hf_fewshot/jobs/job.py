"""`Job`: a table, and what a person has said about it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..classifier.base import BaseClassifier
from ..evaluation.sampling import Proposal, mix, next_random, random_sample, text_key
from ..tables.answers import Answer, Answers
from ..tables.corrections import Corrections
from ..tables.descriptions import NamedClasses
from ..tables.extraction import Examples
from ..tables.table import Column, Table
from .learner import Learner, Lesson, Prior
from .texts import Texts


@dataclass(frozen=True)
class Job:
    """It never changes: one more label makes another job, on the same `texts`.

    A caller that fits again and again gives the `embeddings` [rows, size] of the texts. The results are the same.
    """

    corrections: Corrections  # what was typed into the table
    texts: Texts
    labels: dict[int, Any]  # by row; lists, if a text may have several
    others: Examples = field(default_factory=lambda: Examples([], []))  # that are no rows of this table
    named: NamedClasses = field(default_factory=lambda: NamedClasses([], {}))
    prior: Prior = None
    shown: frozenset[int] = frozenset()  # the rows that we put before the person as random ones, labelled or skipped
    sampled: frozenset[int] = frozenset()  # those that the person drew at random

    @property
    def table(self) -> Table:
        """Without the columns that we added."""
        return self.texts.table

    @property
    def question(self) -> str:
        """The name of its label column, if the table has several questions."""
        return self.corrections.prefix.removesuffix("_")

    @cached_property
    def lesson(self) -> Lesson:
        texts = [*self.others.texts, *self.texts.at(self.labels)]
        labels = [*self.others.labels, *self.labels.values()]
        return Lesson(Examples(texts, labels), self.named, self.prior)

    def choose(self, learner: Learner) -> Learner:
        """The one for the table's language. No label has a say, so it stays the same from round to round."""
        return learner.for_texts(self.others.texts, self.texts.spread())

    def fit(self, learner: Learner, embeddings: np.ndarray | None = None, use_pile: bool = True) -> BaseClassifier:
        """To the examples, the classes' names and, with `use_pile`, a sample of the texts."""
        sample = self.texts.sample if use_pile else {}
        if embeddings is None or self.others.texts or learner.adapts_encoder:
            return learner.fit(self.lesson, list(sample))
        return learner.fit_embedded(self.lesson, embeddings[list(self.labels)], embeddings[list(sample.values())])

    @cached_property
    def unlabelled(self) -> np.ndarray:
        """Whether each row is."""
        unlabelled = np.ones(len(self.texts), bool)
        unlabelled[list(self.labels)] = False
        return unlabelled

    @cached_property
    def known(self) -> dict[int, Any]:
        """The `labels`, and those of the rows whose text is an example's."""
        texts, labels = self.lesson.examples
        by_key = dict(zip(map(text_key, texts), labels, strict=True))
        rows = np.flatnonzero(self.texts.copies_of(texts)).tolist()
        return {row: by_key[self.texts.keys.item(row)] for row in rows} | self.labels

    @cached_property
    def drawn(self) -> list[int]:
        """The random rows, which stand for all. Those that are not `known` were skipped."""
        ours = random_sample(self.texts.order, self.known, self.shown) if self.known else []
        return sorted(self.sampled.union(ours))

    def next_random(self, count: int) -> list[int]:
        return next_random(self.texts.order, self.shown.union(self.known), count)

    def next_rows(self, doubtful: Iterable[int], count: int) -> list[Proposal]:
        """The doubtful ones, with random ones among them."""
        return mix(self.texts.order, doubtful, self.shown.union(self.known), count)

    def answers(self, columns: Sequence[Column] = (), guessed: Callable[[int], Answer] = lambda row: {}) -> Answers:
        """What is written. A row that has a label gets that one, with no confidence. The others are `guessed`."""

        def answer(place: int) -> Answer:
            row = self.texts.row(place)
            if row is None:
                return {}
            return {"prediction": self.labels[row]} if row in self.labels else guessed(row)

        columns = columns or [Column("prediction"), Column("confidence", types={float})]
        random = {self.texts.places[row] for row in self.shown}
        return Answers(self.corrections, columns, list(self.labels.values()), answer, random)
