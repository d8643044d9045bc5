import copy
import json
import logging
import pickle
import random
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from transformers import pipeline

from hf_fewshot import BertForProtoNet, FewShotClassifier

from ..tiny import LABELS, QUERIES, TEXTS, WORDS, logits

PAIRS = list(zip(TEXTS, reversed(TEXTS), strict=True))


@pytest.fixture
def fitted(model):
    return FewShotClassifier(model).fit(TEXTS, LABELS)


def test_probabilities_are_the_models_in_the_order_of_the_classes(model):
    fitted = FewShotClassifier(model, label_names=False, class_prior="equal").fit(TEXTS, LABELS)
    probabilities = fitted.predict_proba(QUERIES)
    assert fitted.classes_.tolist() == ["fruit", "vehicle", "weather"]
    assert_allclose(probabilities, (fitted.model_.task["sharpness"] * logits(model)).softmax(1), atol=1e-5)
    assert_array_equal(fitted.predict(QUERIES), fitted.classes_[probabilities.argmax(1)])
    assert model.task is None


def test_order_and_batches_change_nothing(fitted, model):
    generator = random.Random(0)
    texts = [" ".join(generator.choices(WORDS, k=generator.randint(0, 20))) for _ in range(2100)]
    together = fitted.predict_proba(texts)
    for index in (0, 1000, 2047, 2048, 2099):
        assert_allclose(fitted.predict_proba([texts[index]])[0], together[index], atol=1e-4)
    backwards = FewShotClassifier(model).fit(TEXTS[::-1], LABELS[::-1])
    assert_array_equal(backwards.predict_proba(texts[:100]), fitted.predict_proba(texts[:100]))


def test_a_thousand_classes(model):
    texts = [" ".join(WORDS[int(digit)] for digit in f"{number:03}") for number in range(1000)]
    classifier = FewShotClassifier(model).fit(texts, range(1000))
    assert classifier.score(texts, range(1000)) > 0.9


def test_an_empty_list_gives_an_empty_result(fitted):
    assert fitted.predict([]).shape == (0,)
    assert fitted.predict_proba([]).shape == (0, 3)


def test_a_second_fit_forgets_the_first_and_a_failed_one_does_not(encoder):
    classifier = FewShotClassifier(encoder).fit(PAIRS, LABELS)
    first = classifier.model_
    first.to(torch.bfloat16)
    classifier.fit(TEXTS[:2], [1, 2])
    expected = FewShotClassifier(encoder).fit(TEXTS[:2], [1, 2]).predict_proba(QUERIES)
    assert first.config.num_labels == 3
    with pytest.raises(ValueError, match="one class"):
        classifier.fit(TEXTS[:2], ["a", "a"])
    assert classifier.classes_.tolist() == [1, 2]
    assert_array_equal(classifier.predict_proba(QUERIES), expected)


def test_long_texts_are_cut_at_max_length_with_one_note(encoder):
    classifier = FewShotClassifier(encoder, max_length=12).fit(TEXTS, LABELS)
    start = "fig " * 10
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        result = classifier.predict_proba([start, start + "bus", start + "rain " * 1_000_000, "fig " * 9 + "bus"])
    assert [str(note.message) for note in notes] == ["2 of 4 texts were cut at max_length, 12 tokens."]
    assert notes[0].filename == __file__
    assert_allclose(result[1:3], result[[0, 0]], atol=1e-6)
    assert not np.allclose(result[3], result[0], atol=1e-6)
    assert classifier.set_params(max_length=None).fit(TEXTS, LABELS).model_.config.max_length == 34


@pytest.mark.parametrize("texts", [TEXTS, PAIRS], ids=["texts", "pairs"])
def test_a_saved_classifier_and_the_pipeline_give_the_same_probabilities(model, texts, tmp_path):
    classifier = FewShotClassifier(model).fit(texts, LABELS)
    classifier.save_pretrained(tmp_path)
    expected = classifier.predict_proba(texts)
    assert_allclose(FewShotClassifier.from_pretrained(tmp_path).predict_proba(texts), expected, atol=1e-5)

    inputs = [text if isinstance(text, str) else {"text": text[0], "text_pair": text[1]} for text in texts]
    rows = pipeline("text-classification", str(tmp_path), top_k=None)(inputs, batch_size=4)
    scores = [[item["score"] for item in sorted(row, key=lambda item: item["label"])] for row in rows]
    assert_allclose(scores, expected, atol=1e-4)


def test_examples_are_saved_only_when_asked_for(encoder, tmp_path):
    classifier = FewShotClassifier(encoder).fit(PAIRS, LABELS)
    classifier.save_pretrained(tmp_path, include_examples=True)
    assert FewShotClassifier.from_pretrained(tmp_path).examples_ == list(zip(PAIRS, LABELS, strict=True))
    classifier.save_pretrained(tmp_path)
    assert not any(TEXTS[1].encode() in file.read_bytes() for file in tmp_path.iterdir())
    with pytest.raises(ValueError, match="include_examples"):
        FewShotClassifier.from_pretrained(tmp_path).save_pretrained(tmp_path, include_examples=True)


def test_an_unfitted_classifier_saves_and_loads_unfitted(model, fitted, tmp_path):
    FewShotClassifier(model).save_pretrained(tmp_path)
    loaded = FewShotClassifier.from_pretrained(tmp_path)
    assert loaded.get_params() == FewShotClassifier(tmp_path).get_params()
    with pytest.raises(NotFittedError):
        loaded.predict(QUERIES)
    assert_allclose(loaded.fit(TEXTS, LABELS).predict_proba(QUERIES), fitted.predict_proba(QUERIES), atol=1e-5)


def test_a_loaded_classifier_saves_over_itself(encoder, tmp_path):
    FewShotClassifier(encoder).fit(TEXTS, LABELS).save_pretrained(tmp_path)
    FewShotClassifier.from_pretrained(tmp_path).fit(TEXTS[:2], [True, False]).save_pretrained(tmp_path)
    assert FewShotClassifier.from_pretrained(tmp_path).predict(TEXTS[:2]).tolist() == [True, False]
    assert json.loads((tmp_path / "config.json").read_text())["id2label"] == {"0": "False", "1": "True"}


def test_it_is_a_scikit_learn_estimator(fitted):
    expected = fitted.predict_proba(QUERIES)
    assert not hasattr(clone(fitted), "classes_")
    for other in (clone(fitted).fit(TEXTS, LABELS), copy.deepcopy(fitted), pickle.loads(pickle.dumps(fitted))):
        assert_array_equal(other.predict_proba(QUERIES), expected)
    for scoring in (None, "f1_macro", "roc_auc"):
        scores = cross_val_score(fitted, ["fig", "bus"] * 4, ["a", "b"] * 4, cv=2, scoring=scoring, error_score="raise")
        assert scores.tolist() == [1, 1]


def test_threads_share_a_classifier(fitted, tmp_path):
    fitted.save_pretrained(tmp_path)
    loaded = FewShotClassifier.from_pretrained(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(loaded.predict_proba, [QUERIES * 50] * 16))
    assert_allclose(results, [fitted.predict_proba(QUERIES * 50)] * 16, atol=1e-6)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_fit_works_with_gradients_switched_off(fitted, model, tmp_path, mode):
    model.save_pretrained(tmp_path)
    with mode():
        results = [FewShotClassifier(source).fit(TEXTS, LABELS).predict_proba(QUERIES) for source in (model, tmp_path)]
    assert_allclose(results, [fitted.predict_proba(QUERIES)] * 2, atol=1e-5)


def test_partial_fit_does_not_forget_the_task_of_a_fitted_model(encoder):
    classifier = FewShotClassifier(FewShotClassifier(encoder).fit(TEXTS, LABELS).model_)
    with pytest.raises(ValueError, match="partial_fit needs the examples"):
        classifier.partial_fit(TEXTS[:2], ["a", "b"])
    assert set(classifier.classes_) == set(LABELS)


def test_the_model_and_the_examples_can_be_replaced(encoder):
    classifier, other = FewShotClassifier(encoder).fit(TEXTS, LABELS), FewShotClassifier(encoder).fit(TEXTS[:2], [1, 2])
    classifier.model_, classifier.examples_ = other.model_, None
    assert_allclose(classifier.predict_proba(QUERIES), other.predict_proba(QUERIES), atol=1e-5)
    assert TEXTS[3].encode() not in pickle.dumps(classifier)


def test_the_pipeline_reads_minus_one_as_the_classifier_does(encoder):
    model, labels = BertForProtoNet.from_pretrained(encoder), [0, -1, -1, -1, 1, -1, -1, 2, -1]
    with pytest.warns(UserWarning, match="-1 is read as no label: 6 texts. If it is a class, give it another label"):
        result = pipeline("few-shot-classification", model)(QUERIES[0], list(zip(TEXTS, labels, strict=True)))
    with pytest.warns(UserWarning, match="-1 is read as no label"):
        expected = FewShotClassifier(model).fit(TEXTS, labels).predict_proba(QUERIES[:1])[0]
    assert_allclose(result["scores"], expected[result["labels"]], atol=1e-5)


def test_the_callers_state_is_left_alone(model, tmp_path, capfd):
    def state():
        logger = logging.getLogger("transformers.modeling_utils")
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
        return generators, logger.getEffectiveLevel(), list(logger.filters), torch.get_num_threads()

    before, _ = state(), capfd.readouterr()
    FewShotClassifier(model).fit(TEXTS, LABELS).save_pretrained(tmp_path)
    FewShotClassifier.from_pretrained(tmp_path).predict(QUERIES)
    assert state() == before
    assert tuple(capfd.readouterr()) == ("", "")


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"model": 3}, TypeError, "model must be"),
        ({"model": "./no/such/folder"}, ValueError, "not a folder"),
        ({"max_length": 2}, ValueError, "max_length"),
        ({"max_length": "12"}, ValueError, "max_length"),
        ({"device": "abacus"}, ValueError, "'abacus' cannot be used"),
        ({"device": "meta"}, ValueError, "'meta' cannot be used"),
        ({"device": "cuda:99"}, ValueError, "'cuda:99' cannot be used"),
    ],
)
def test_bad_parameters_are_named(encoder, params, error, message):
    with pytest.raises(error, match=message):
        FewShotClassifier(**{"model": encoder} | params).fit(TEXTS, LABELS)


def test_a_model_needs_its_tokenizer(encoder):
    with pytest.raises(ValueError, match="no tokenizer"):
        FewShotClassifier(BertForProtoNet(BertForProtoNet.from_pretrained(encoder).config)).fit(TEXTS, LABELS)


def test_an_accelerator_is_used_when_there_is_one(encoder):
    expected = torch.accelerator.current_accelerator().type if torch.accelerator.is_available() else "cpu"
    assert FewShotClassifier(encoder).fit(TEXTS, LABELS).model_.device.type == expected


def test_a_plain_encoder_gets_inner_layers_and_whitening_and_a_loaded_model_does_not(encoder):
    named, loaded = (
        FewShotClassifier(model).fit(TEXTS, LABELS).model_.config
        for model in (encoder, BertForProtoNet.from_pretrained(encoder))
    )
    assert (named.inner_layers, named.whitening, loaded.inner_layers, loaded.whitening) == ([1], 25, None, 0)
