"""Unlabelled texts as evidence: each class moves towards the texts that the examples' own head gives to it."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, like, namespace, softmax
from .evidence import Evidence
from .statistics import NAME_REACH, ClassStatistics

# All were chosen on the dev suite.
_WORTH = 10  # the most examples that a class's unlabelled texts count for
_SHARPNESS = 2
_SHARE_ROUNDS, _LEAST_SHARE = 3, 0.1  # of EM; and of an equal share
_SMALL_PILE = 20  # So many texts say half of what a large pile does about the names.
_NAME_SHIFT = 0.5
_USUAL_RELEVANCE = 0.8


def with_unlabelled(statistics: ClassStatistics, embeddings: Array, logits: Array) -> ClassStatistics:
    """`logits` [texts, classes] are what a head from `statistics` gives for `embeddings`.

    The classes' shares are estimated first, or a rare class would take texts from a common one and drift to it.
    """
    logits = _SHARPNESS * logits
    probabilities = softmax(logits)
    for _ in range(_SHARE_ROUNDS):
        probabilities = softmax(logits + namespace(logits).log(probabilities.mean(0) + _LEAST_SHARE / logits.shape[1]))
    counts, weights = probabilities.sum(0), probabilities**2
    means = weights.T @ embeddings / weights.sum(0).clip(min=1e-30)[:, None]
    worth = counts * _WORTH / (counts + _WORTH)
    kept = statistics.sizes / (statistics.sizes + worth)
    noise = statistics.variance * kept**2 / statistics.sizes
    prototypes = means + kept[:, None] * (statistics.prototypes - means)
    return statistics._replace(prototypes=prototypes, excess_noise=noise - noise.mean())


def names_among_texts(evidence: Evidence) -> Evidence:
    """With no examples, the names move towards the pile, as they would to the examples.

    They go halfway, since the middle of the pile is that of the classes only if those are equally common.
    """
    if evidence.is_example.any() or evidence.unlabelled is None:
        return evidence
    names, pile = evidence.embeddings, like(evidence.unlabelled, evidence.embeddings)
    middle = names[evidence.is_name].mean(0)
    shift = _NAME_SHIFT * len(pile) / (len(pile) + _SMALL_PILE) * (pile.mean(0) - middle)
    return replace(evidence, embeddings=middle + shift + NAME_REACH * (names - middle))


def name_relevance(names: np.ndarray, pile: np.ndarray) -> float:
    """How far the pile spreads in the directions that tell the names apart, against those that tell its texts apart.

    The better the names describe what the texts differ in, the larger it is.
    """
    names, pile = names - names.mean(0), pile - pile.mean(0)
    among_texts = ((pile @ pile.T) ** 2).sum() - ((pile**2).sum(1) ** 2).sum()  # but not along a text's own direction
    if not (among_texts > 0 and names.any()):
        return 1.0
    relevance = ((pile @ names.T) ** 2).sum() / (names**2).sum() / (among_texts / (pile**2).sum())
    return float(relevance / _USUAL_RELEVANCE) ** (len(pile) / (len(pile) + _SMALL_PILE))
