"""A head for texts that have any number of labels. It tells each class from the rest, whatever the method."""

from ..devices import to_like
from .evidence import Evidence, Task
from .statistics import ClassStatistics


def independent_parameters(statistics: ClassStatistics, evidence: Evidence) -> Task:
    """Fisher's discriminant for each class.

    Before calibration, a logit is 1 at the class's prototype and -1 at the mean of the texts that lack the class.
    """
    embeddings, _, emphasis = statistics.origin
    counted = to_like(evidence.is_example * evidence.members.text_weights(), embeddings)
    mean = counted @ embeddings / counted.sum() * emphasis
    shares = (to_like(evidence.sizes, mean) / counted.sum()).clamp(max=0.9)
    offsets = statistics.prototypes - mean
    directions = statistics.whiten(offsets)
    weights = directions * (2 * (1 - shares) / (directions * offsets).sum(1).clamp(min=1e-6))[:, None]
    return {"prototypes": statistics.prototypes, "weights": weights, "biases": 2 * shares - 1 - weights @ mean}
