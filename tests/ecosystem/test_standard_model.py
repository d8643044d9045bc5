"""What transformers' common tests ask of a sequence classifier, for every method."""

import pytest
import torch
import transformers
from torch.nn.functional import normalize
from torch.testing import assert_close
from transformers import AutoModelForSequenceClassification, pipeline

from hf_fewshot import FewShotClassifier

from ..tiny import LABELS, QUERIES, TARGETS, TEXTS, WORDS, encode, perturb

CLOSE = {"atol": 1e-4, "rtol": 1e-4}
SUPPORT = {"support_inputs": encode(TEXTS), "support_targets": TARGETS}


@pytest.fixture(params=["", "query: "], ids=["bare", "prefix"])
def bound(method, encoder, request):
    model = perturb(method.from_pretrained(encoder, prefix=request.param, attn_implementation="eager"))
    return model.bind(model.adapt(encode(TEXTS), TARGETS))


@pytest.mark.parametrize("support", [{}, SUPPORT], ids=["bound", "episode"])
def test_inputs_embeds_and_position_ids_give_what_token_ids_give(bound, support):
    inputs = encode(QUERIES) | support | {"labels": torch.tensor([0, 1, 2, 2])}
    expected, ids = bound(**inputs), inputs.pop("input_ids")
    vectors = bound.get_input_embeddings()(ids).detach().requires_grad_()
    output = bound(inputs_embeds=vectors, **inputs)
    assert_close(output.to_tuple(), expected.to_tuple(), **CLOSE)
    output.loss.backward()
    assert vectors.grad[inputs["attention_mask"].bool()].any(1).all()

    positions = torch.arange(ids.shape[1])[None]
    assert_close(bound(ids, position_ids=positions, **inputs).logits, expected.logits, **CLOSE)
    assert not torch.allclose(bound(ids, position_ids=positions + 3, **inputs).logits, expected.logits, atol=0.01)
    for tokens in ({}, {"input_ids": ids, "inputs_embeds": vectors}):
        with pytest.raises(ValueError, match="either input_ids or inputs_embeds"):
            bound(**tokens, **inputs)


def test_states_and_attentions_line_up_with_the_tokens(bound):
    inputs = encode(QUERIES)
    output, tokens = bound(**inputs, output_hidden_states=True, output_attentions=True), inputs["input_ids"].shape[1]
    assert torch.equal(output.logits, bound(**inputs).logits)
    assert [states.shape for states in output.hidden_states] == [(4, tokens, 16)] * 3
    assert [weights.shape for weights in output.attentions] == [(4, 2, tokens, tokens)] * 2
    assert_close(bound(**inputs, output_hidden_states=True, return_dict=False), (output.logits, output.hidden_states))
    assert_close(bound(**inputs, **SUPPORT, output_hidden_states=True).hidden_states, output.hidden_states)

    if bound.config.prefix_ids:  # They are those of the text with its prefix, but for the prefix's own.
        bound.set_prefix("")
        whole = bound(**encode([f"query: {text}" for text in QUERIES]), output_hidden_states=True).hidden_states[-1]
        assert_close(output.hidden_states[-1], whole[:, [0, *range(3, tokens + 2)]])


def test_the_states_are_those_that_the_head_gets_conditioning_included(method, encoder):
    model, inputs = perturb(method.from_pretrained(encoder)), encode(QUERIES)
    states = model.bind(model.adapt(encode(TEXTS), TARGETS))(**inputs, output_hidden_states=True).hidden_states[-1]
    pooled = normalize((states * inputs["attention_mask"][..., None]).sum(1))
    assert_close(pooled, model.embed(inputs, model.task))
    assert torch.equal(states, model.base_model(**inputs).last_hidden_state) == model.embeds_without_task


def test_the_config_and_the_loading_options_switch_the_outputs_on(classifier, tmp_path):
    classifier.save_pretrained(tmp_path)
    for loader in (AutoModelForSequenceClassification, type(classifier.model_)):
        model = loader.from_pretrained(tmp_path, output_hidden_states=True, output_attentions=True)
        output = model(**encode(QUERIES))
        assert (len(output.hidden_states), len(output.attentions)) == (3, 2)
        assert model(**encode(QUERIES), output_hidden_states=False).hidden_states is None
        eager = loader.from_pretrained(tmp_path, attn_implementation="eager")
        assert_close(eager(**encode(QUERIES), output_attentions=True).attentions, output.attentions)
    classifier.model_.set_attn_implementation("eager")
    assert_close(classifier.model_(**encode(QUERIES), output_attentions=True).attentions, output.attentions)


def test_the_config_answers_for_the_encoder(model):
    config = model.config
    assert (config.hidden_size, config.vocab_size, config.num_hidden_layers) == (16, len(WORDS) + 5, 2)
    assert model.base_model.config.model_type == "bert"
    assert model.get_output_embeddings() is None
    assert not hasattr(config, "intermediate_size")


def test_new_tokens_train_and_are_saved(hub, method, encoder, tmp_path):
    hub.add("me/encoder", encoder)
    classifier = FewShotClassifier(method.from_pretrained("me/encoder")).fit(TEXTS, LABELS)
    model, expected = classifier.model_, classifier.predict_proba(QUERIES)
    model.tokenizer.add_tokens(["kiwi"])
    weights = model.resize_token_embeddings(len(model.tokenizer), mean_resizing=False).weight.requires_grad_()
    assert model.config.vocab_size == len(weights) == len(WORDS) + 6
    assert_close(classifier.predict_proba(QUERIES), expected)
    model(**model.tokenizer(["kiwi"], return_tensors="pt"), labels=torch.tensor([0])).loss.backward()
    assert weights.grad[-1].any()

    classifier.save_pretrained(tmp_path)
    loaded = FewShotClassifier.from_pretrained(tmp_path)
    assert_close(loaded.predict_proba(["kiwi", "fig"]), classifier.predict_proba(["kiwi", "fig"]))
    model.set_input_embeddings(other := torch.nn.Embedding(*weights.shape))
    assert model.base_model.get_input_embeddings() is other


def test_feature_extraction_gives_the_tokens_states(bound, encoder, tmp_path):
    expected = bound(**encode(QUERIES[:1]), output_hidden_states=True).hidden_states[-1]
    bound.save_pretrained(tmp_path / "fitted")
    assert_close(pipeline("feature-extraction", str(tmp_path / "fitted"))(QUERIES[0], return_tensors=True), expected)
    assert_close(pipeline("feature-extraction", bound, tokenizer=bound.tokenizer)(QUERIES[0]), expected.tolist())

    type(bound).from_pretrained(encoder).save_pretrained(tmp_path / "fresh")
    fresh, plain = (pipeline("feature-extraction", str(folder))(QUERIES[0]) for folder in (tmp_path / "fresh", encoder))
    assert_close(fresh, plain, **CLOSE)


def test_other_models_keep_their_own_pipeline_for_features(encoder):
    assert type(pipeline("feature-extraction", str(encoder))) is transformers.FeatureExtractionPipeline


def test_a_long_text_is_read_in_windows(method, encoder):
    model, halves = perturb(method.from_pretrained(encoder)), ["fig pear " * 15, "bus van " * 15]
    model.set_max_length(62, windows=2)
    inputs = encode(["".join(halves), "rain"])
    task = model.adapt(encode([*TEXTS[:-1], "fog " * 60]), TARGETS)
    parts = model.embed(encode([*halves, "rain"]), task)
    assert_close(model.embed(inputs, task), torch.stack([normalize(parts[:2].sum(0), dim=0), parts[2]]))
    output = model.bind(task)(**inputs, output_hidden_states=True)
    assert_close(output.logits, model.classify(inputs, task))
    assert output.hidden_states[0].shape[1] == 32
    with pytest.raises(ValueError, match="windows must be"):
        model.set_max_length(62, windows=17)
    with pytest.raises(ValueError, match="from 8 to 34"):
        model.set_max_length(62, windows=1)
    assert (model.config.max_length, model.config.windows) == (62, 2)
