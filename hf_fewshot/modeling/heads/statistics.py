"""What every head needs to know about a support set's embeddings."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, one_hot

from ..config import PACE, FewShotConfig
from ..devices import to_like
from .membership import Membership

_PART_SIZE = 4096
_LARGEST_SIZE = 128  # Beyond this many classes or examples a class, the learned rule is not extrapolated.
_COVARIANCE_PRIOR = 20  # With this many examples, their covariance has half of its full weight.
AGREEMENT_GAIN = 20  # Unrelated names have a cosine within about 1/20 of zero.
_LEAST_EMPHASIS = 0.1  # A few examples cannot show that a layer is of no use.
_LONE_NAME_REACH = 0.6  # Names differ more than class means do, so a class with no example would lie too far out.


class ClassStatistics(NamedTuple):
    """The classes' means, sizes and spread, from which a method fits its parameters."""

    prototypes: Tensor  # [classes, embedding size]: the class means
    sizes: Tensor  # [classes]: in examples, a name being worth some number of them
    # [classes]: a mean of n examples is off by noise of squared length σ²/n, which adds to its squared norm and to its
    # squared distance from every query. This is that term less its average, so it is zero for classes of equal size.
    excess_noise: Tensor
    # The unit for squared distances: the examples' variance, widened by the uncertainty of the prototypes.
    spread: Tensor
    squared_length: Tensor  # the mean of the embeddings'
    # [examples, embedding size]: R, such that the shrunk covariance within classes is I + RᵀR. `None` leaves it at I.
    residuals: Tensor | None
    # What all this was made from: the embeddings, their classes, and the factor that weighs their layers.
    origin: tuple[Tensor, Membership, Tensor | int]
    variance: Tensor  # σ², of the examples about their class means

    def examples(self) -> tuple[Tensor, Tensor]:
        """For heads that need more than means: embeddings and one-hot labels, a row for each text of each class."""
        embeddings, members, emphasis = self.origin
        return embeddings[members.texts] * emphasis, one_hot(members.classes, members.shape[1]).to(embeddings)

    def whiten(self, rows: Tensor) -> Tensor:
        """`rows` times the inverse of that covariance."""
        return rows if self.residuals is None else solve_covariance(self.residuals, rows)


def solve_covariance(root: Tensor, rows: Tensor) -> Tensor:
    """`rows` times the inverse of I + RᵀR, where R is `root`, by the smaller of two equivalent systems."""
    if len(root) < root.shape[1]:
        return rows - _solve_ridge(root @ root.T, root @ rows.T).T @ root
    return _solve_ridge(root.T @ root, rows.T).T


class Examples:
    """The rows of `embeddings` that are `members`, times `emphasis`, in their classes. They are read in parts."""

    def __init__(self, embeddings: Tensor, members: Membership, emphasis: Tensor | int = 1) -> None:
        self.embeddings, self.texts, self.owners, self.emphasis = embeddings, members.texts, members.classes, emphasis
        self.weights, self.sizes = (to_like(own, embeddings) for own in (members.pair_weights(), members.masses()))
        self.number = len(self.texts) if members.weights is None else float(self.sizes.sum())
        totals = embeddings.new_zeros(members.shape[1], embeddings.shape[1])
        for rows, own, weights in self._parts():
            totals = totals.index_add(0, own, rows * weights)
        self.means = totals / self.sizes.clamp(min=1e-12)[:, None]

    def residuals(self) -> Iterator[Tensor]:
        """The examples minus their class means, each times the root of its weight."""
        return ((rows - self.means[own]) * weights.sqrt() for rows, own, weights in self._parts())

    def scatter_root(self) -> Tensor:
        """The residuals R or, where they are many, a square matrix with the same RᵀR."""
        if len(self.texts) <= _PART_SIZE:
            return next(self.residuals())
        scatter: Any = sum((part.T @ part).cpu().double() for part in self.residuals())
        jitter = (1e-6 * scatter.trace() + 1e-30) * torch.eye(len(scatter), dtype=scatter.dtype)  # above its rounding
        return to_like(torch.linalg.cholesky(scatter + jitter).T, self.embeddings)

    def _parts(self) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        parts = (own.split(_PART_SIZE) for own in (self.texts, self.owners, self.weights))
        for texts, owners, weights in zip(*parts, strict=True):
            yield self.embeddings[texts] * self.emphasis, owners, weights[:, None]


class ClassEstimator(nn.Module):
    """Summarises the classes. With `learn_head`, how far it trusts each kind of evidence follows the task's size."""

    def __init__(self, config: FewShotConfig) -> None:
        super().__init__()
        self.name_weight, self.whitening = config.name_weight, config.whitening
        # From 1, log classes and log examples a class, to the logs of four factors.
        self.rule = nn.Parameter(torch.zeros(4, 3)) if config.learn_head else None

    def forward(
        self, embeddings: Tensor, targets: Tensor | Membership, named: Tensor | None = None, emphasis: Tensor | int = 1
    ) -> ClassStatistics:
        """Takes `embeddings` [texts, embedding size], `targets` [texts, classes], and which texts are class names."""
        members = Membership.of(targets)
        count, texts, classes = members.shape[1], members.texts, members.classes
        is_example = torch.ones_like(classes, dtype=torch.bool) if named is None else ~named[texts]
        examples = Examples(embeddings, members if named is None else members.where(~named), emphasis)
        number, sizes, means = examples.number, examples.sizes, examples.means
        total = number + len(texts) - len(examples.texts)  # with the names
        within = sum(part.square().sum() for part in examples.residuals())
        within_variance = within / (number - sizes.count_nonzero()).clamp(min=1)
        sharpness, whitening, name_weight, name_odds = self._factors(count, number / count, embeddings)

        # Examples and names together, as points with a count each: a class's examples stand at their mean.
        totals, points, counts = means * sizes[:, None], means, sizes
        if len(examples.texts) < len(texts):
            owners = classes[~is_example]
            names, agreement = _align_names(embeddings[texts[~is_example]] * emphasis, means[owners], sizes[owners] > 0)
            weight = self.name_weight * name_weight * (AGREEMENT_GAIN * agreement + name_odds.log()).sigmoid()
            weight = weight * (len(owners) / count)  # Names say nothing about the classes that have none.
            totals = totals.index_add(0, owners, weight * names)
            sizes = sizes.index_add(0, owners, weight.expand(len(owners)))
            points, counts = torch.cat([means, names]), torch.cat([counts, counts.new_ones(len(names))])

        uncertainty, center = 1 / sizes, (counts[:, None] * points).sum(0) / total
        scatter = within + (counts[:, None] * (points - center).square()).sum()
        squared_length = scatter / total + center.square().sum()
        # The floor keeps logits finite, also in half precision, when all the examples are the same.
        variance = (scatter / (total - 1)).clamp(min=1e-3 * squared_length)
        strength = self.whitening * whitening / variance / (number + _COVARIANCE_PRIOR)
        return ClassStatistics(
            totals / sizes[:, None],
            sizes,
            excess_noise=within_variance * (uncertainty - uncertainty.mean()),
            spread=variance * (1 + uncertainty.mean()) / sharpness,
            squared_length=squared_length,
            residuals=examples.scatter_root() * strength.sqrt() if self.whitening else None,
            origin=(embeddings, members, emphasis),
            variance=within_variance,
        )

    def _factors(self, classes: int, shots: float, like: Tensor) -> Tensor:
        if self.rule is None:
            return like.new_ones(4)
        sizes = like.new_tensor([classes, shots]).clamp(1, _LARGEST_SIZE)
        return (PACE * to_like(self.rule, like) @ torch.cat([like.new_ones(1), (sizes / 4).log()])).exp()


@torch.no_grad()
def layer_emphasis(embeddings: Tensor, targets: Tensor | Membership, width: int) -> Tensor:
    """A factor [embedding size] for each layer's part: the share of its class means' variance that is not noise.

    Topics show in the last layer, and wording and style further down. That share is 1 - 1/F in an analysis of variance.
    """
    examples = Examples(embeddings, Membership.of(targets))
    means, sizes = examples.means[examples.sizes > 0].unflatten(1, (-1, width)), examples.sizes[examples.sizes > 0]
    if not 1 < len(sizes) < examples.number:
        return embeddings.new_ones(embeddings.shape[1])
    within = sum(part.unflatten(1, (-1, width)).square().sum((0, 2)) for part in examples.residuals())
    noise = within / (examples.number - len(sizes)) * (1 / sizes).mean()
    shares = (1 - noise / means.var(0).sum(1).clamp(min=1e-12)).clamp(min=0) + _LEAST_EMPHASIS
    return (shares / shares.max()).repeat_interleave(width)


def _align_names(names: Tensor, means: Tensor, has_examples: Tensor) -> tuple[Tensor, Tensor]:
    """Move the names to where the examples are, and give the cosine between how they differ and how the means do.

    A few words lie apart from whole texts, all in much the same direction. Only their differences tell classes apart.
    """
    if not has_examples.any():
        return names, names.new_zeros(())
    own, means = names[has_examples], means[has_examples]
    differences = (own - own.mean(0)).flatten()
    differ = differences.norm() > 1e-4 * own.norm()  # Names of unknown tokens differ only by rounding.
    agreement = differ * cosine_similarity(differences, (means - means.mean(0)).flatten(), dim=0)
    reach = torch.where(has_examples, 1, _LONE_NAME_REACH)[:, None]
    return reach * (names - own.mean(0)) + means.mean(0), agreement.detach()


def _solve_ridge(gram: Tensor, right: Tensor) -> Tensor:
    return torch.linalg.solve(gram + torch.eye(len(gram), dtype=gram.dtype, device=gram.device), right)
