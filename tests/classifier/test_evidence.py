"""What a classifier learns from beside the examples' embeddings: names, descriptions and tuning."""

import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from hf_fewshot import BertForGrad2Task, BertForProtoNet, BertForTART, FewShotClassifier
from hf_fewshot.modeling.tuning import _masked

from ..tasks import rows
from ..tiny import LABELS, QUERIES, TARGETS, TEXTS, encode

NUMBERS = TARGETS.argmax(1).tolist()


def probabilities(model, labels=LABELS, texts=TEXTS, **parameters):
    return FewShotClassifier(model, **parameters).fit(texts, labels).predict_proba(QUERIES)


def test_numbered_labels_change_nothing(model):
    without = probabilities(model, label_names=False)
    for form in ("{}", "LABEL_{}", "class {}"):
        assert_array_equal(probabilities(model, [form.format(number) for number in NUMBERS]), without)
    assert_array_equal(probabilities(model, NUMBERS), without)


@pytest.mark.parametrize(
    ("labels", "parameters", "read"),
    [
        (["apple", "bus", "rain_fog"], {}, ["apple", "bus", "rain fog"]),
        (["apple", "bus", "rain"], {"descriptions": {"bus": "a van"}}, ["apple", "bus: a van", "rain"]),
        ([1, 2, 3], {"descriptions": {1: "fig", 2: "van", 3: "fog"}}, ["fig", "van", "fog"]),
    ],
)
def test_the_model_reads_names_and_descriptions(model, labels, parameters, read):
    with torch.no_grad():
        logits = model.classify(encode(QUERIES), model.adapt(encode(TEXTS), TARGETS, encode(read)))
    fitted = FewShotClassifier(model, class_prior="equal", **parameters).fit(
        TEXTS, [labels[number] for number in NUMBERS]
    )
    assert_allclose(fitted.predict_proba(QUERIES), (fitted.model_.task["sharpness"] * logits).softmax(1), atol=1e-5)


@pytest.mark.parametrize(("descriptions", "message"), [({0: "fig"}, "only one"), ({"0": "fig"}, "label '0'")])
def test_a_description_that_is_not_used_is_told(encoder, descriptions, message):
    with pytest.warns(UserWarning, match=message):
        assert_array_equal(probabilities(encoder, NUMBERS, descriptions=descriptions), probabilities(encoder, NUMBERS))


@pytest.mark.parametrize(
    "parameters",
    [
        *({"descriptions": ["a"]}, {"descriptions": {"fruit": 1}}, {"tune_steps": -1}, {"tune_steps": True}),
        *({"label_names": ["fig", "van", "fog"]}, {"label_names": "False"}),
    ],
)
def test_a_bad_parameter_is_named(encoder, parameters):
    with pytest.raises((TypeError, ValueError), match=next(iter(parameters))):
        probabilities(encoder, **parameters)


@pytest.mark.parametrize(
    "method", [BertForTART, *(pytest.param(it, marks=pytest.mark.slow) for it in (BertForProtoNet, BertForGrad2Task))]
)
def test_tuning_improves_on_new_texts_and_survives_saving(method, encoder, tmp_path):
    train, test = ([[row[key] for row in rows(seed=seed)] for key in ("text", "label")] for seed in (0, 1))
    model = method.from_pretrained(encoder)
    plain, tuned = (FewShotClassifier(model, tune_steps=steps).fit(*train) for steps in (0, 200))
    assert log_loss(test[1], tuned.predict_proba(test[0])) < 0.85 * log_loss(test[1], plain.predict_proba(test[0]))
    tuned.save_pretrained(tmp_path)
    loaded = FewShotClassifier.from_pretrained(tmp_path)
    assert_allclose(loaded.predict_proba(QUERIES), tuned.predict_proba(QUERIES), atol=1e-5)


def test_tuning_repeats_in_any_order_and_mode_and_leaves_the_given_model_alone(model):
    before, state = probabilities(model), torch.get_rng_state()
    tuned = probabilities(model, tune_steps=2)
    with torch.inference_mode():
        assert_array_equal(probabilities(model, LABELS[::-1], TEXTS[::-1], tune_steps=2), tuned)
    assert_array_equal(probabilities(model), before)
    assert torch.equal(torch.get_rng_state(), state)


def test_tuning_masks_a_quarter_of_the_words_and_nothing_else(encoder):
    tokenizer, inputs = BertForProtoNet.from_pretrained(encoder).tokenizer, encode(TEXTS * 50)
    ids, masked = inputs["input_ids"], _masked(inputs, tokenizer, torch.Generator().manual_seed(0))["input_ids"]
    words = ~torch.isin(ids, torch.tensor(tokenizer.all_special_ids))
    assert torch.equal(masked[~words], ids[~words])
    assert (masked[words] == tokenizer.mask_token_id).float().mean() == pytest.approx(0.25, abs=0.05)


def test_tuning_one_example_a_class_is_left_out_with_a_note(encoder):
    model, examples = BertForProtoNet.from_pretrained(encoder), (LABELS[3:8:2], TEXTS[3:8:2])
    with pytest.warns(UserWarning, match="two examples"):
        assert_array_equal(probabilities(model, *examples, tune_steps=2), probabilities(model, *examples))
