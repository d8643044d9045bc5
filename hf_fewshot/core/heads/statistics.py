"""What every head needs to know about the examples' embeddings."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, constant, cosine, like, namespace, sigmoid, solve_ridge
from .evidence import Evidence
from .membership import Membership

_LARGEST_SIZE = 128  # Beyond this many classes or examples a class, the learned rule is not extrapolated.
_COVARIANCE_PRIOR = 20  # With this many examples, their covariance has half of its full weight.
AGREEMENT_GAIN = 20  # Unrelated names have a cosine within about 1/20 of zero.
_LEAST_EMPHASIS = 0.1  # A few examples cannot show that a layer is of no use.
# These were chosen on the dev suite.
_FEW_EXAMPLES, _MANY_SHOTS = 8, 25  # Past these, whitening grows with the root of the examples, and of those a class.
NAME_REACH = 0.7  # Names differ more than class means do.
_NAME_GAIN, _MILD_WHITENING = 1.6, 25  # A name's weight starts at that factor, and fades as whitening passes this.


class HeadSettings(NamedTuple):
    """What a model brings to every task. `FewShotConfig` describes the settings."""

    name_weight: float
    whitening: float
    balance_classes: bool
    logit_scale: Array | None  # with its learned factor
    layer_width: int | None = None  # of each layer's part of an embedding, if a task weighs them
    rule: Array | None = None  # [4, 3]: from 1, log classes and log examples a class, to the logs of four factors


class ClassStatistics(NamedTuple):
    """The classes' means, sizes and spread, from which a method fits its parameters."""

    prototypes: Array  # [classes, embedding size]: the class means
    sizes: Array  # [classes]: in examples, a name being worth some number of them
    # [classes]: a mean of n examples is off by noise of squared length σ²/n, which adds to its squared norm and to its
    # squared distance from every query. This is that term less its average, so it is zero for classes of equal size.
    excess_noise: Array
    # The unit for squared distances: the examples' variance, widened by the uncertainty of the prototypes.
    spread: Array
    squared_length: Array  # the mean of the embeddings'
    # [examples, embedding size]: R, such that the shrunk covariance within classes is I + RᵀR. `None` leaves it at I.
    residuals: Array | None
    origin: Evidence  # what all this was made from
    variance: Array  # σ², of the examples about their class means

    def examples(self) -> tuple[Array, Array]:
        """For heads that need more than means: embeddings and one-hot labels, a row for each text of each class."""
        embeddings, members = self.origin.embeddings, self.origin.members
        members = members.where(self.origin.is_example | self.origin.is_name)
        return embeddings[members.texts], like(members.classes[:, None] == np.arange(members.shape[1]), embeddings)

    def whiten(self, rows: Array) -> Array:
        """`rows` times the inverse of that covariance."""
        return rows if self.residuals is None else solve_covariance(self.residuals, rows)

    def centered(self) -> tuple[Array, Array, Array]:
        """The prototypes less their mean, those whitened, and the share of their squared length that this keeps."""
        centered = self.prototypes - self.prototypes.mean(0)
        whitened, floor = self.whiten(centered), 1e-6 * self.spread  # for classes that do not differ
        return centered, whitened, ((centered * whitened).sum() + floor) / ((centered**2).sum() + floor)


def class_statistics(evidence: Evidence, settings: HeadSettings) -> ClassStatistics:
    embeddings, examples, names = evidence.embeddings, evidence.examples, evidence.names
    masses, means = examples.masses(), examples.means(embeddings)
    number, sizes = float(masses.sum()), like(masses, embeddings)
    within = _scatter_within(embeddings, examples).sum()
    within_variance = within / max(number - np.count_nonzero(masses), 1)
    sharpness, whitening, name_weight, name_odds = _factors(settings.rule, len(sizes), number, embeddings)
    growth = max(number / _FEW_EXAMPLES, 1) * max(number / len(sizes) / _MANY_SHOTS, 1)
    whitening = settings.whitening * whitening * growth**0.5

    # Examples and names together, as points with a count each: a class's examples stand at their mean.
    prototypes, points, counts = means, means, sizes
    if len(names.texts):
        aligned, agreement = _align_names(names.means(embeddings), means, names.sizes() > 0, masses > 0)
        trust = sigmoid(AGREEMENT_GAIN * agreement + namespace(name_odds).log(name_odds)) if number else 1
        # Names say nothing about the classes that have none, and whitening magnifies how they differ from texts.
        share, fading = len(names.texts) / len(sizes), _NAME_GAIN / (1 + whitening / _MILD_WHITENING) ** 0.25
        worth = settings.name_weight * name_weight * trust * share * fading * like(names.sizes(), sizes)
        prototypes = (sizes[:, None] * means + worth[:, None] * aligned) / (sizes + worth)[:, None]
        points, counts = namespace(means).concatenate([means, aligned]), like(np.r_[masses, names.sizes()], sizes)
        sizes = sizes + worth

    total, uncertainty = counts.sum(), 1 / sizes
    center = counts @ points / total
    scatter = within + counts @ ((points - center) ** 2).sum(1)
    squared_length = scatter / total + (center**2).sum()
    # The floor keeps logits finite, also in half precision, when all the examples are the same.
    variance = (scatter / (total - 1)).clip(min=1e-3 * squared_length)
    residuals = None
    if settings.whitening and not evidence.multi_label:
        strength = whitening / variance / (number + _COVARIANCE_PRIOR)
        weights = like(examples.pair_weights(), embeddings)
        residuals = (embeddings[examples.texts] - means[examples.classes]) * (strength**0.5 * weights**0.5)[:, None]
    return ClassStatistics(
        prototypes,
        sizes,
        excess_noise=within_variance * (uncertainty - uncertainty.mean()),
        spread=variance * (1 + uncertainty.mean()) / sharpness,
        squared_length=squared_length,
        residuals=residuals,
        origin=evidence,
        variance=within_variance,
    )


def inverse_temperature(statistics: ClassStatistics, settings: HeadSettings) -> Array:
    """In units of the spread, one setting suits every encoder."""
    if settings.logit_scale is None:
        return like(np.ones(()), statistics.spread)
    return like(settings.logit_scale, statistics.spread) / statistics.spread


def solve_covariance(root: Array, rows: Array) -> Array:
    """`rows` times the inverse of I + RᵀR, where R is `root`, by the smaller of two equivalent systems."""
    if len(root) < root.shape[1]:
        return rows - solve_ridge(root @ root.T, root @ rows.T).T @ root
    return solve_ridge(root.T @ root, rows.T).T


def layer_emphasis(embeddings: Array, examples: Membership, width: int) -> Array:
    """A factor [embedding size] for each layer's part: the share of its class means' variance that is not noise.

    Topics show in the last layer, and wording and style further down. That share is 1 - 1/F in an analysis of variance.
    Lower layers also vary far less, so each part is divided by the root of its standard deviation.
    """
    embeddings, present = constant(embeddings), np.flatnonzero(examples.masses())
    sizes = examples.masses()[present]
    if not 1 < len(sizes) < sizes.sum():
        return like(np.ones(embeddings.shape[1]), embeddings)
    means = examples.means(embeddings)[present]
    between = ((means - means.mean(0)) ** 2).sum(0).reshape(-1, width).sum(1).clip(min=1e-12) / (len(sizes) - 1)
    within = _scatter_within(embeddings, examples).reshape(-1, width).sum(1) / float(sizes.sum() - len(sizes))
    shares = (1 - within * float((1 / sizes).mean()) / between).clip(min=0) + _LEAST_EMPHASIS
    emphasis = shares / (within + between) ** 0.25
    return (emphasis / emphasis.max())[np.arange(embeddings.shape[1]) // width]


def _scatter_within(embeddings: Array, examples: Membership) -> Array:
    """[embedding size]: the squared differences of the examples from their classes' means, summed."""
    centered = embeddings - embeddings.mean(0)  # Or the difference below would lose digits.
    weights = np.bincount(examples.texts, examples.pair_weights(), len(embeddings))
    between = like(examples.masses(), centered) @ examples.means(centered) ** 2
    return (like(weights, centered) @ centered**2 - between).clip(min=0)


def _factors(rule: Array | None, classes: int, examples: float, other: Array) -> Array:
    """The learned factors on the temperature, the whitening, the names' weight and the odds of trusting them."""
    if rule is None:
        return like(np.ones(4), other)
    features = np.r_[1, np.log(np.clip([classes, examples / classes], 1, _LARGEST_SIZE) / 4)]
    return namespace(other).exp(like(rule, other) @ like(features, other))


def _align_names(names: Array, means: Array, has_name: np.ndarray, has_examples: np.ndarray) -> tuple[Array, Array]:
    """Move the names to where the examples are, and give the cosine between how they differ and how the means do.

    A few words lie apart from whole texts, all in much the same direction. Only their differences tell classes apart.
    """
    if not len(both := np.flatnonzero(has_name & has_examples)):
        return names, like(np.zeros(()), names)
    differences, middle = names - names[both].mean(0), means[both].mean(0)
    # Names of unknown tokens differ only by rounding.
    differ = (differences[both] ** 2).sum() > 1e-8 * (names[both] ** 2).sum()
    agreement = differ * cosine(differences[both], means[both] - middle)
    return middle + NAME_REACH * differences, constant(agreement)
