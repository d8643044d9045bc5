"""Calibration, novelty, leaving texts unlabelled, explanations and suggestions."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax

from hf_fewshot import BertForGrad2Task, BertForProtoNet, FewShotClassifier, evaluate
from hf_fewshot.core.heads.folds import fold_numbers, folds
from hf_fewshot.modeling.heads.evidence import Evidence
from hf_fewshot.modeling.support import prepare_support

from ..tasks import task
from ..tiny import LABELS, QUERIES, TEXTS, WORDS, encode


def folds_of(support, multi_label):
    evidence = Evidence.of(None, support.targets, multi_label=multi_label)
    parts = folds(evidence, fold_numbers(evidence, support.inputs["input_ids"].numpy()), 1000)
    return [(rows, rest.is_example) for rows, rest in parts]


@given(st.lists(st.tuples(st.sampled_from(WORDS), st.integers(0, 3)), min_size=2, max_size=40), st.booleans())
def test_a_fold_keeps_every_class_and_no_copy_of_what_it_holds_out(examples, multi_label):
    texts, labels = zip(*examples, ("the the", 0), ("a a", 1), strict=True)
    targets = torch.eye(4, dtype=torch.bool)[list(labels)]
    support = prepare_support(encode(list(texts)), targets[:, targets.any(0)])
    held = []
    for rows, known in folds_of(support, multi_label):
        assert support.targets[known].any(0).all()
        assert not known[rows].any()
        own, others = ({(texts[row], labels[row]) for row in support.places[part]} for part in (rows, known))
        assert not own & others
        held += rows.tolist()
    assert len(held) == len(set(held))


def test_folds_leave_one_example_out_of_each_class():
    data = task(3, size=6)
    support = prepare_support(encode(list(data["text"])), torch.eye(3).repeat_interleave(6, 0))
    parts = folds_of(support, False)
    assert [support.targets[rows].sum(0).tolist() for rows, _ in parts] == [[1, 1, 1]] * 6


@pytest.mark.parametrize("kind", ["one label", "lists", "loaded", "an encoder that trains"])
def test_a_fold_that_keeps_all_the_examples_is_as_sure_as_the_classifier(encoder, tmp_path, kind):
    model = BertForGrad2Task.from_pretrained(encoder, step_sizes=[0, 0.5, 0, 0.1]) if "trains" in kind else encoder
    labels = [[label] for label in LABELS[:8]] if kind == "lists" else LABELS[:8]  # One class has a single example.
    classifier = FewShotClassifier(model).fit(TEXTS[:8], labels, sample_weight=[2, 1, 1, 1, 1, 1, 1, 1])
    if kind == "loaded":
        classifier.save_pretrained(tmp_path, include_examples=True)
        classifier = FewShotClassifier.from_pretrained(tmp_path)
    embedded = classifier.fitted_.embedded_examples("This test")
    ((found, _),) = classifier.fitted_.cross_validate(
        [(np.flatnonzero(embedded.evidence.is_example), embedded.evidence)]
    )
    assert_allclose(found, classifier.predict_proba(embedded.texts), atol=1e-4)


def test_a_suspect_has_the_confidence_that_the_classifiers_own_calibration_gives(encoder):
    texts = [*(f"fig fig fig {word}" for word in WORDS[:6]), "bus bus bus a", "bus bus bus"]
    labels = [0] * 7 + [1]  # Each fold holds out one text of the first class.
    whole = FewShotClassifier(encoder).fit(texts, labels)
    without = FewShotClassifier(encoder).fit(texts[:6] + texts[7:], labels[:6] + labels[7:])
    own, other = whole.fitted_.task, without.fitted_.task
    scores = (np.log(without.predict_proba([texts[6]])[0]) - other["log_prior"]) / other["sharpness"]
    expected = softmax(own["sharpness"] * scores + own["log_prior"])[1]
    (suspect,) = evaluate(whole).suspects
    assert (suspect.position, suspect.confidence) == (6, pytest.approx(expected, abs=1e-4))


def test_examples_that_teach_nothing_lower_the_confidence(encoder):
    texts = [f"{word} " * 12 + other for word in ("fig", "bus") for other in WORDS]
    model = BertForProtoNet.from_pretrained(encoder)
    sure, unsure = (FewShotClassifier(model).fit(texts, it) for it in ([0] * 20 + [1] * 20, [0, 1] * 20))
    queries = ["fig " * 13, "bus " * 13]
    assert unsure.model_.task["sharpness"] < sure.model_.task["sharpness"]
    assert unsure.predict_proba(queries).max(1).mean() < 0.7 < sure.predict_proba(queries).max(1).mean()


@pytest.mark.parametrize("backend", ["torch", "onnx"])
def test_texts_past_a_limit_get_no_label_also_after_saving(classifier, tmp_path, backend):
    confidence, novelty = classifier.predict_proba(QUERIES).max(1), classifier.novelty(QUERIES)
    classifier.save_pretrained(tmp_path)
    loaded, labels = FewShotClassifier.from_pretrained(tmp_path, backend=backend), classifier.predict(QUERIES)
    assert_allclose(loaded.novelty(QUERIES), novelty, atol=1e-3)
    doubted = loaded.predict(QUERIES, min_confidence=np.median(confidence))
    assert doubted.tolist() == np.where(confidence > np.median(confidence), labels, None).tolist()
    unknown = loaded.predict(QUERIES, max_novelty=np.median(novelty))
    assert unknown.tolist() == np.where(novelty < np.median(novelty), labels, None).tolist()


def test_an_explanation_names_the_nearest_examples_and_the_runner_up(classifier):
    probabilities = classifier.predict_proba(TEXTS)
    for text, label, own, explanation in zip(TEXTS, LABELS, probabilities, classifier.explain(TEXTS, 2), strict=True):
        second, first = own.argsort()[-2:]
        assert explanation[:4] == pytest.approx(
            (classifier.classes_[first], own[first], classifier.classes_[second], own[second])
        )
        assert explanation.nearest[0] == (text, label, pytest.approx(1, abs=1e-4))
        assert explanation.nearest[1].similarity < 0.999
    assert len(classifier.explain(["fig"], 100)[0].nearest) == len(TEXTS)


def test_suggestions_are_the_closest_calls_among_new_texts(classifier):
    second, first = np.sort(classifier.predict_proba(QUERIES))[:, -2:].T
    pool = [" ", TEXTS[0].upper(), *QUERIES, QUERIES[0] + " "]
    assert classifier.suggest(pool, 100).tolist() == (2 + (first - second).argsort()).tolist()
    assert classifier.suggest(pool, 1).tolist() == [2 + (first - second).argmin()]


def test_no_texts_give_empty_results(classifier):
    assert (classifier.explain([]), classifier.novelty([]).shape, classifier.suggest([]).shape) == ([], (0,), (0,))


def test_what_cannot_be_done_says_why(encoder, tmp_path):
    classifier = FewShotClassifier(encoder).fit(["fig", "bus"], [0, 1])
    classifier.save_pretrained(tmp_path)
    loaded = FewShotClassifier.from_pretrained(tmp_path)
    for call, message in [
        (lambda: classifier.novelty(QUERIES), "two examples or more"),
        (lambda: classifier.predict(QUERIES, min_confidence=80), "from 0 to 1, not 80"),
        (lambda: classifier.suggest(QUERIES, 0), "count must be"),
        (lambda: loaded.explain(QUERIES), "include_examples=True"),
        (lambda: loaded.partial_fit(["van"], [1]), "include_examples=True"),
        (lambda: FewShotClassifier(encoder).explain(QUERIES), "not fitted"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
