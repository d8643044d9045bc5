"""From evidence to a head, and the methods of TART and ProtoNet from a model's few learned weights."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, like, namespace
from .evidence import Evidence, Head, Task
from .multilabel import independent_parameters
from .protonet import fit_protonet, protonet_scores
from .statistics import ClassStatistics, HeadSettings, class_statistics, layer_emphasis
from .tart import fit_tart, fit_tart_references, tart_scores
from .unlabelled import names_among_texts, with_unlabelled

# Adam moves every weight at about the learning rate, but the few that weigh layers and evidence have far to go.
PACE = 10


class Method(NamedTuple):
    """What sets a method's head apart. The steps around these two functions are the same for all."""

    settings: HeadSettings
    fit_parameters: Callable[[ClassStatistics], Task]
    class_scores: Callable[[Array, Task], Array]

    def fit_head(self, evidence: Evidence) -> Head:
        width = self.settings.layer_width
        emphasis = layer_emphasis(evidence.embeddings, evidence.examples, width) if width else None
        evidence = names_among_texts(evidence.weighed(emphasis))
        statistics = class_statistics(evidence, self.settings)
        if evidence.multi_label:
            return Head(independent_parameters(statistics), True, emphasis, centers=statistics.prototypes)
        if evidence.unlabelled is not None:
            pile = like(evidence.unlabelled, evidence.embeddings)
            statistics = with_unlabelled(statistics, pile, self.class_scores(pile, self.fit_parameters(statistics)))
        return Head(self.fit_parameters(statistics), False, emphasis, centers=statistics.prototypes)

    def logits(self, embeddings: Array, head: Head) -> Array:
        """[texts, classes]"""
        parameters = {name: like(value, embeddings) for name, value in head.parameters.items()}
        if head.multi_label:
            return head.weigh(embeddings) @ parameters["weights"].T + parameters["biases"]
        return head.class_logits(self.class_scores(head.weigh(embeddings), parameters))


def closed_form(config: Any, weights: Mapping[str, Array], part_size: int) -> Method:
    """`weights` have their names in a checkpoint, and `part_size` is what each layer has of an embedding."""
    settings = head_settings(config, weights.get("log_scale"), weights.get("estimator.rule"), part_size)
    if config.model_type == "tart":
        return Method(settings, partial(tart_parameters, settings, config, weights), tart_scores)
    return Method(settings, partial(fit_protonet, settings=settings), protonet_scores)


def head_settings(config: Any, log_scale: Array | None, rule: Array | None, part_size: int) -> HeadSettings:
    return HeadSettings(
        config.name_weight,
        config.whitening,
        config.balance_classes,
        logit_scale=None if config.logit_scale is None else config.logit_scale * namespace(log_scale).exp(log_scale),
        layer_width=part_size if config.inner_layers and config.weigh_layers else None,
        rule=None if rule is None else PACE * rule,
    )


def tart_parameters(
    settings: HeadSettings, config: Any, weights: Mapping[str, Array], statistics: ClassStatistics
) -> Task:
    classes, ridge = len(statistics.sizes), _ridge(config.ridge, weights, statistics.sizes)
    if not config.num_references:
        return fit_tart(statistics, settings, ridge)
    if classes != config.num_references:
        raise ValueError(
            f"This model has {config.num_references} learned references, so it takes exactly that many "
            f"classes, not {classes}. With num_references=None it takes any number."
        )
    return fit_tart_references(statistics, settings, ridge, weights["references"])


def _ridge(start: float, weights: Mapping[str, Array], sizes: Array) -> Array:
    """λ for a task with these class sizes. Its log follows the logs of the classes and of the examples a class."""
    if not start:
        return like(np.zeros(()), sizes)
    xp = namespace(sizes)
    features = xp.log(xp.stack([like(np.array(len(sizes)), sizes), sizes.mean()]))
    change = like(weights["log_ridge.weight"], sizes) @ features + like(weights["log_ridge.bias"], sizes)
    return start * len(sizes) * xp.exp(change[0])
