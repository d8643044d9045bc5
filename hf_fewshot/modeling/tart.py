"""TART: the task-adaptive reference transformation (Lei, Zhang, He, Chen and Lu, ACL 2023)."""

from collections.abc import Mapping

import numpy as np
import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn
from torch.nn.functional import normalize

from ..runtime.head import LinearScores
from .base import FewShotModel, Task
from .config import FewShotConfig
from .devices import to_like
from .heads.statistics import ClassStatistics

# Added to λ, so that the solve also has an answer when two classes have the same examples.
_JITTER = 1e-9


@strict
class TARTConfig(FewShotConfig):
    """Settings of `BertForTART`, beside those of `FewShotConfig`.

    Args:
        num_references: The paper's head learns this many references, and takes exactly as many classes. With `None`
            each class has one axis as its reference, for any number of classes.
        ridge: λ starts at this times the number of classes, and is learned. With 0, as in the paper, it stays 0.
        drr_weight: The weight of the discriminative reference regulariser in the loss. The paper has 0.5.
    """

    model_type = "tart"

    num_references: int | None = None
    ridge: float | int = 10.0
    drr_weight: float | int = 0.0

    def validate_head(self) -> None:
        if self.ridge < 0:
            raise ValueError(f"ridge must not be negative, and it is {self.ridge}.")
        if self.num_references is not None and self.num_references < 2:
            raise ValueError(f"num_references must be at least 2 or None, not {self.num_references}.")


class BertForTART(FewShotModel):
    """Maps the prototypes P to the references R by W = P⁺R, and classifies in that space.

    The task holds W as its factors `inverse` [embedding size, classes] and, where they are learned, `references`
    [classes, embedding size]; the transformed `prototypes` PW; and the `scale` of the logits.
    """

    config_class = TARTConfig
    config: TARTConfig
    embeds_without_task = True

    def build(self) -> None:
        if self.config.num_references:
            self.references = nn.Parameter(
                normalize(torch.randn(self.config.num_references, self.encoder.embedding_size))
            )
        if self.config.ridge:
            # The change of log λ, from the task's log number of classes and log examples a class.
            self.log_ridge = nn.Linear(2, 1)
            nn.init.zeros_(self.log_ridge.weight)
            nn.init.zeros_(self.log_ridge.bias)

    def fit_parameters(self, statistics: ClassStatistics) -> Task:
        prototypes = self._unit_prototypes(statistics)
        inverse = _ridge_inverse(prototypes, statistics.whiten(prototypes), self._ridge(statistics.sizes))
        # The head sees directions only, so the spread is taken relative to the embeddings' squared length.
        directions = statistics._replace(spread=statistics.spread / statistics.squared_length)
        task = {"inverse": inverse, "scale": self.inverse_temperature(directions)}
        if self.config.num_references:
            if len(prototypes) != self.config.num_references:
                raise ValueError(
                    f"This model has {self.config.num_references} learned references, so it takes exactly that many "
                    f"classes, not {len(prototypes)}. With num_references=None it takes any number."
                )
            task["references"] = normalize(to_like(self.references, prototypes))
        return task | {"prototypes": self.transform(prototypes, task)}

    def class_scores(self, embeddings: Tensor, task: Task) -> Tensor:
        queries = self.transform(normalize(embeddings), task)
        if self.config.num_references:
            return -task["scale"] * _cosine_distances(queries, task["prototypes"])
        # Coordinates on the reference axes. Unlike the cosine, they tend to the nearest prototype as λ grows.
        return task["scale"] * queries

    def linear_scores(self, task: Mapping[str, np.ndarray]) -> LinearScores | None:
        if self.config.num_references:
            return None
        return LinearScores(task["scale"] * task["inverse"], np.zeros(len(task["prototypes"])), unit_length=True)

    def compute_loss(self, logits: Tensor, labels: Tensor, task: Task) -> Tensor:
        # DRR: minus the summed distances between the transformed prototypes. Each one's distance to itself is zero.
        regularizer = -_cosine_distances(task["prototypes"], task["prototypes"]).sum()
        return super().compute_loss(logits, labels, task) + self.config.drr_weight * regularizer

    def transform(self, embeddings: Tensor, task: Task) -> Tensor:
        """The embeddings times W."""
        coordinates = embeddings @ task["inverse"]
        return coordinates @ task["references"] if self.config.num_references else coordinates

    def _unit_prototypes(self, statistics: ClassStatistics) -> Tensor:
        """P. With `balance_classes`, a small class is not shrunk for the noise that lengthens its mean."""
        squared_norms = statistics.prototypes.square().sum(1)
        if self.config.balance_classes:
            squared_norms = (squared_norms - statistics.excess_noise).clamp(min=0.05 * squared_norms)
        return statistics.prototypes * squared_norms.clamp(min=1e-12).rsqrt()[:, None]

    def _ridge(self, sizes: Tensor) -> Tensor:
        """λ for a task with these class sizes."""
        if not self.config.ridge:
            return sizes.new_zeros(())
        features = torch.stack([sizes.new_tensor(len(sizes)), sizes.mean()]).log()
        change = to_like(self.log_ridge(to_like(features, self.log_ridge.weight)), sizes).squeeze()
        return self.config.ridge * len(sizes) * change.exp()


def _ridge_inverse(prototypes: Tensor, whitened: Tensor, ridge: Tensor) -> Tensor:
    """(1 + λ) Pᵀ(PPᵀ + λI)⁻¹, which is P⁺ at λ = 0 and tends to Pᵀ as λ grows.

    With a covariance Σ, `whitened` is PΣ⁻¹ and takes the place of P in Pᵀ. That is ridge regression on all examples.
    """
    # On the CPU, since not every GPU has float64.
    rows, columns, ridge = (part.cpu().double() for part in (prototypes, whitened, ridge))
    gram = rows @ columns.T + (ridge + _JITTER) * torch.eye(len(rows), dtype=rows.dtype)
    return to_like((1 + ridge) * torch.linalg.solve(gram, columns).T, prototypes)


def _cosine_distances(left: Tensor, right: Tensor) -> Tensor:
    return 1 - normalize(left) @ normalize(right).T
