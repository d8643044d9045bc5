import math
from collections import Counter

import pytest
import torch
from datasets import ClassLabel, Dataset, concatenate_datasets
from hypothesis import given
from hypothesis import strategies as st

from hf_fewshot import BertForProtoNet, EpisodicTrainer, EpisodicTrainingArguments
from hf_fewshot.trainers.episodes import Episodes
from hf_fewshot.trainers.shape import EpisodeShape
from hf_fewshot.trainers.tasks import Task, hold_out_classes, hold_out_rows

from ..tasks import rows, task
from ..tiny import tiny_tokenizer

TOKENIZER = tiny_tokenizer()


def episodes(dataset, seed=0, ways=None, shots=2, queries=2, drop=False):
    shape = EpisodeShape.of(ways, shots, queries)
    return Episodes([Task("t", dataset, shape, drop)], shape, TOKENIZER, 32, 20, [seed], [1])


def texts(inputs):
    ids = zip(inputs["input_ids"], inputs["attention_mask"].bool(), strict=True)
    return [TOKENIZER.decode(row[mask], skip_special_tokens=True).replace(":", " :").split() for row, mask in ids]


@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(1, 4), st.integers(1, 3))
def test_an_episode_has_its_shape_the_right_labels_and_no_text_twice(seed, ways, shots, queries):
    dataset = concatenate_datasets([task(5, 7)] * 2)  # Every text is there twice.
    label_of = {tuple(row["text"].split()): row["label"] for row in dataset}
    inputs = episodes(dataset, seed, ways, shots, queries)[seed % 20]["inputs"]
    support, query = (list(map(tuple, texts(part))) for part in (inputs["support_inputs"], inputs))
    assert len(set(support + query)) == ways * (shots + queries)
    assert inputs["support_targets"].sum(0).tolist() == [shots] * ways
    assert inputs["labels"].bincount().tolist() == [queries] * ways
    positions = inputs["support_targets"].int().argmax(1).tolist() + inputs["labels"].tolist()
    assert len({(label_of[text], at) for text, at in zip(support + query, positions, strict=True)}) == ways


def test_ranges_give_every_value_up_to_the_classes_that_there_are():
    drawn = episodes(task(4), ways=[2, 9], shots=[1, 3])
    shapes = set()
    for epoch in range(6):
        drawn.set_epoch(epoch)
        shapes |= {tuple(episode["inputs"]["support_targets"].shape) for episode in drawn}
    assert shapes == {(ways * shots, ways) for ways in (2, 3, 4) for shots in (1, 2, 3)}


def test_an_episode_depends_on_its_seed_epoch_and_number_alone():
    first, again, other = episodes(task()), episodes(task()), episodes(task(), seed=1)
    list(again)
    assert texts(first[3]["inputs"]) == texts(again[3]["inputs"])
    again.set_epoch(1)
    different = [first[3], first[4], again[3], other[3]]
    assert len({str(texts(episode["inputs"])) for episode in different}) == 4


@pytest.mark.parametrize(("sizes", "share"), [(None, 2 / 3), ({"two": 10, "three": 160}, 1 / 5)])
def test_tasks_are_drawn_by_the_square_root_of_their_size(encoder, tmp_path, sizes, share):
    args = EpisodicTrainingArguments(tmp_path, shots=1, queries=1, episodes_per_epoch=600, task_sizes=sizes)
    tasks = {"two": task(2, 60), "three": task(3, 10)}
    trainer = EpisodicTrainer(BertForProtoNet.from_pretrained(encoder), args, train_dataset=tasks)
    ways = Counter(len(episode["inputs"]["labels"]) for episode in trainer.train_dataset)
    assert ways[2] / 600 == pytest.approx(share, abs=3 * math.sqrt(0.25 / 600))


def test_episodes_may_be_shorter_than_what_the_model_reads(encoder, tmp_path):
    model, long = BertForProtoNet.from_pretrained(encoder), task().map(lambda row: {"text": row["text"] + " a" * 40})
    for limit, width in ((9, 9), (99, 34), (None, 34)):
        trainer = EpisodicTrainer(model, EpisodicTrainingArguments(tmp_path, episode_max_length=limit), None, long)
        assert trainer.train_dataset[0]["inputs"]["input_ids"].shape[1] == width


def test_pairs_are_tokenised_as_pairs():
    assert episodes(task(pairs=True))[0]["inputs"]["token_type_ids"].any(1).all()


def test_a_small_class_is_named_or_dropped():
    dataset = Dataset.from_list(rows(2) + rows(1, 3, first=5))
    with pytest.raises(ValueError, match=r"'t' a class needs 4 different texts .* 'bus' has 3\."):
        episodes(dataset)
    with pytest.warns(UserWarning, match="'bus' has 3"):
        assert episodes(dataset, drop=True)[0]["most_ways"] == 2


def test_rows_without_a_label_are_no_class():
    dataset = task(2).class_encode_column("label")
    blank = Dataset.from_dict({"text": ["a", "the", None], "label": [-1, None, 0]}, dataset.features)
    assert isinstance(dataset.features["label"], ClassLabel)
    assert episodes(concatenate_datasets([dataset, blank]).with_format("torch")).tasks[0].size == 24


@pytest.mark.parametrize(
    ("dataset", "options", "error", "message"),
    [
        (task(), {"ways": 4}, ValueError, "needs 4 classes .* has 3"),
        (task(1), {}, ValueError, "needs 2 classes .* has 1"),
        (task().rename_column("text", "body"), {}, ValueError, r"It has \['body', 'label'\]"),
        (Dataset.from_dict({"text": [["a"]], "label": [0]}), {}, ValueError, "Row 0 .* strings"),
        (rows(), {}, TypeError, "not list"),
        (task(), {"ways": 1}, ValueError, "ways must"),
        (task(), {"shots": [3, 2]}, ValueError, "shots must"),
        (task(), {"shots": [1, 2, 4]}, ValueError, "shots must"),
        (task(), {"queries": 0}, ValueError, "queries must"),
    ],
)
def test_what_cannot_give_episodes_is_refused(dataset, options, error, message):
    with pytest.raises(error, match=message):
        episodes(dataset, **options)


@given(st.integers(0, 100))
def test_held_out_rows_and_classes_are_disjoint_and_enough(seed):
    dataset, shape = concatenate_datasets([task(7, 9)] * 2), EpisodeShape.of(3, 2, 2)
    for hold_out, column in ((hold_out_rows, "text"), (hold_out_classes, "label")):
        parts = hold_out("t", dataset, shape, shape, False, seed)
        assert not set(parts[0][column]) & set(parts[1][column])
        assert sum(Task("t", part, shape, False).size for part in parts) == 63


def test_too_little_to_hold_out_is_refused():
    shape = EpisodeShape.of(2, 2, 2)
    with pytest.raises(ValueError, match=r"needs 8 different texts .* of validation"):
        hold_out_rows("t", task(3, 7), shape, shape, False, 0)
    with pytest.raises(ValueError, match="has 3 classes: too few"):
        hold_out_classes("t", task(3, 7), shape, shape, False, 0)


def test_the_support_targets_are_what_the_models_take(model):
    assert torch.isfinite(model(**episodes(task())[0]["inputs"]).loss)


def varied(length=300, **settings):
    shape = EpisodeShape.of([2, 12], [1, 8], 4, **settings)
    drawn = Episodes([Task("t", task(12), shape, False)], shape, TOKENIZER, 32, length, [0], [1])
    return [episode["inputs"] for episode in drawn]


def test_log_uniform_sizes_are_as_often_1_or_2_as_3_to_8():
    sizes = [inputs["support_targets"].sum(0) for inputs in varied(log_uniform=True)]
    assert {len(size) for size in sizes} == set(range(2, 13))
    assert sum(size[0] <= 2 for size in sizes) / len(sizes) == pytest.approx(0.5, abs=0.08)


def test_max_support_bounds_an_episode_and_a_share_is_unequal():
    drawn = varied(max_support=24, unequal_share=0.5)
    assert max(len(inputs["support_targets"]) for inputs in drawn) == 24
    assert max(len(inputs["labels"]) for inputs in drawn) == 12
    sizes = [inputs["support_targets"].sum(0) for inputs in drawn]
    assert min(size.min() for size in sizes) == 1
    assert 0.3 < sum(size.min() < size.max() for size in sizes) / len(sizes) < 0.55


def test_named_episodes_have_each_classs_own_name_and_misnamed_ones_others():
    def fits(inputs):
        names, classes = texts(inputs["class_inputs"]), inputs["labels"].tolist()
        return all(names[label] and names[label][0] in text for text, label in zip(texts(inputs), classes, strict=True))

    kinds = Counter(
        "class_inputs" in inputs and fits(inputs) + 1 for inputs in varied(named_share=0.5, misnamed_share=0.2)
    )
    assert [kinds[kind] / 300 for kind in (2, 1, False)] == pytest.approx([0.5, 0.2, 0.3], abs=0.08)
