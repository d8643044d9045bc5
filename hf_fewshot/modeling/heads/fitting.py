"""From evidence about the classes to a head."""

from typing import Any

import torch

from ..devices import to_like
from .evidence import Evidence, Head
from .multilabel import independent_parameters
from .statistics import layer_emphasis
from .unlabelled import with_unlabelled


def fit_head(model: Any, evidence: Evidence) -> Head:
    """The head of a `FewShotModel` for embedded examples."""
    embeddings, device = evidence.embeddings, evidence.embeddings.device
    named = evidence.is_name.to(device)
    members = evidence.members.to(device).where(evidence.is_example.to(device) | named)
    with torch.autocast(device.type, enabled=False):
        emphasis = None
        if model.config.inner_layers and model.config.weigh_layers:
            emphasis = layer_emphasis(embeddings, members.where(~named), model.encoder.part_size)
        statistics = model.estimator(embeddings, members, named, 1 if emphasis is None else emphasis)
        several = evidence.multi_label
        if evidence.unlabelled is not None and not several:
            pile = to_like(evidence.unlabelled, embeddings) * (1 if emphasis is None else emphasis)
            statistics = with_unlabelled(statistics, pile, model.class_scores(pile, model.fit_parameters(statistics)))
        parameters = independent_parameters(statistics, evidence) if several else model.fit_parameters(statistics)
    return Head(parameters, several, emphasis, centers=statistics.prototypes)
