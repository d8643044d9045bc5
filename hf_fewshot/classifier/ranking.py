"""Rank a pile by how like a few positive examples, or a description, each text is."""

from collections.abc import Callable, Sequence

import numpy as np

from ..core.arrays import unit_rows
from ..core.embedding import Embedder
from ..core.texts import Text, steady_sample

SAMPLE = 2000  # of the pile's texts show what is usual in it
# All were chosen on the dev suite.
_WHITENING, _COVARIANCE_PRIOR = 30, 20
_FEEDBACK_TEXTS, _FEEDBACK_SHARE, _FEEDBACK_WEIGHT = 10, 0.03, 0.7
_NEGATIVE_WEIGHT, _NEIGHBOUR_WEIGHT = 0.25, 0.15


def rank(embedder: Embedder, texts: Sequence[Text], positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """The score of each text. Only a sample of the embeddings is held at a time."""
    sample = steady_sample(texts, SAMPLE)
    pile = embedder.embed(sample)
    score = ranker(pile, positives, negatives)
    sampled = set(sample)
    rest = [text for text in texts if text not in sampled]
    embedder.advance(len(texts) - len(sample) - len(rest))
    scores = np.concatenate([score(pile), *map(score, embedder.chunks(rest))])
    by_text = dict(zip([*sample, *rest], scores, strict=True))
    return np.array([by_text[text] for text in texts], float)


def ranker(pile: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from embeddings to scores. All three are embeddings [texts, size].

    A score is a cosine, as seen from the middle of the pile. The directions in which the pile varies most count for
    less, and its best few texts join the positives (Rocchio, 1971). Negatives are often much like the positives, so
    only how they differ from those counts against a text.
    """
    sample = np.concatenate([pile[:: -(-len(pile) // SAMPLE) or 1], positives, negatives]).astype(float)
    middle = sample.mean(0)
    known, wanted, unwanted = (unit_rows(part - middle) for part in (sample, positives, negatives))
    root = known * (_WHITENING / (len(known) + _COVARIANCE_PRIOR)) ** 0.5
    inverse = np.linalg.inv(root @ root.T + np.eye(len(root)))

    def whitened(query: np.ndarray) -> np.ndarray:
        return query - root.T @ (inverse @ (root @ query))

    def direction(query: np.ndarray) -> np.ndarray:
        against = unwanted.sum(0) / (len(unwanted) + 2)
        against -= query * (against @ whitened(query)) / max(query @ whitened(query), 1e-12)
        return unit_rows(whitened(query - _NEGATIVE_WEIGHT * against)[None])[0]

    def scores(points: np.ndarray, along: np.ndarray) -> np.ndarray:
        if not len(unwanted):
            return points @ along
        nearer = (points @ unwanted.T).max(1) - (points @ wanted.T).max(1)
        return points @ along - _NEIGHBOUR_WEIGHT * nearer.clip(min=0)

    along, others = direction(wanted.mean(0)), known[: len(known) - len(wanted) - len(unwanted)]
    if count := min(_FEEDBACK_TEXTS, int(_FEEDBACK_SHARE * len(others))):
        for _ in range(2):
            best = others[scores(others, along).argsort()[-count:]]
            along = direction(wanted.mean(0) + _FEEDBACK_WEIGHT * best.mean(0))

    def score(embeddings: np.ndarray) -> np.ndarray:
        parts = np.split(embeddings, range(SAMPLE, len(embeddings), SAMPLE))
        return np.concatenate([scores(unit_rows(part - middle), along) for part in parts])

    return score
