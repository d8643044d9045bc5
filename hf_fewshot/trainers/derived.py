"""More kinds of task from the same texts. The words' tasks follow Bansal et al. (EMNLP 2020)."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from datasets import Dataset

from .tasks import read_labels

Classes = dict[Any, list[str]]

_WORD = re.compile(r"\w+|[?!]")
_WORDS_READ = 40  # Later words may be cut off in an episode.
_CLASS_SIZE, _CLASSES = 48, 300  # of a task of words
_COMMONEST = 0.25  # A word in more of the texts than this would be in every class.


def derive_tasks(
    tasks: Mapping[str, Dataset], kinds: Mapping[str, Sequence[str]], mask: str, seed: int
) -> dict[str, Dataset]:
    """For each kind, the tasks `NAME:KIND` from the named tasks' texts; or for `corpus`, one task of that name."""
    makers: dict[str, Callable[[list[str]], Classes]] = {
        "masked_word": lambda texts: _masked_word(texts, mask),
        "word": _word,
        "first_word": _first_word,
    }
    derived = {}
    for kind, names in kinds.items():
        corpora = {name: _shuffled_texts(_task(tasks, name), seed) for name in names}
        if kind == "corpus":
            derived[kind] = dict(enumerate(corpora.values()))
        elif kind in makers:
            derived |= {f"{name}:{kind}": makers[kind](texts) for name, texts in corpora.items()}
        else:
            raise ValueError(f"The kinds of derived_tasks are {', '.join(makers)} and corpus, not {kind!r}.")
    if poor := [name for name, classes in derived.items() if len(classes) < 2]:
        raise ValueError(f"The derived task {poor[0]!r} has no two classes of {_CLASS_SIZE} texts. Leave it out.")
    return {
        name: Dataset.from_list([{"text": text, "label": label} for label, texts in classes.items() for text in texts])
        for name, classes in derived.items()
    }


def merge_classes(
    tasks: Mapping[str, Dataset], merges: Mapping[str, Mapping[str, Sequence[Any]]]
) -> dict[str, Dataset]:
    """For each `NAME:ANYTHING`, the task NAME with new labels for groups of its own. The other rows are left out."""
    merged = {}
    for name, groups in merges.items():
        dataset = _task(tasks, name.partition(":")[0])
        labels = read_labels(dataset)
        new = {old: label for label, group in groups.items() for old in group}
        if unknown := [label for label in new if label not in set(labels)]:
            raise ValueError(f"merged_tasks: no text for {name!r} has the label {unknown[0]!r}.")
        merged[name] = Dataset.from_dict(dataset[:] | {"label": list(map(new.get, labels))})
    return merged


def _masked_word(texts: list[str], mask: str) -> Classes:
    """Which word is hidden? The word is the class's name."""
    classes = _large(_grouped(texts, _words))
    words = random.Random(0).sample(sorted(classes), min(_CLASSES, len(classes)))
    return {
        word: [
            re.sub(rf"(?i)(?<!\w){re.escape(word)}(?!\w)", lambda _: mask, text) for text in classes[word][:_CLASS_SIZE]
        ]
        for word in words
        if word.isalpha()
    }


def _word(texts: list[str]) -> Classes:
    """Which common word does a text have? Numbers are the labels, since the word would give it away."""
    classes, taken = {}, set()
    for number, members in enumerate(sorted(_grouped(texts, _words).values(), key=len, reverse=True)[:_CLASSES]):
        if len(members) <= _COMMONEST * len(texts):
            classes[number] = [text for text in members if text not in taken][:_CLASS_SIZE]
            taken.update(classes[number])
    return _large(classes)


def _first_word(texts: list[str]) -> Classes:
    return dict(enumerate(_large(_grouped(texts, lambda text: _words(text)[:1])).values()))


def _grouped(texts: list[str], keys: Callable[[str], Iterable[str]]) -> Classes:
    classes = defaultdict(list)
    for text in texts:
        for key in dict.fromkeys(keys(text)):
            classes[key].append(text)
    return classes


def _large(classes: Classes) -> Classes:
    return {label: texts for label, texts in classes.items() if len(texts) >= _CLASS_SIZE}


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())[:_WORDS_READ]


def _shuffled_texts(dataset: Dataset, seed: int) -> list[str]:
    texts = list(dict.fromkeys(filter(None, dataset[:]["text"])))
    return random.Random(seed).sample(texts, len(texts))


def _task(tasks: Mapping[str, Dataset], name: str) -> Dataset:
    if name not in tasks:
        raise ValueError(f"A task is to be made from {name!r}, but the tasks are {list(tasks)}.")
    return tasks[name]
