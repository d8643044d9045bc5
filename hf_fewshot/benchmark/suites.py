"""The benchmarks, and how each draws its support sets and queries. Draws depend on the data alone, never on a model."""

import hashlib
import json
import random
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..tables.columns import Columns
from ..tables.extraction import Examples
from ..tables.labels import merge_spellings
from ..tasks.splits import advice_for_tasks, find_task, read_split, read_support_task

_WAYS, _QUERIES = 5, 25  # of TART's episodes


class Protocol(NamedTuple):
    """All that two results must share to be compared."""

    suite: str
    draws: int
    test_rows: int | None
    max_length: int | None
    validation: bool = False
    label_names: bool = False


class Draw(NamedTuple):
    support: Sequence[int]
    queries: Sequence[int]


class Problem(NamedTuple):
    """One task: all its examples, and for each number of shots the draws, as rows of those."""

    examples: Examples
    draws: dict[int, list[Draw]]

    def fingerprint(self, shots: int) -> str:
        """Of the texts and labels in the draws."""
        rows = [[*draw.support, *draw.queries] for draw in self.draws[shots]]
        numbers = {row: number for number, row in enumerate(dict.fromkeys(row for draw in rows for row in draw))}
        examples = [(self.examples.texts[row], self.examples.labels[row]) for row in numbers]
        content = json.dumps([examples, [[numbers[row] for row in draw] for draw in rows]])
        return hashlib.sha256(content.encode()).hexdigest()[:12]


class Suite(NamedTuple):
    tasks: Sequence[str]
    splits: Sequence[str]  # A task's folder has one of these.
    build: Callable[[Path, Sequence[int], Protocol], Problem]
    shots: Sequence[int]
    draws: int
    test_rows: int | None
    max_length: int | None


def load_problem(protocol: Protocol, data: Path, task: str, shots: Sequence[int]) -> Problem:
    suite = SUITES[protocol.suite]
    if protocol.validation and suite.build is not _class_episodes:
        raise ValueError("Only the tart suite has validation classes. To choose settings, use the dev suite.")
    if (path := find_task(data, task, *suite.splits)) is None:
        raise FileNotFoundError(
            f"{data} does not have the task {task!r} of the {protocol.suite} suite. benchmarks/RESULTS.md "
            "says where to get it; --task runs only the tasks that you name."
        )
    with advice_for_tasks("columns"):
        problem = suite.build(path, shots, protocol)
    taught, asked = ({problem.examples.labels[row] for row in rows} for rows in problem.draws[shots[0]][0])
    if missing := asked - taught:
        warnings.warn(
            f"{path}: no example has the test labels {sorted(missing)}, so they count as errors.", stacklevel=2
        )
    return problem


def rows_by_class(labels: Sequence[Any]) -> list[list[int]]:
    """The rows of each class, with the classes in sorted order."""
    classes: dict[Any, list[int]] = {label: [] for label in sorted(set(labels))}
    for row, label in enumerate(labels):
        classes[label].append(row)
    return list(classes.values())


def sample_support(labels: Sequence[Any], shots: Callable[[int], int], seed: int) -> list[int]:
    """`shots(index)` rows of each class, or all where it has fewer."""
    generator, classes = random.Random(seed), enumerate(rows_by_class(labels))
    return [row for index, rows in classes for row in generator.sample(rows, min(shots(index), len(rows)))]


def _drawn_support(path: Path, shots: Sequence[int], protocol: Protocol) -> Problem:
    """Support sets drawn from the training split, against the test split."""
    train, test = _split(path, "train"), _split(path, "test")
    queries = _first(range(len(train.texts), len(train.texts) + len(test.texts)), protocol.test_rows)

    def draws(count: int) -> list[Draw]:
        return [Draw(sample_support(train.labels, lambda _: count, seed), queries) for seed in range(protocol.draws)]

    return Problem(_joined(path, [train, test]), {count: draws(count) for count in shots})


def _given_support(path: Path, shots: Sequence[int], protocol: Protocol) -> Problem:
    """The first support sets that the task comes with, against its test set."""
    sets, test = read_support_task(path)
    queries, parts = _first(range(len(test.texts)), protocol.test_rows), [test]
    draws: dict[int, list[Draw]] = {count: [] for count in shots}
    for count in shots:
        for key in sorted(key for key in sets if key[0] == count)[: protocol.draws]:
            start = sum(len(part.texts) for part in parts)
            draws[count].append(Draw(range(start, start + len(sets[key].texts)), queries))
            parts.append(sets[key])
        if len(draws[count]) < 2:
            raise ValueError(f"{path} has {len(draws[count])} support sets of {count} shots, and needs two or more.")
    return Problem(_joined(path, parts), draws)


def _class_episodes(path: Path, shots: Sequence[int], protocol: Protocol) -> Problem:
    """Episodes of five classes that training did not see."""
    examples = _split(path, "validation" if protocol.validation else "test")
    classes = [_first(rows, protocol.test_rows) for rows in rows_by_class(examples.labels)]
    smallest = min(map(len, classes))
    if len(classes) < _WAYS or smallest <= max(shots):
        raise ValueError(
            f"An episode needs {_WAYS} classes of more than {max(shots)} texts, and {path} gives {len(classes)} "
            f"classes, the smallest with {smallest}."
        )

    def episode(count: int, seed: int) -> Draw:
        generator, size = random.Random(seed), min(count + _QUERIES, smallest)
        chosen = [generator.sample(rows, size) for rows in generator.sample(classes, _WAYS)]
        return Draw([row for rows in chosen for row in rows[:count]], [row for rows in chosen for row in rows[count:]])

    return Problem(examples, {count: [episode(count, seed) for seed in range(protocol.draws)] for count in shots})


def _split(path: Path, name: str) -> Examples:
    if (examples := read_split(path, name, Columns())) is None:
        raise FileNotFoundError(f"{path} has no {name} split, such as {name}.jsonl.")
    return examples


def _first(rows: Sequence[int], count: int | None) -> list[int]:
    shuffled = list(rows)
    random.Random(0).shuffle(shuffled)
    return shuffled[:count]


def _joined(path: Path, parts: Sequence[Examples]) -> Examples:
    texts, labels = [text for part in parts for text in part.texts], [label for part in parts for label in part.labels]
    if len(set(map(type, texts))) > 1 or len(set(map(type, labels))) > 1:
        raise ValueError(f"The files of {path} differ in the type of their labels, or in whether texts are pairs.")
    return Examples(texts, merge_spellings(path, labels) if isinstance(labels[0], str) else labels)


_LEOPARD = (
    *("airline", "disaster", "emotion", "political_audience", "political_bias", "political_message"),
    *("rating_kitchen", "huffpost_10", "snips", "yelp"),
)
_DEV = (
    *("clinc150", "consumer_complaints", "tweet_emotion", "tweet_hate", "tweet_sentiment", "yahoo_answers"),
    *("adverse_drug_events", "app_reviews", "argument_components", "central_bank", "commit_type", "counselling"),
    *("fallacies", "humour", "issue_type", "media_bias", "peer_review_aspects", "restaurant_aspects", "tense"),
)
_MULTILINGUAL = (
    *(f"brighter_{language}" for language in ("ar", "de", "en", "es", "hi", "ru", "zh")),
    *(f"hatecheck_{language}" for language in ("ar", "de", "en", "es", "fr", "hi", "zh")),
    *(f"sib200_{language}" for language in ("ar", "de", "en", "es", "fr", "hi", "ja", "ru", "zh")),
)
_UNSEEN = (
    *("ag_news", "amazon_counterfactual", "banking77", "cr", "emotion", "enron_spam", "financial_phrasebank"),
    *("scicite", "trec", "unfair_tos"),
)
SUITES = {
    "grad2task": Suite(_LEOPARD, ("support", "eval"), _given_support, (4, 8, 16), 10, None, 128),
    "tart": Suite(("huffpost", "amazon", "reuters", "20news"), ("test",), _class_episodes, (1, 5), 1000, None, None),
    "dev": Suite(_DEV, ("train",), _drawn_support, (1, 4, 8, 16, 64), 5, 400, 128),
    "unseen": Suite(_UNSEEN, ("train",), _drawn_support, (1, 4, 8, 16, 64), 5, 400, 128),
    "multilingual": Suite(_MULTILINGUAL, ("train",), _drawn_support, (1, 4, 8, 16, 64), 5, 400, 128),
}
