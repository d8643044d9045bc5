"""No text is embedded twice, and that changes no score."""

import random

import pytest
from numpy.testing import assert_allclose

from hf_fewshot import FewShotClassifier
from hf_fewshot.classifier.inference import Embedder

from ..tiny import LABELS, QUERIES, TEXTS, WORDS

PILE = [" ".join(random.Random(seed).choices(WORDS, k=20)) for seed in range(2100)]


@pytest.fixture
def encoded(monkeypatch):
    """The number of texts in each call of an embedder's encoder."""
    counts, encode = [], Embedder.encode

    def counting(embedder, inputs):
        embeddings = encode(embedder, inputs)
        counts.append(len(embeddings))
        return embeddings

    monkeypatch.setattr(Embedder, "encode", counting)
    return counts


def test_repeats_are_embedded_once_also_in_later_chunks(encoder, encoded):
    classifier = FewShotClassifier(encoder).fit(TEXTS, LABELS)
    alone = {text: classifier.predict_proba([text])[0] for text in QUERIES}
    encoded.clear()
    texts = random.Random(0).choices(QUERIES, k=4200)
    assert_allclose(classifier.predict_proba(texts), [alone[text] for text in texts], atol=1e-5)
    assert encoded == [len(QUERIES)]
