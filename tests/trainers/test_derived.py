import random
from collections import defaultdict

import pytest
from datasets import Dataset

from hf_fewshot.trainers.derived import derive_tasks, merge_classes
from hf_fewshot.trainers.shape import EpisodeShape
from hf_fewshot.trainers.tasks import Task, draw_weights

from ..tasks import task
from ..tiny import WORDS


def corpus(seed):
    generator = random.Random(seed)
    texts = [f"{' '.join(generator.sample(WORDS[:15], 3)).capitalize()} the {number}" for number in range(1500)]
    return Dataset.from_dict({"text": texts, "label": [0] * len(texts)})


CORPORA = {"a": corpus(0), "b": corpus(1)}


def derived(kind, names=("a",)):
    (dataset,) = derive_tasks(CORPORA, {kind: names}, "[MASK]", 0).values()
    classes = defaultdict(list)
    for row in dataset:
        classes[row["label"]].append(row["text"])
    return classes


def test_a_masked_word_is_its_class_and_putting_it_back_gives_a_real_text():
    real, classes = {text.lower() for text in CORPORA["a"]["text"]}, derived("masked_word")
    assert set(classes) == {*WORDS[:15], "the"}
    for word, texts in classes.items():
        assert not any(word in text.lower().split() for text in texts)
        assert {text.replace("[MASK]", word).lower() for text in texts} <= real


@pytest.mark.parametrize(("kind", "read"), [("word", slice(None)), ("first_word", slice(1))])
def test_each_class_shares_a_word_of_its_own_that_its_label_does_not_give_away(kind, read):
    classes = derived(kind)
    shared = [set.intersection(*(set(text.lower().split()[read]) for text in texts)) for texts in classes.values()]
    assert sorted(word for words in shared for word in words - {"the"}) == sorted(WORDS[:15])
    assert all(isinstance(label, int) for label in classes)


def test_the_classes_of_corpus_are_the_tasks():
    assert list(map(set, derived("corpus", "ab").values())) == [set(part["text"]) for part in CORPORA.values()]


def test_merged_classes_have_their_members_texts_and_the_others_are_left_out():
    (merged,) = merge_classes({"t": task(4)}, {"t:two": {"x": WORDS[:2], "y": WORDS[3:4]}}).values()
    drawn = Task("t:two", merged, EpisodeShape.of(None, 1, 1), False)
    assert [rows.tolist() for rows in drawn.classes] == [list(range(24)), list(range(36, 48))]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: derive_tasks(CORPORA, {"verbs": ["a"]}, "", 0), "not 'verbs'"),
        (lambda: derive_tasks(CORPORA, {"word": ["c"]}, "", 0), "from 'c'"),
        (lambda: derive_tasks({"t": task()}, {"word": ["t"]}, "", 0), "'t:word' has no two classes"),
        (lambda: merge_classes({"t": task()}, {"t:two": {"x": ["aple"]}}), "'aple'"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_tasks_share_the_weight_of_the_first_pattern_that_they_match():
    tasks = [Task(name, task(), EpisodeShape.of(None, 1, 1), False) for name in ("a", "a:word", "b:word", "c")]
    assert draw_weights(tasks, {}, {"*:word": 3, "a*": 2, "*": 0}) == [2, 1.5, 1.5, 0]
    with pytest.raises(ValueError, match="matches the task 'c'"):
        draw_weights(tasks, {}, {"*:word": 3, "a": 2})
    with pytest.raises(ValueError, match="nor all zero"):
        draw_weights(tasks, {}, {"*": 0})
