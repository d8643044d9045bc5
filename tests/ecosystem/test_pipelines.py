"""Every method in the stock pipeline, in ours, and in `evaluate.evaluator`."""

import copy

import evaluate
import numpy as np
import pytest
from datasets import Dataset, Features, Value
from torch.testing import assert_close
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

from hf_fewshot import FewShotClassifier

from ..repeats import alike_for_all
from ..tasks import task
from ..tiny import LABELS, QUERIES, TEXTS

pytestmark = pytest.mark.filterwarnings("ignore:.*were cut at max_length")

LONG = ["fig bus " * 40, "rain " * 100]
EXAMPLES = list(zip(TEXTS, LABELS, strict=True))


class Accuracy(evaluate.Metric):
    """What `evaluate.load("accuracy")` would download."""

    def _info(self):
        return evaluate.MetricInfo("", "", Features(predictions=Value("int32"), references=Value("int32")))

    def _compute(self, predictions, references):
        return {"accuracy": np.equal(predictions, references).mean()}


def paired(texts):
    return list(zip(texts, texts[::-1], strict=True))


def as_inputs(texts):
    return [text if isinstance(text, str) else {"text": text[0], "text_pair": text[1]} for text in texts]


def table(results):
    """Our pipeline's scores, in the order of the sorted labels."""
    return [[score for _, score in sorted(zip(row["labels"], row["scores"], strict=True))] for row in results]


@pytest.mark.parametrize("pairs", [False, True])
def test_the_stock_pipeline_gives_the_scores_of_predict_proba(classifier, tmp_path, pairs):
    queries = paired([*QUERIES, *LONG, LONG[0]]) if pairs else [*QUERIES, *LONG]
    classifier.fit(paired(TEXTS) if pairs else TEXTS, LABELS).save_pretrained(tmp_path)
    classify, expected = pipeline("text-classification", str(tmp_path)), classifier.predict_proba(queries)
    for options in ({}, {"batch_size": 3}, {"batch_size": 4, "truncation": True}):
        results = classify(as_inputs(queries), top_k=None, **options)
        scores = [[item["score"] for item in sorted(row, key=lambda item: item["label"])] for row in results]
        np.testing.assert_allclose(scores, expected, atol=1e-4)
    assert [row["label"] for row in classify(as_inputs(queries))] == classifier.predict(queries).tolist()
    best_two = [[item["label"] for item in row] for row in classify(as_inputs(queries), top_k=2)]
    assert best_two == classifier.classes_[(-expected).argsort(1)[:, :2]].tolist()


@alike_for_all
def test_the_evaluator_gives_the_classifiers_score(classifier):
    data = task(3).map(lambda row: {"label": ["apple", "pear", "plum"].index(row["label"])})
    model = classifier.fit(data.select(range(0, 36, 4))).model_
    scores = evaluate.evaluator("text-classification").compute(
        model,
        data,
        metric=Accuracy(keep_in_memory=True),
        tokenizer=model.tokenizer,
        label_mapping=model.config.label2id,
    )
    assert scores["accuracy"] == pytest.approx(classifier.score(data))


@pytest.mark.parametrize("pairs", [False, True])
def test_our_pipeline_gives_what_the_classifier_would_and_keeps_nothing(model, tmp_path, pairs):
    texts, queries = (paired(part) if pairs else part for part in (TEXTS, [*QUERIES, *LONG]))
    model.save_pretrained(tmp_path)
    classify = pipeline("few-shot-classification", str(tmp_path))
    weights, examples = copy.deepcopy(classify.model.state_dict()), list(zip(texts, LABELS, strict=True))
    for settings in ({}, {"label_names": False, "descriptions": {"fruit": "fig", "vehicle": "van"}}):
        expected = FewShotClassifier(model, **settings).fit(texts, LABELS).predict_proba(queries)
        for batch_size in (1, 4):
            results = classify(as_inputs(queries), examples=examples, batch_size=batch_size, **settings)
            np.testing.assert_allclose(table(results), expected, atol=1e-4)
            assert [row["sequence"] for row in results] == as_inputs(queries)
    assert all(row["scores"] == sorted(row["scores"], reverse=True) for row in results)
    assert_close(classify.model.state_dict(), weights, atol=0, rtol=0)


@alike_for_all
def test_our_pipeline_takes_examples_and_texts_in_every_shape(model):
    rows = [{"text": text, "label": label} for text, label in EXAMPLES]
    by_label = {label: [text for text, own in EXAMPLES if own == label] for label in LABELS}
    classify = pipeline("few-shot-classification", model, tokenizer=model.tokenizer, examples=EXAMPLES)
    expected = classify(QUERIES)
    for examples in (rows, by_label, Dataset.from_list(rows)):
        assert classify(QUERIES, examples) == expected
    data = Dataset.from_dict({"text": QUERIES})
    for texts in (iter(QUERIES), tuple(QUERIES), np.array(QUERIES), data["text"], KeyDataset(data, "text")):
        assert list(classify(texts)) == expected
    assert (classify(QUERIES[0]), classify([])) == (expected[0], [])
    assert classify(QUERIES[0], top_k=1)["labels"] == expected[0]["labels"][:1]
    assert sorted(classify("fig", {1: ["fig"], 2: ["bus"]})["labels"]) == [1, 2]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("fig", {}, "examples is missing"),
        ("fig", {"examples": {"fruit": ["fig"]}}, "two classes"),
        ("fig", {"examples": EXAMPLES, "top_k": 0}, "top_k"),
        ("fig", {"examples": EXAMPLES, "candidate_labels": ["a"]}, "not an option"),
        ({"text": "fig", "text_pair": "bus"}, {"examples": EXAMPLES}, "fitted on single texts"),
        (["fig", None], {"examples": EXAMPLES}, r"\[1\]"),
    ],
)
@alike_for_all
def test_our_pipeline_names_bad_input(classifier, text, options, message):
    classify = pipeline("few-shot-classification", classifier.model_, tokenizer=classifier.model_.tokenizer)
    with pytest.raises((TypeError, ValueError), match=message):
        classify(text, **options)


@pytest.mark.filterwarnings("ignore")
def test_our_pipeline_refuses_a_plain_encoder(encoder):
    with pytest.raises(TypeError, match="needs an hf-fewshot checkpoint"):
        pipeline("few-shot-classification", str(encoder))
