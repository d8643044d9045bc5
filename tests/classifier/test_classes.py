"""Adding examples and classes, classes with no example, and several labels for a text."""

import numpy as np
import pytest
import torch
from datasets import ClassLabel, Dataset, Features, List, Value
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from transformers import pipeline

from hf_fewshot import FewShotClassifier

from ..tiny import LABELS, QUERIES, TEXTS, encode

MIXED = [*TEXTS, "fig bus", "rain on a van", "the and a"]
LISTS = [*([label] for label in LABELS), ["vehicle", "fruit"], ("weather", "vehicle"), []]


@settings(max_examples=2, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(order=st.permutations(range(2, 7)))
def test_partial_fit_equals_a_fit_on_everything(model, order):
    classifier = FewShotClassifier(model)
    for rows in ([0, 7, *order[:2]], order[2:], [1, 8]):
        classifier.partial_fit([TEXTS[row] for row in rows], [LABELS[row] for row in rows])
    expected = FewShotClassifier(model).fit(TEXTS, LABELS)
    assert_allclose(classifier.predict_proba(QUERIES), expected.predict_proba(QUERIES), atol=1e-5)  # other batches


@pytest.mark.parametrize(
    "params", [{"label_names": False}, {"descriptions": {"fruit": "lime", "vehicle": "tram"}}], ids=str
)
def test_partial_fit_after_loading_goes_on_as_it_was_taught(encoder, tmp_path, params):
    classifier = FewShotClassifier(encoder, **params).fit(TEXTS[:7], LABELS[:7])
    classifier.save_pretrained(tmp_path / "with", include_examples=True)
    classifier.save_pretrained(tmp_path / "without")
    loaded = FewShotClassifier.from_pretrained(tmp_path / "with").partial_fit(TEXTS[7:], LABELS[7:])
    assert_allclose(loaded.predict_proba(QUERIES), classifier.fit(TEXTS, LABELS).predict_proba(QUERIES), atol=1e-6)
    assert "tram" not in (tmp_path / "without/config.json").read_text()


def test_partial_fit_tunes_from_the_start_again(encoder):
    grown = FewShotClassifier(encoder, tune_steps=2).fit(TEXTS[:7], LABELS[:7]).partial_fit(TEXTS[7:], LABELS[7:])
    expected = FewShotClassifier(encoder, tune_steps=2).fit(TEXTS, LABELS)
    assert_allclose(grown.predict_proba(QUERIES), expected.predict_proba(QUERIES), atol=1e-6)


def test_a_class_can_be_given_by_its_name_or_description(model, tmp_path):
    bare = FewShotClassifier(model).fit(classes={3: "fig lime", 1: "bus van"})
    assert bare.predict(["bus van", "fig lime"]).tolist() == [1, 3]
    bare.save_pretrained(tmp_path, include_examples=True)
    assert FewShotClassifier.from_pretrained(tmp_path).partial_fit(classes={2: "fog"}).predict(["fog"]).tolist() == [2]

    labels = ["apple"] * 4 + ["bus"] * 3
    grown = FewShotClassifier(model).fit(TEXTS[:7], labels).partial_fit(classes=["rain"])
    expected = FewShotClassifier(model).fit(TEXTS[:7], labels, classes=["rain"])
    assert grown.classes_.tolist() == ["apple", "bus", "rain"]
    assert_allclose(grown.predict_proba(QUERIES), expected.predict_proba(QUERIES), atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["fog"], ["weather"]), "differ in type"),
        (([("fog", "fog")], [2]), "fitted on single texts"),
        (((), None, [2]), "class 2 has no example, and no name"),
        (((), None, {2: "fog"}), "Give those a name or a description"),
        (((), None, "fog"), "not a single string"),
        ((["fog", "fig"], [[0, 0, 1], [0]]), "equally long"),
        ((["fog", "fig"], [[0], 1]), "labels of one type"),
        ((["fog"], [[None]]), r"a label in labels\[0\] is missing"),
    ],
)
def test_a_faulty_addition_is_named_and_changes_nothing(encoder, arguments, message):
    classifier = FewShotClassifier(encoder).fit(["fig", "bus"], [0, 1])
    with pytest.raises((TypeError, ValueError), match=message):
        classifier.partial_fit(*arguments)
    assert (classifier.classes_.tolist(), len(classifier.examples_)) == ([0, 1], 2)


def test_lists_of_labels_get_independent_probabilities_everywhere(model, tmp_path):
    classifier = FewShotClassifier(model).fit(MIXED, LISTS)
    probabilities = classifier.predict_proba(QUERIES)
    assert np.abs(probabilities.sum(1) - 1).max() > 0.02
    assert classifier.predict(QUERIES).tolist() == [classifier.classes_[row > 0.38].tolist() for row in probabilities]
    assert classifier.score(QUERIES, classifier.predict(QUERIES)) == 1

    classifier.save_pretrained(tmp_path, include_examples=True, eval_dataset=list(zip(MIXED, LISTS, strict=True)))
    assert 'score above `classify.model.task["threshold"]`.' in (tmp_path / "README.md").read_text()
    loaded = FewShotClassifier.from_pretrained(tmp_path, backend="onnx")
    assert_allclose(loaded.predict_proba(QUERIES), probabilities, atol=1e-4)
    assert loaded.explain(["fig bus"])[0].nearest[0].label == ["fruit", "vehicle"]
    stock = pipeline("text-classification", str(tmp_path), device="cpu")(QUERIES, top_k=None)
    assert_allclose(
        [[it["score"] for it in sorted(row, key=lambda it: it["label"])] for row in stock], probabilities, atol=1e-4
    )
    ours = pipeline("few-shot-classification", str(tmp_path), device="cpu")(
        QUERIES, list(zip(MIXED, LISTS, strict=True))
    )
    assert_allclose([row["scores"] for row in ours], -np.sort(-probabilities), atol=1e-4)

    assert_allclose(loaded.fit(TEXTS, LABELS).predict_proba(QUERIES).sum(1), 1, atol=1e-5)
    assert loaded.model_.config.problem_type is None


def test_a_list_turns_earlier_labels_into_lists(encoder):
    grown = FewShotClassifier(encoder).fit(TEXTS, LABELS).partial_fit(MIXED[9:], LISTS[9:])
    features = Features({"text": Value("string"), "label": List(ClassLabel(names=sorted(set(LABELS))))})
    expected = FewShotClassifier(encoder).fit(
        Dataset.from_dict({"text": MIXED, "label": list(map(list, LISTS))}, features)
    )
    assert_allclose(grown.predict_proba(QUERIES), expected.predict_proba(QUERIES), atol=1e-4)


def test_a_multi_label_model_trains_on_each_class_apart(encoder):
    model, labels = FewShotClassifier(encoder).fit(MIXED, LISTS).model_, torch.tensor([[1, 1, 0], [0, 0, 0]])
    output = model(**encode(QUERIES[:2]), labels=labels)
    expected = -torch.where(labels == 1, output.logits.sigmoid(), 1 - output.logits.sigmoid()).log().mean()
    assert output.loss.item() == pytest.approx(expected.item(), rel=1e-4)


def test_a_newer_description_stays(encoder):
    grown = FewShotClassifier(encoder, descriptions={"fruit": "fig"}).fit(TEXTS[1:], LABELS[1:])
    grown.partial_fit(classes={"fruit": "lime"}).partial_fit(TEXTS[:1], LABELS[:1])
    expected = FewShotClassifier(encoder, descriptions={"fruit": "lime"}).fit(TEXTS, LABELS)
    assert_allclose(grown.predict_proba(QUERIES), expected.predict_proba(QUERIES), atol=1e-6)


@pytest.mark.parametrize(("labels", "message"), [([[0, 1], [0, 1]], "same labels"), ([[], []], "No example has")])
def test_lists_that_teach_nothing_are_refused(encoder, labels, message):
    with pytest.raises(ValueError, match=message):
        FewShotClassifier(encoder).fit(["fig", "bus"], labels, classes={0: "fig", 1: "bus"})


@pytest.mark.download
def test_few_named_classes_are_told_apart():
    texts = ["I was charged twice", "Please send the invoice", "The app crashes", "I get an error on saving"]
    labels = [["billing"], ["billing"], ["bug"], ["bug"]]
    assert FewShotClassifier().fit(texts, labels).score(texts, labels) == 1
