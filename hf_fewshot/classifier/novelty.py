"""How far a text lies from every class. Confidence only compares the classes with each other."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..modeling import FewShotModel
from ..modeling.base import Task

if TYPE_CHECKING:
    from .estimator import FewShotClassifier


def novelty(self: "FewShotClassifier", texts: Any) -> np.ndarray:
    """For each text, about the share of the known classes' texts that lie closer to a class. Near 1 it fits none."""
    check_novelty(self._fitted_model())
    return self._collect(texts, lambda batch: novelty_of(self.model_, batch.embeddings), np.empty(0))


def check_novelty(model: FewShotModel) -> None:
    if "usual_distance" not in (model.task or {}):
        raise ValueError("Novelty needs a classifier that was fitted on two examples or more of some classes.")


def novelty_of(model: FewShotModel, embeddings: Tensor) -> np.ndarray:
    task = model.task or {}
    mean, deviation = task["usual_distance"].tolist()
    return torch.special.ndtr((distances(embeddings, task).double() - mean) / max(deviation, 1e-3)).numpy()


@torch.no_grad()
def distances(embeddings: Tensor, task: Task) -> Tensor:
    """The cosine distance to the nearest class, as seen from the middle of the classes."""
    centers = task["centers"].float()
    middle, points = centers.mean(0), embeddings.to(centers) * task.get("emphasis", 1)
    return 1 - (normalize(points - middle) @ normalize(centers - middle).T).amax(1).cpu()
