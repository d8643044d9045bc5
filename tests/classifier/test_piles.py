"""Priors, weights, unlabelled texts, counts, finding and groups."""

import copy
import pickle
import random
import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from transformers import pipeline

from hf_fewshot import BertForGrad2Task, BertForProtoNet, BertForTART, FewShotClassifier, predict_together
from hf_fewshot.modeling.encoder.text_encoder import TextEncoder
from hf_fewshot.modeling.heads.evidence import Evidence

from ..tiny import LABELS, QUERIES, SHIPPED_SETTINGS, TEXTS, WORDS, perturb

TOPICS = {"fruit": WORDS[:5], "vehicle": WORDS[5:10], "weather": WORDS[10:15]}


def pile(sizes, seed=0, words=5):
    """Texts whose words are mostly of their topic."""
    generator = random.Random(seed)
    labels = [topic for topic, size in zip(TOPICS, sizes, strict=True) for _ in range(size)]
    return [" ".join([*generator.choices(TOPICS[it], k=words), generator.choice(WORDS[:18])]) for it in labels], labels


@pytest.fixture(scope="module")
def tart(encoder):
    return perturb(BertForTART.from_pretrained(encoder, **SHIPPED_SETTINGS), 0.02)


@pytest.fixture
def embedded(monkeypatch):
    """The sizes of the batches that go through any encoder."""
    sizes, real = [], TextEncoder.embed_all

    def counting(self, inputs, *args, **kwargs):
        sizes.append(len(inputs["input_ids"]))
        return real(self, inputs, *args, **kwargs)

    monkeypatch.setattr(TextEncoder, "embed_all", counting)
    return sizes


def test_given_shares_tilt_every_texts_odds_by_one_factor(tart):
    one_each = TEXTS[3::4] + TEXTS[4:5], LABELS[3::4] + LABELS[4:5]  # With no fold, calibration is the same.
    equal = FewShotClassifier(tart).fit(*one_each).predict_proba(QUERIES)
    tilted = FewShotClassifier(tart, class_prior={"weather": 1, "fruit": 8, "vehicle": 1}).fit(*one_each)
    odds = tilted.predict_proba(QUERIES) / equal
    assert_allclose(odds / odds[:, 1:2], [[8**0.7, 1, 1]] * len(QUERIES), rtol=1e-5)


def test_the_examples_prior_favours_the_common_class_wherever_the_classifier_is_used(model, tmp_path):
    examples = pile([30, 3, 3], words=1)
    equal, sampled = (FewShotClassifier(model, class_prior=it).fit(*examples) for it in ("equal", "examples"))
    texts = pile([10, 10, 10], 1, words=1)[0]
    expected = sampled.predict_proba(texts)
    assert expected[:, 0].mean() > equal.predict_proba(texts)[:, 0].mean() + 0.05
    sampled.save_pretrained(tmp_path, include_examples=True)
    loaded = FewShotClassifier.from_pretrained(tmp_path)
    assert_allclose(loaded.predict_proba(texts), expected, atol=1e-5)
    assert loaded.counts(texts) == sampled.counts(texts)
    scores = pipeline("text-classification", str(tmp_path), top_k=None)(texts[:1])[0]
    assert_allclose([it["score"] for it in sorted(scores, key=lambda it: it["label"])], expected[0], atol=1e-4)
    more = ["fig"], ["fruit"]
    assert_allclose(
        loaded.partial_fit(*more).predict_proba(texts), sampled.partial_fit(*more).predict_proba(texts), atol=1e-4
    )


def test_with_no_pile_the_prior_is_that_of_the_examples(tart):
    examples = pile([30, 3, 3], words=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fits = [FewShotClassifier(tart, class_prior=it).fit(*examples) for it in (None, "examples")]
    assert_allclose(*(fitted.predict_proba(QUERIES) for fitted in fits))


def test_a_class_that_is_only_named_is_not_taken_for_rare(tart):
    examples = pile([8, 8, 0])
    fits = [FewShotClassifier(tart, class_prior=it).fit(*examples, classes=["weather"]) for it in (None, "equal")]
    assert_allclose(*(fitted.predict_proba(QUERIES) for fitted in fits))


def test_descriptions_alone_define_the_classes(tart):
    described = {"fruit": "apple pear", "vehicle": "bus tram"}
    fits = FewShotClassifier(tart, descriptions=described).fit(), FewShotClassifier(tart).fit(classes=described)
    assert fits[0].classes_.tolist() == list(described)
    assert_allclose(*(fitted.predict_proba(QUERIES) for fitted in fits))


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ("sample", "class_prior must be"),
        ([0.5, 0.3, 0.2], "class_prior must be"),
        ({"fruit": 1, "vehicle": 1}, "'weather' has None"),
        ({"fruit": 1, "vehicle": 1, "weather": 0}, "'weather' has 0"),
        ({"fruit": 1, "vehicle": 1, "weather": float("nan")}, "'weather' has nan"),
        ({"fruit": 1, "vehicle": 1, "weather": 1, "fish": 1}, "'fish', which is no class"),
    ],
)
def test_a_bad_prior_is_named(tart, prior, message):
    with pytest.raises(ValueError, match=message):
        FewShotClassifier(tart, class_prior=prior).fit(TEXTS, LABELS)


@pytest.mark.parametrize("lists", [False, True])
@pytest.mark.parametrize("method", [BertForProtoNet, BertForTART])
def test_a_whole_weight_is_as_many_copies(method, encoder, lists, tmp_path):
    model, weights = perturb(method.from_pretrained(encoder, **SHIPPED_SETTINGS)), [3, 1, 0, 2, 1, 1, 4, 1, 2]
    labels = [[label] for label in LABELS] if lists else LABELS
    copies = [[it for it, count in zip(own, weights, strict=True) for _ in range(count)] for own in (TEXTS, labels)]
    weighted = FewShotClassifier(model).fit(TEXTS, y=labels, sample_weight=np.array(weights))
    expected = FewShotClassifier(model).fit(*copies)
    assert_allclose(weighted.predict_proba(QUERIES), expected.predict_proba(QUERIES), atol=1e-3)
    weighted.save_pretrained(tmp_path, include_examples=True)
    more, loaded = (["snow"], labels[-1:]), FewShotClassifier.from_pretrained(tmp_path)
    assert_allclose(
        loaded.partial_fit(*more).predict_proba(QUERIES), expected.partial_fit(*more).predict_proba(QUERIES), atol=1e-3
    )


@pytest.mark.parametrize("weights", [[1], [-1] * 9, [0] * 9, [float("nan")] * 9])
def test_bad_weights_are_named(tart, weights):
    with pytest.raises(ValueError, match="sample_weight must"):
        FewShotClassifier(tart).fit(TEXTS, LABELS, sample_weight=weights)


@pytest.mark.parametrize("method", [BertForProtoNet, BertForTART])
def test_unlabelled_points_bring_one_shot_prototypes_closer_to_the_true_means(method, encoder):
    model, generator = method.from_pretrained(encoder), torch.Generator().manual_seed(0)
    means, errors = torch.eye(3, 16), []
    for _ in range(10):
        points = means[[0, 1, 2] + [0] * 200 + [1] * 70 + [2] * 30] + 0.2 * torch.randn(303, 16, generator=generator)
        evidence = Evidence.of(points[:3], torch.eye(3))
        heads = model.fit_head(evidence), model.fit_head(replace(evidence, unlabelled=points[3:]))
        errors.append([(own.centers - means).norm(dim=1).tolist() for own in heads])
    without, with_pile = np.mean(errors, 0)
    assert (with_pile < without / 2).all()


def test_unlabelled_texts_count_as_a_set(tart):
    texts = pile([200, 200, 200])[0]
    fits = (FewShotClassifier(tart).fit(TEXTS, LABELS, unlabelled=it) for it in (texts, ["", *texts[::-1], *texts]))
    assert_allclose(*(fitted.predict_proba(QUERIES) for fitted in fits), atol=1e-6)


def test_the_pile_changes_scores_for_good_and_none_of_its_words_is_saved(model, tmp_path):
    texts = [f"{text} zebra" for text in pile([9, 9, 9])[0]]
    fitted = FewShotClassifier(model).fit(TEXTS, LABELS, unlabelled=texts)
    expected = fitted.predict_proba(QUERIES)
    assert np.abs(expected - FewShotClassifier(model).fit(TEXTS, LABELS).predict_proba(QUERIES)).max() > 1e-3
    assert_allclose(fitted.predict_proba([*texts, *QUERIES])[len(texts) :], expected, atol=1e-5)
    fitted.save_pretrained(tmp_path, include_examples=True)
    assert_allclose(FewShotClassifier.from_pretrained(tmp_path).predict_proba(QUERIES), expected, atol=1e-5)
    tokens = np.array(fitted.fitted_.encoder.model.tokenizer(texts[0])["input_ids"], "<i4")
    traces = b"zebra", tokens.tobytes(), np.c_[tokens, 0 * tokens].tobytes()
    traces += (fitted.fitted_.embedded.evidence.unlabelled[0].tobytes(),)
    for saved in (pickle.dumps(fitted), *(path.read_bytes() for path in tmp_path.iterdir())):
        assert not any(trace in saved for trace in traces)


def test_a_copy_keeps_the_pile_and_a_pickle_takes_it_again(tart):
    texts = pile([9, 9, 9])[0]
    fitted = FewShotClassifier(tart).fit(TEXTS[1:], LABELS[1:], unlabelled=texts)
    copied = copy.deepcopy(fitted).partial_fit(TEXTS[:1], LABELS[:1])
    pickled = pickle.loads(pickle.dumps(fitted)).partial_fit(TEXTS[:1], LABELS[:1], unlabelled=texts)
    expected = fitted.partial_fit(TEXTS[:1], LABELS[:1]).predict_proba(QUERIES)
    assert_allclose([copied.predict_proba(QUERIES), pickled.predict_proba(QUERIES)], [expected] * 2, atol=1e-5)


def test_a_bounded_sample_of_the_pile_is_embedded_once_and_partial_fit_keeps_it(tart, embedded):
    texts = list(dict.fromkeys(pile([300, 300, 300])[0]))
    fitted = FewShotClassifier(tart, backend="torch", label_names=False).fit(TEXTS[1:], LABELS[1:], unlabelled=texts)
    assert sum(embedded) == 8 + 512
    fitted.predict(texts)
    fitted.partial_fit(TEXTS[:1], LABELS[:1])
    assert sum(embedded) == 9 + len(texts)
    whole = clone(fitted).fit(TEXTS, LABELS, unlabelled=texts)
    assert_allclose(fitted.predict_proba(QUERIES), whole.predict_proba(QUERIES), atol=1e-4)


def test_counts_are_corrected_by_random_rows_overall_and_by_group(tart):
    texts, labels = pile([240, 45, 15], 1, words=2)
    drawn = np.random.default_rng(0).choice(300, 80, replace=False)
    regions = np.where(np.array(labels) == "vehicle", "south", ["north", "south"] * 150)
    fitted, checked = FewShotClassifier(tart).fit(TEXTS, LABELS), pd.Series(labels)[drawn]
    counts = fitted.counts(pd.Series(texts), checked)
    assert all(counts[it].low <= size <= counts[it].high < size + 50 for it, size in Counter(labels).items())
    north = fitted.counts(texts, checked=dict(checked), by=pd.Series(regions))["north"]
    assert sum(count.estimate for count in north.values()) == (regions == "north").sum()
    assert north["vehicle"].low == 0


def test_without_random_rows_the_interval_is_from_none_to_all(tart):
    fitted = FewShotClassifier(tart).fit(TEXTS, LABELS)
    estimates, low, high = np.transpose(list(fitted.counts(TEXTS * 10).values()))
    assert_allclose(estimates, fitted.predict_proba(TEXTS * 10).sum(0), atol=1)
    assert (low.max(), high.min()) == (0, 10 * len(TEXTS))
    assert set(fitted.counts([]).values()) == {(0, 0, 0)}


@pytest.mark.parametrize("kind", ["one label", "lists", "an encoder that trains"])
def test_checked_rows_that_taught_labels_of_no_meaning_are_scored_at_chance(tart, encoder, kind):
    texts = list(dict.fromkeys(pile([100, 100, 100])[0]))
    labels = [[it] if kind == "lists" else it for it in np.random.default_rng(0).integers(2, size=24).tolist()]
    model = BertForGrad2Task.from_pretrained(encoder, step_sizes=[0, 0.5, 0, 0.1]) if "trains" in kind else tart
    fitted, checked = FewShotClassifier(model).fit(texts[:24], labels), dict(enumerate(labels))
    leaky = fitted.predict_proba(texts)
    coding = fitted.fitted_.coding(texts, leaky, checked, checked)
    ranked = [roc_auc_score(np.ravel(labels), own[:24, 1]) for own in (coding.probabilities, leaky)]
    assert ranked[0] < 0.6 < ranked[1]
    assert fitted.counts(texts, checked) == coding.counts()


@pytest.mark.parametrize("with_pile", [False, True])
def test_a_saved_classifier_counts_as_it_did(tart, tmp_path, with_pile):
    texts, labels = pile([120, 50, 30], 1, words=2)
    checked = {row: labels[row] for row in range(0, 200, 5)}
    fitted = FewShotClassifier(tart).fit(texts[::5], labels[::5], unlabelled=texts if with_pile else None)
    fitted.save_pretrained(tmp_path, include_examples=True)
    assert FewShotClassifier.from_pretrained(tmp_path).counts(texts, checked) == fitted.counts(texts, checked)


def test_a_skipped_row_widens_the_counts_and_a_new_label_is_counted(tart):
    fitted, texts = FewShotClassifier(tart).fit(TEXTS, LABELS), pile([100, 0, 0], 1)[0]
    checked = dict.fromkeys(range(40), "fruit")
    assert fitted.counts(texts, checked | {40: None})["fruit"].low < fitted.counts(texts, checked)["fruit"].low
    assert fitted.counts(texts, checked | {40: "new"})["new"].low == 1


def test_a_sample_that_does_not_fit_the_pile_is_refused(tart):
    fitted = FewShotClassifier(tart).fit(TEXTS, LABELS)
    for arguments, message in [
        ({"checked": {9: "fruit"}}, "9, which is no position among the 9 texts"),
        ({"checked": {-1: "fruit"}}, "-1, which is no position"),
        ({"checked": {"fruit": 1}}, "'fruit', which is no position"),
        ({"checked": ["fruit"]}, "a dict from positions to labels"),
        ({"checked": {0: 1}}, "the classes are such as 'fruit'"),
        ({"checked": {0: ["fruit", "vehicle"]}}, "has 2 labels"),
        ({"by": ["north"]}, "9 texts and 1 groups"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            fitted.counts(TEXTS, **arguments)
    with pytest.raises(ValueError, match="tuned on some of the random rows"):
        FewShotClassifier(tart, tune_steps=1).fit(TEXTS, LABELS).counts(TEXTS, {0: "fruit"})


def test_find_ranks_a_rare_class_first_from_examples_or_words(model):
    texts, labels = pile([100, 100, 10])
    finder, true = FewShotClassifier(model), np.array(labels) == "weather"
    positives = pile([0, 0, 4], 1)[0]
    for scores in (finder.find(texts, positives), finder.find(texts, description="rain snow wind fog hail the")):
        assert scores[true].mean() > np.quantile(scores[~true], 0.9)
    assert_allclose(
        finder.find(texts[::-1] * 2, positives)[: len(texts)], finder.find(texts, positives)[::-1], atol=1e-5
    )
    assert not hasattr(finder, "classes_")


def test_negatives_push_their_like_down(tart):
    texts, labels = pile([40, 40, 40])
    mixed, finder, fruit = (
        ["apple bus pear tram", "van fig ship lime"],
        FewShotClassifier(tart),
        np.equal(labels, "fruit"),
    )
    before, after = (finder.find(texts, mixed, negatives) for negatives in ((), pile([5, 0, 0], 1)[0]))
    assert after[fruit].mean() < before[fruit].mean() - 0.05
    assert finder.find([], mixed).shape == (0,)
    with pytest.raises(ValueError, match="nothing to look for"):
        finder.find(texts, [" "], mixed)


def test_groups_show_the_classes_with_their_sizes_and_words(tart):
    labels = ["fruit"] * 60 + ["vehicle"] * 30 + ["weather"] * 10
    texts = [" ".join(random.Random(row).sample(TOPICS[label] * 4, 20)) for row, label in enumerate(labels)]
    unfitted = FewShotClassifier(tart)
    groups = unfitted.groups([*texts, " ", *texts], 3)
    assert [labels[group.position] for group in groups] == list(TOPICS)
    assert [group.size for group in groups] == [120, 60, 20]
    assert all(set(group.words) == set(words) for group, words in zip(groups, TOPICS.values(), strict=True))
    assert unfitted.suggest(texts, 3).tolist() == [group.position for group in groups]
    assert [group[:2] for group in unfitted.groups(["fig", "", "FIG", "bus"], 5)] == [(0, 2), (3, 1)]
    assert unfitted.groups([""]) == []


def test_windows_read_the_end_of_a_long_text_and_are_saved(model, tmp_path):
    texts = ["the and " * 20 + ending * 10 for ending in ("fig pear ", "bus tram ")]
    with pytest.warns(UserWarning, match="cut at max_length"):
        assert_allclose(*FewShotClassifier(model).fit(TEXTS, LABELS).predict_proba(texts), atol=1e-6)
    whole = FewShotClassifier(model, windows=2).fit(TEXTS, LABELS)
    expected = whole.predict_proba(texts)
    assert np.abs(np.diff(expected, axis=0)).max() > 1e-3
    assert_allclose(
        whole.predict_proba(QUERIES), FewShotClassifier(model).fit(TEXTS, LABELS).predict_proba(QUERIES), atol=1e-5
    )
    whole.save_pretrained(tmp_path)
    assert_allclose(FewShotClassifier.from_pretrained(tmp_path).predict_proba(texts), expected, atol=1e-5)
    assert FewShotClassifier.from_pretrained(tmp_path, max_length=20).model_.config.windows == 1
    with pytest.raises(ValueError, match="windows must be"):
        FewShotClassifier(model, windows=17).fit(TEXTS, LABELS)


@pytest.mark.download
@pytest.mark.parametrize("model", [None, pytest.param("tart-e5-base", marks=pytest.mark.slow)])
def test_the_default_model_reads_past_its_encoders_limit_unless_told_otherwise(model):
    texts = ["It is a day like any other. " * 70 + ending * 30 for ending in ("I love it. ", "I hate it. ")]
    assert np.abs(np.diff(FewShotClassifier(model).embed(texts), axis=0)).max() > 1e-3
    with pytest.warns(UserWarning, match="cut at max_length, 128 tokens"):
        assert_allclose(*FewShotClassifier(model, max_length=128).embed(texts))


def test_a_long_texts_embedding_is_the_mean_of_its_equal_parts(tart):
    parts = [" ".join(words * 4) for words in TOPICS.values()]
    mean = FewShotClassifier(tart).embed(parts).mean(0)
    joined = FewShotClassifier(tart, max_length=62, windows=3).embed([" ".join(parts)])[0]
    assert_allclose(joined, mean / np.linalg.norm(mean), atol=1e-5)


def test_several_questions_share_one_encoding(tart, classifier, embedded):
    lengths = [len(text) > 12 for text in TEXTS]
    asked = {"topic": FewShotClassifier(tart).fit(TEXTS, LABELS), "long": FewShotClassifier(tart).fit(TEXTS, lengths)}
    asked["other model"] = classifier
    expected = {name: own.predict(QUERIES).tolist() for name, own in asked.items()}
    embedded.clear()
    assert {name: labels.tolist() for name, labels in predict_together(asked, QUERIES).items()} == expected
    assert sum(embedded) == 2 * len(QUERIES)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_with_other_columns_and_scikit_learns_names(tart, frame):
    expected = FewShotClassifier(tart).fit(TEXTS, LABELS).predict_proba(QUERIES)
    train = frame({"id": list(range(9)), "text": TEXTS, "label": LABELS})
    for fitted in (
        FewShotClassifier(tart).fit(train),
        FewShotClassifier(tart).fit(train["text"], y=train["label"]),
        FewShotClassifier(tart).fit(X=train[["text", "id"]], y=train[["label"]]),
    ):
        for test in ({"text": QUERIES}, {"text": QUERIES, "source": ["mail"] * 4}, {"n": [1] * 4, "text": QUERIES}):
            assert_allclose(fitted.predict_proba(frame(test)), expected, atol=1e-6)
    assert fitted.score(train["text"], y=LABELS) == fitted.score(train)
    tags = FewShotClassifier(tart).fit(frame({"text": TEXTS, "label": [[label] for label in LABELS]}))
    assert tags.examples_[0] == (TEXTS[0], [LABELS[0]])
    with pytest.warns(UserWarning, match="'text' and 'answer' are read as pairs"):
        assert (
            FewShotClassifier(tart).fit(frame({"text": TEXTS, "answer": TEXTS}), LABELS).examples_[0][0]
            == (TEXTS[0],) * 2
        )
    with pytest.raises(TypeError, match="two names for one argument"):
        fitted.fit(TEXTS, LABELS, y=LABELS)


def test_a_fitted_model_and_a_small_checkpoint_with_its_encoder_give_a_fitted_classifier(classifier, encoder, tmp_path):
    expected = classifier.predict_proba(QUERIES)
    classifier.model_.save_pretrained(tmp_path, include_encoder=False)
    offline = FewShotClassifier.from_pretrained(tmp_path, base_encoder=encoder)
    for other in (offline, FewShotClassifier(classifier.model_), FewShotClassifier.from_pretrained(classifier.model_)):
        assert other.classes_.tolist() == classifier.classes_.tolist()
        assert_allclose(other.predict_proba(QUERIES), expected, atol=1e-5)
    assert offline.fit(TEXTS[:6], LABELS[:6]).classes_.tolist() == ["fruit", "vehicle"]


@pytest.mark.parametrize("loaded", [False, True])
def test_a_prefix_is_read_before_every_text_and_is_saved(encoder, loaded, tmp_path):
    model = BertForProtoNet.from_pretrained(encoder) if loaded else encoder
    prefixed = FewShotClassifier(model, prefix="query: ").fit(TEXTS, LABELS)
    expected = FewShotClassifier(model).embed([f"query: {text}" for text in QUERIES])
    prefixed.save_pretrained(tmp_path)
    assert_allclose(FewShotClassifier.from_pretrained(tmp_path).embed(QUERIES), expected, atol=1e-5)


@pytest.mark.parametrize("loaded", [False, True])
def test_half_precision_gives_nearly_the_same_scores(encoder, loaded):
    model = BertForProtoNet.from_pretrained(encoder) if loaded else encoder
    half, full = (FewShotClassifier(model, dtype=it).fit(TEXTS, LABELS) for it in ("float16", None))
    assert (half.model_.dtype, full.model_.dtype) == (torch.float16, torch.float32)
    assert_allclose(half.predict_proba(QUERIES), full.predict_proba(QUERIES), atol=0.02)
