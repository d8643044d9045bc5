"""A head for texts that have any number of labels. It tells each class from the rest, whatever the method."""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, normalize

from ..devices import to_like
from .evidence import Evidence, Task
from .membership import Membership
from .statistics import AGREEMENT_GAIN, ClassStatistics, Examples, solve_covariance

_NAME_WEIGHT = 6  # chosen on the training splits of three sets with several labels


def independent_parameters(statistics: ClassStatistics, evidence: Evidence) -> Task:
    """Ridge regression on each class's standardised targets, which shrinks towards the class's name, if it has one."""
    embeddings, members, emphasis = statistics.origin
    is_example = evidence.is_example.to(embeddings.device)
    rows = is_example.nonzero().flatten()
    pooled = Examples(embeddings, Membership(rows, 0 * rows, (len(embeddings), 1), members.weights), emphasis)
    examples, root = Examples(embeddings, members.where(is_example), emphasis), pooled.scatter_root()
    scale = (root.square().sum() / pooled.number).clamp(min=1e-3 * statistics.squared_length).sqrt()
    offsets = (examples.means - pooled.means) * examples.sizes[:, None] / scale
    shares = to_like(label_shares(evidence), embeddings)
    deviations = (shares * (1 - shares)).sqrt()[:, None]
    names = _name_directions(embeddings, members.where(~is_example), emphasis, offsets)
    weights = solve_covariance(root / scale, offsets / deviations + _NAME_WEIGHT * deviations * names) / scale
    return {"prototypes": statistics.prototypes, "weights": weights, "biases": -weights @ pooled.means[0]}


def label_shares(evidence: Evidence) -> Tensor:
    """[classes]: of the examples that have each. A class that none has is taken to be as common as the others."""
    sizes, total = evidence.sizes, evidence.members.text_weights()[evidence.is_example].sum()
    return (torch.where(sizes > 0, sizes, sizes.sum() / sizes.count_nonzero().clamp(min=1)) + 0.5) / (total + 1)


def _name_directions(embeddings: Tensor, names: Membership, emphasis: Tensor | int, offsets: Tensor) -> Tensor:
    """[classes, embedding size]: how each name differs from the others. Names that contradict the examples drop out."""
    own = embeddings[names.texts] * emphasis
    differences = normalize(own - own.mean(0), eps=1e-4)
    agreement = cosine_similarity(differences.flatten(), normalize(offsets[names.classes]).flatten(), dim=0)
    return torch.zeros_like(offsets).index_add(0, names.classes, differences * (AGREEMENT_GAIN * agreement).sigmoid())
