"""Measure what helps users to trust and improve a classifier, with tart-minilm at 8 shots.

python -m benchmarks.product.trust DATA dev|unseen [coverage] [novelty] [estimate] [audit] [suggest] [labels] [names]

Each part writes its own result file.
"""

import random
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.common import ENCODER, MODEL, record
from benchmarks.product.classifiers import MAX_LENGTH
from hf_fewshot import FewShotClassifier, evaluate
from hf_fewshot.benchmark.intervals import summary
from hf_fewshot.benchmark.suites import SUITES, Protocol, load_problem
from hf_fewshot.modeling.encoder.text_encoder import TextEncoder
from hf_fewshot.modeling.encoder.tokens import Inputs, select

SHOTS, DRAWS, POOL = 8, 5, 500
Row = tuple[Any, Any]
Figures = Iterator[tuple[str, dict[str, float]]]  # rows of the table, for one draw


class Case(NamedTuple):
    task: str
    support: list[Row]
    test: list[Row]
    pool: list[Row]  # other training texts
    generator: random.Random

    @property
    def classes(self) -> list[str]:
        return sorted({label for _, label in self.support})


def remember_embeddings() -> None:
    """TART embeds a text in one way, whatever the task. So each is embedded once for all these fits."""
    known, embed = dict[bytes, torch.Tensor](), TextEncoder.forward

    def forward(self: TextEncoder, inputs: Inputs, *rest: Any) -> torch.Tensor:
        rows = zip(inputs["input_ids"], inputs["attention_mask"].bool(), strict=True)
        keys = [tokens[mask].numpy().tobytes() for tokens, mask in rows]
        if new := [row for row, key in enumerate(keys) if key not in known]:
            known.update(zip([keys[row] for row in new], embed(self, select(inputs, torch.tensor(new))), strict=True))
        return torch.stack([known[key] for key in keys])

    TextEncoder.forward = forward  # type: ignore[assignment]


def columns(rows: list[Row]) -> tuple[list[Any], list[Any]]:
    return [text for text, _ in rows], [label for _, label in rows]


def fit(rows: list[Row], classes: list[str] | None = None) -> FewShotClassifier:
    return FewShotClassifier(MODEL, max_length=MAX_LENGTH).fit(*columns(rows), classes)


def coverage(case: Case) -> Figures:
    for limit, share, accuracy in evaluate(fit(case.support), *columns(case.test)).coverage:
        yield f"{limit:g}", {"share": 100 * share, "right": 100 * share * accuracy}


def novelty(case: Case) -> Figures:
    """A quarter of the classes are hidden."""
    if len(case.classes) >= 4:
        hidden = case.generator.sample(case.classes, round(len(case.classes) / 4))
        classifier, (texts, labels) = fit([row for row in case.support if row[1] not in hidden]), columns(case.test)
        unknown, scores = np.isin(labels, hidden), classifier.novelty(texts)
        figures = {"auc": roc_auc_score(unknown, scores)}
        figures["confidence_auc"] = roc_auc_score(unknown, -classifier.predict_proba(texts).max(1))
        figures |= {"caught": 100 * np.mean(scores[unknown] > 0.9), "lost": 100 * np.mean(scores[~unknown] > 0.9)}
        yield case.task, figures


def estimate(case: Case) -> Figures:
    """The examples have classes of equal size, so the estimate is also set against the mean of the test's recalls."""
    report, (texts, labels) = evaluate(classifier := fit(case.support)), columns(case.test)
    predictions = classifier.predict(texts)
    truths = {
        "test accuracy": np.mean(predictions == labels),
        "the same with classes weighted equally": balanced_accuracy_score(labels, predictions),
    }
    for name, truth in truths.items():
        error, inside = 100 * (report.accuracy - truth), report.interval[0] <= truth <= report.interval[1]
        yield name, {"bias": error, "error": abs(error), "inside": 100 * inside}


def audit(case: Case) -> Figures:
    """A tenth of the examples get another class's label."""
    support, planted = (
        list(case.support),
        case.generator.sample(range(len(case.support)), round(len(case.support) / 10)),
    )
    for row in planted:
        text, label = support[row]
        support[row] = text, case.generator.choice([other for other in case.classes if other != label])
    flagged = {suspect.position for suspect in evaluate(fit(support)).suspects}
    found, others = len(flagged.intersection(planted)), len(support) - len(planted)
    yield case.task, {"found": 100 * found / len(planted), "others": 100 * (len(flagged) - found) / others}


def suggest(case: Case) -> Figures:
    """Two rounds, each of 4 more labels a class and at most 50, from 500 unlabelled texts."""
    count, accuracy = min(4 * len(case.classes), 50), {"before": 100 * fit(case.support).score(*columns(case.test))}
    for name in ("random", "suggested"):
        support, pool = list(case.support), list(case.pool)
        for _ in range(2):
            picks = case.generator.sample(range(len(pool)), count)
            picks = fit(support).suggest(columns(pool)[0], count).tolist() if name == "suggested" else picks
            support += [pool.pop(row) for row in sorted(picks, reverse=True)]
        accuracy[name] = 100 * fit(support).score(*columns(case.test))
    yield case.task, accuracy | {"gain": accuracy["suggested"] - accuracy["random"]}


@cache
def frozen(text: str) -> np.ndarray:
    return _encoder().encode(text)


@cache
def _encoder() -> Any:
    encoder = SentenceTransformer(ENCODER)
    encoder.max_seq_length = MAX_LENGTH
    return encoder


def labels(case: Case) -> Figures:
    """Half of the texts are joined in twos, of different classes, and have both labels. Each is cut to 40 words."""

    def joined(rows: list[Row], generator: random.Random) -> list[Row]:
        rows = [(" ".join(text.split()[:40]), label) for text, label in generator.sample(rows, len(rows))]
        made, rest = [(text, [label]) for text, label in rows[::2]], rows[1::2]
        while rest:
            text, label = rest.pop()
            other = next((rest.pop(place) for place, row in enumerate(rest) if row[1] != label), None)
            made.append((f"{text} {other[0]}", [label, other[1]]) if other else (text, [label]))
        return made

    if len(case.classes) >= 4:
        support, test = joined(case.support, case.generator), joined(case.test, random.Random(0))
        (texts, targets), (queries, truths) = columns(support), columns(test)
        binarizer = MultiLabelBinarizer(classes=case.classes).fit(targets)
        peer = OneVsRestClassifier(LogisticRegression(C=10, class_weight="balanced", max_iter=1000))
        peer.fit(list(map(frozen, texts)), binarizer.transform(targets))
        scores = {
            "ours": fit(support).predict_proba(queries),
            "logistic": peer.predict_proba(list(map(frozen, queries))),
        }
        true = binarizer.transform(truths)
        figures = {name: 100 * f1_score(true, own > 0.5, average="micro") for name, own in scores.items()}
        figures |= {f"{name}_auc": roc_auc_score(true.ravel(), own.ravel()) for name, own in scores.items()}
        yield case.task, figures | {"gain": figures["ours"] - figures["logistic"]}


def names(case: Case) -> Figures:
    """No examples at all; or none of one class, whose recall is then set beside that with its examples."""
    bare = case.generator.choice(sorted({label for _, label in case.test}))
    own, others = ([row for row in case.test if (row[1] == bare) == wanted] for wanted in (True, False))
    fits: dict[str, list[Row]] = {
        "8 examples of each": case.support,
        "one class by its name": [it for it in case.support if it[1] != bare],
    }
    if len(case.classes) >= 3:
        for name, support in (fits | {"every class by its name": list[Row]()}).items():
            classifier = fit(support, case.classes)
            parts = {"all": case.test, "own": own, "others": others}
            yield name, {key: 100 * classifier.score(*columns(rows)) for key, rows in parts.items()}


def cases(data: Path, suite: str) -> list[Callable[[], Case]]:
    def made(task: str, support: list[Row], test: list[Row], pool: list[Row], seed: int) -> Case:
        return Case(task, support, test, [row for row in pool if row not in support], random.Random(seed))

    found = []
    for task in SUITES[suite].tasks:
        problem = load_problem(Protocol(suite, DRAWS, SUITES[suite].test_rows, MAX_LENGTH), data, task, [SHOTS])
        rows, draws = list(zip(*problem.examples, strict=True)), problem.draws[SHOTS]
        pool = random.Random(0).sample(rows[: min(draws[0].queries)], POOL)  # The training split comes first.
        for seed, draw in enumerate(draws):
            found.append(
                partial(made, task, [rows[i] for i in draw.support], [rows[i] for i in draw.queries], pool, seed)
            )
    return list(found)


def measure(part: Callable[[Case], Figures], all_cases: list[Callable[[], Case]]) -> dict[str, Any]:
    """Means over the tasks, with intervals over the draws. Rows that are tasks get one more, for their mean."""
    values: Any = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for case in (make() for make in all_cases):
        for row, figures in part(case):
            for key, value in figures.items():
                for name in [row, "mean"] if row == case.task else [row]:
                    values[name][key][case.task].append(float(value))
    if part is coverage:  # A task may have no text above a limit, so all the texts are pooled.
        pooled = {row: {key: sum(map(sum, it.values())) for key, it in own.items()} for row, own in values.items()}
        return {
            row: {
                "share": {"mean": it["share"] / len(all_cases)},
                "accuracy": {"mean": 100 * it["right"] / it["share"]},
            }
            for row, it in pooled.items()
        }
    rows = sorted(values, key=lambda row: row == "mean")
    return {row: {key: summary(list(tasks.values())) for key, tasks in values[row].items()} for row in rows}


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*(were cut at max_length|y_pred contains classes)")
    remember_embeddings()
    folder, suite, *chosen = sys.argv[1:]
    parts = {part.__name__: part for part in (coverage, novelty, estimate, audit, suggest, labels, names)}
    every = cases(Path(folder), suite)
    for name in chosen or parts:
        record(f"trust_{name}" + "_dev" * (suite == "dev"), {"suite": suite, "results": measure(parts[name], every)})
