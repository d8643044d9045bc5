"""Measure the figures that a report gives: shares and accuracy from random rows, alone and among other labels.

python -m benchmarks.product.shares DATA SUITE JOB DRAWS [EVERY]

The suite is dev, unseen or multilabel, and the job shares or guided. With EVERY, one in so many of the rows that guided
proposes is random. Embeddings are kept in runs/.
"""

import random
import re
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.common import Figures, read_rows, record, summarised
from benchmarks.product.labels import cases, classifier
from hf_fewshot.classifier.groups import find_groups
from hf_fewshot.core.arrays import sigmoid, softmax
from hf_fewshot.core.heads.calibration import calibrated_head, hold_out
from hf_fewshot.core.heads.crossfitting import cross_fit
from hf_fewshot.core.heads.evidence import Evidence
from hf_fewshot.core.heads.folds import fold_numbers
from hf_fewshot.core.labels import readable_names
from hf_fewshot.core.shares import Coding, Count, group_rows
from hf_fewshot.core.texts import UNLABELLED_SAMPLE, joined
from hf_fewshot.evaluation.agreement import agreement
from hf_fewshot.evaluation.sampling import RANDOM_EVERY, mix, random_order, random_sample

SAMPLES, LABELS, BATCH, SEARCHED = (50, 100, 300), (60, 100, 200), 10, 30
GROUPS = np.array([0.3, 0.4, 0.2, 0.08, 0.02])  # about their shares of a pile
MULTI_LABEL_ROWS, SMALLEST_PILE = 1000, 500


class Pile(NamedTuple):
    texts: list[str]
    embeddings: np.ndarray
    true: np.ndarray  # [rows, classes] of bool
    names: np.ndarray | None  # the embeddings of the classes' names
    multi_label: bool

    @classmethod
    def of(cls, texts: list[Any], labels: list[Any]) -> "Pile":
        lists = [own if isinstance(own, list) else [own] for own in labels]
        classes, embed = sorted({label for own in lists for label in own}), classifier().embed
        true, names = np.array([[label in own for label in classes] for own in lists]), readable_names(classes)
        embedded = embed(names) if all(names) else None
        return cls(list(map(joined, texts)), embed(texts), true, embedded, isinstance(labels[0], list))

    def at(self, rows: np.ndarray) -> "Pile":
        texts = [self.texts[row] for row in rows]
        return self._replace(texts=texts, embeddings=self.embeddings[rows], true=self.true[rows])


class Fit:
    """The head of `fit`, for the labelled `rows` of a pile. It knows only the classes that those have."""

    def __init__(self, pile: Pile, rows: list[int], calibrated: bool = True) -> None:
        self.pile, self.rows, self.seen = pile, rows, np.flatnonzero(pile.true[rows].any(0))
        self.learner = classifier().model.learner
        embeddings, targets = pile.embeddings[rows], pile.true[rows][:, self.seen]
        if pile.names is not None:
            embeddings, targets = np.r_[embeddings, pile.names[self.seen]], np.r_[targets, np.eye(len(self.seen))]
        places = np.arange(len(targets))
        evidence = Evidence.of(embeddings, targets, places >= len(rows), pile.multi_label)
        self.evidence = replace(evidence, unlabelled=None if pile.multi_label else pile.embeddings[:UNLABELLED_SAMPLE])
        self.folds = fold_numbers(evidence, places[:, None])
        self.held_out = hold_out(self.learner, self.evidence, self.folds if calibrated else np.full(len(places), -1))
        self.head = calibrated_head(self.learner, self.evidence, self.held_out, None)

    def coding(self, pile: Pile, drawn: list[int] | None = None) -> Coding:
        """Of any pile, or with `drawn` of the one that the labelled rows are in."""
        logits, probabilities = self.learner.logits(pile.embeddings, self.head), np.zeros(pile.true.shape)
        probabilities[:, self.seen] = sigmoid(logits) if pile.multi_label else softmax(logits)
        labels = {}
        if drawn is not None:
            keys = [pile.texts[row] for row in self.rows] + [""] * (len(self.folds) - len(self.rows))
            held = cross_fit(self.learner, self.evidence, self.held_out, keys, set(keys), None)
            for row in [row for row, text in enumerate(pile.texts) if text in held]:
                probabilities[row, self.seen] = held[pile.texts[row]]
            labels = {row: np.flatnonzero(pile.true[row]).tolist() for row in self.rows}
        threshold = None if self.head.threshold is None else float(self.head.threshold)
        return Coding.of(range(pile.true.shape[1]), probabilities, labels, drawn or [], threshold)

    def doubtful(self) -> np.ndarray:
        coding = self.coding(self.pile)
        if self.pile.multi_label:
            return np.abs(coding.probabilities - coding.threshold).min(1).argsort()
        return np.diff(np.sort(coding.probabilities)[:, -2:])[:, 0].argsort()

    def right(self, pile: Pile) -> np.ndarray:
        return (self.coding(pile).chosen == pile.true).all(1)


def shares(task: str, pile: Pile, draws: int) -> Figures:
    """Random rows, which are also the only examples. The peer is their own shares, with Wilson's intervals."""
    found = defaultdict(list)
    for size in SAMPLES:
        for seed in range(draws):
            generator = np.random.default_rng([size, seed])
            drawn = generator.permutation(len(pile.texts))[:size].tolist()
            fit = Fit(pile, drawn)
            coding = fit.coding(pile, drawn)
            alone = replace(coding, probabilities=np.full(pile.true.shape, 1 / pile.true.shape[1]))
            ours, peer = (_error_and_width(own.counts(), pile.true) for own in (coding, alone))
            result = ours, peer, _held(fit, coding, generator)
            for row in [f"{size} rows", task] + ["100 and 300 rows"] * (size >= 100):
                found[row].append(result)
    for row, results in found.items():
        ratios = _ratios(np.array([own[:2] for own in results]))
        for ((error, _), (peer_error, _), held), ratio in zip(results, ratios, strict=True):
            figures = {"error": error, "peer error": peer_error, "error ratio": ratio[0], "width ratio": ratio[1]}
            yield "tasks" if row == task else "shares", row, figures | held


def guided(task: str, pile: Pile, draws: int, every: int = RANDOM_EVERY) -> Figures:
    """A user labels what the product proposes. The cost is in accuracy on rows that are kept out of the pile."""
    for kind, own, test, first, generator in _sessions(pile, draws):
        order = random_order(f"{generator.integers(2**32)} {text}" for text in own.texts)
        mixed, doubtful = _labelled(own, first, order, every), _labelled(own, first, order, None)
        for size in LABELS:
            fit, drawn = Fit(own, mixed[:size]), random_sample(order, set(mixed[:size]))
            figures = _held(fit, fit.coding(own, drawn), generator) | {"random rows": len(drawn)}
            figures["cost"] = 100 * (Fit(own, doubtful[:size]).right(test).mean() - fit.right(test).mean())
            for row in (f"{size} labels", kind, "mean"):
                yield "guided", row, figures


def _sessions(pile: Pile, draws: int) -> Iterator[tuple[str, Pile, Pile, list[int], np.random.Generator]]:
    """Of each kind by turns: a pile, rows to test on, and the rows that are labelled before any is proposed."""
    for seed in range(draws):
        generator, kind = np.random.default_rng(seed), ("as it is", "thinned", "after a search")[seed % 3]
        rows = generator.permutation(len(pile.texts))
        if kind == "thinned":
            rows = _thinned(pile.true, rows, generator)
            if pile.multi_label or len(rows) < SMALLEST_PILE:
                continue
        own, test = pile.at(rows[len(rows) // 4 :]), pile.at(rows[: len(rows) // 4])
        yield kind, own, test, _searched(own, generator) if kind == "after a search" else [], generator


def _thinned(true: np.ndarray, rows: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """As many rows as can have 60% of the largest class and 4% of the next. With two classes, the first has 96%."""
    largest, second = np.argsort(-true.sum(0))[:2]
    parts = [true[rows, largest], true[rows, second], ~(true[rows, largest] | true[rows, second])]
    wanted = np.array([0.6, 0.04, 0.36] if parts[2].any() else [0.96, 0.04, 0])
    total = min(part.sum() / share for part, share in zip(parts, wanted, strict=True) if share)
    kept = [rows[part][: round(share * total)] for part, share in zip(parts, wanted, strict=True)]
    return generator.permutation(np.concatenate(kept))


def _searched(pile: Pile, generator: np.random.Generator) -> list[int]:
    """Rows with the common word that best finds the class of some row."""
    words = [set(re.findall(r"\w+", text.lower())) for text in pile.texts]
    is_sought = pile.true[:, generator.choice(pile.true.nonzero()[1])]
    anywhere = Counter(word for own in words for word in own)
    sought = Counter(word for row in np.flatnonzero(is_sought) for word in words[row])
    best = max(sorted(sought), key=lambda word: sought[word] / max(anywhere[word], SEARCHED))
    return [row for row, own in enumerate(words) if best in own][:SEARCHED]


def _labelled(pile: Pile, first: list[int], order: np.ndarray, every: int | None) -> list[int]:
    """In their order. With no `every`, no row is random. To save time, the heads that propose are not calibrated."""
    rows = list(first)
    while len(rows) < LABELS[-1]:
        if pile.true[rows].any(0).sum() > 1:
            doubtful = Fit(pile, rows, calibrated=False).doubtful().tolist()
        else:
            groups = find_groups(pile.texts, len(rows) + BATCH, pile.embeddings.__getitem__)
            doubtful = [group.position for group in groups]
        if every:
            rows += [proposal.row for proposal in mix(order, doubtful, set(rows), BATCH, every)]
        else:
            rows += [row for row in doubtful if row not in rows][:BATCH]
    return rows


def _held(fit: Fit, coding: Coding, generator: np.random.Generator) -> dict[str, float]:
    """The share of intervals that hold the truth, and how far the accuracy that is shown is from that on the rest."""
    true, found = fit.pile.true, agreement(coding)
    groups = group_rows(_groups(true, generator), len(true)).values()
    figures: dict[str, Any] = {
        "overall": _inside(coding.counts(), true),
        "by group": np.mean([_inside(coding.counts(rows), true[rows]) for rows in groups]),
    }
    if found:
        (shown, low, high), truth = found.accuracy, fit.right(fit.pile)[~coding.is_labelled].mean()
        figures |= {"accuracy": low <= truth <= high, "accuracy gap": shown - truth}
    return {name: 100 * value for name, value in figures.items()}


def _groups(true: np.ndarray, generator: np.random.Generator) -> list[int]:
    """Groups with shares of their own, of which the first has no row of one class."""
    odds = (GROUPS * generator.gamma(2, size=(true.shape[1], len(GROUPS))))[true.argmax(1)]
    odds[true[:, generator.integers(true.shape[1])], 0] = 0
    return (generator.exponential(size=odds.shape) / odds.clip(min=1e-30)).argmin(1).tolist()


def _inside(counts: dict[Any, Count], true: np.ndarray) -> float:
    _, low, high = np.transpose(list(counts.values()))
    return ((low <= true.sum(0)) & (true.sum(0) <= high)).mean()


def _error_and_width(counts: dict[Any, Count], true: np.ndarray) -> tuple[float, float]:
    estimate, low, high = 100 * np.transpose(list(counts.values())) / len(true)
    return np.abs(estimate - 100 * true.mean(0)).sum() / 2, (high - low).mean()


def _ratios(pairs: np.ndarray) -> np.ndarray:
    """For each draw, values whose mean is the ratio of the means and whose spread gives its interval."""
    ours, peers = pairs.swapaxes(0, 1)
    ratio = ours.mean(0) / peers.mean(0)
    return ratio + (ours - ratio * peers) / peers.mean(0)


def piles(data: Path, suite: str) -> Iterator[tuple[str, Pile]]:
    if suite == "multilabel":
        for folder in sorted(filter(Path.is_dir, (data / suite).iterdir())):
            rows = read_rows(folder / "train.jsonl.gz")
            rows = random.Random(0).sample(rows, len(rows))[:MULTI_LABEL_ROWS]
            texts = [(row["text"], row["text_pair"]) if "text_pair" in row else row["text"] for row in rows]
            yield folder.name, Pile.of(texts, [row["label"] for row in rows])
        return
    for case in cases(data, suite, catch_all=False):
        if not case.seed:
            yield case.task, Pile.of(case.pool.texts + case.test.texts, case.pool.labels + case.test.labels)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, suite, name, *numbers = sys.argv[1:]
    job = {job.__name__: job for job in (shares, guided)}[name]
    tables = summarised((task, job(task, pile, *map(int, numbers))) for task, pile in piles(Path(folder), suite))
    for table, results in tables.items():
        suffix = "" if suite == "unseen" else f"_{suite}"
        record(f"figures_{table}{suffix}", {"suite": suite, "draws": int(numbers[0]), "results": results})
