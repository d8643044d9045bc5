"""What `TextEncoder` computes on a BERT, without PyTorch: the layers on ONNX Runtime, and both ends in NumPy."""

from collections.abc import Mapping
from functools import cached_property
from itertools import groupby
from operator import getitem
from typing import Any

import numpy as np

from ..arrays import unit_rows
from ..heads.methods import PACE
from ..settings import ModelSettings
from ..tokens import Tokens
from ..weights import BACKBONE, Weights
from .layers import GraphLayers
from .session import Arrays, Run, Session

Shapes = dict[str, tuple[int, ...]]

_EMBEDDINGS = f"{BACKBONE}embeddings."
_POOLER, _PROJECTION = f"{BACKBONE}pooler.dense", "encoder.projection.1"


class Bert:
    """`backbone` is the transformer's config, and `weights` have their names in a checkpoint."""

    def __init__(self, config: ModelSettings, backbone: Mapping[str, Any], weights: Weights) -> None:
        self.config, self.backbone, self.weights = config, backbone, weights
        self._int8: dict[bytes, Session] = {}

    @cached_property
    def session(self) -> Session:
        layers = GraphLayers(self.config, self.backbone, self.weights)
        return layers.graph.session(layers.outputs)

    def int8_session(self, sample: Tokens) -> Session:
        """The `sample` shows which features are large."""
        key = sample["input_ids"].tobytes()
        if key not in self._int8:
            exact = GraphLayers(self.config, self.backbone, self.weights)
            seen = exact.graph.session(list(exact.sources.values())).run(self._feed(sample))
            layers = GraphLayers(self.config, self.backbone, self.weights, dict(zip(exact.sources, seen, strict=True)))
            self._int8[key] = layers.graph.session(layers.outputs, int8=True)
        return self._int8[key]

    def read(self, tokens: Tokens, run: Run, last_layer: bool = False) -> np.ndarray:
        """The embeddings of one batch, where `run` computes the layers."""
        config, feed = self.config, self._feed(tokens)
        *inner, last = (np.split(states, feed["lengths"].cumsum()[:-1]) for states in run(feed))

        def pool(texts: list[np.ndarray], how: Any = np.mean) -> np.ndarray:
            return np.stack([how(states[config.unpooled_tokens :], 0) for states in texts])

        match config.pooling:
            case "mean":
                pooled = pool(last)
            case "max":
                pooled = pool(last, np.max)
            case "cls":
                pooled = pool(last, getitem)
            case _:
                pooled = np.tanh(self._linear(_POOLER, np.stack([states[0] for states in last])))
        if inner and not last_layer:
            parts = [*map(pool, inner), pooled]
            (shares,) = unit_rows(np.exp(PACE * self.weights["encoder.layer_weights"])[None])
            pooled = np.hstack([share * unit_rows(part) for share, part in zip(shares, parts, strict=True)])
        if config.projection_size:
            pooled = self._linear(_PROJECTION, pooled)
        return unit_rows(pooled) if config.normalize else pooled

    def _with_prefix(self, tokens: Tokens) -> Tokens:
        """It follows the first token, and has its mask and its type."""
        prefix = self.config.prefix_ids or []
        columns = np.r_[np.zeros(len(prefix), int), np.arange(tokens["input_ids"].shape[1])]
        joined = {name: values[:, columns] for name, values in tokens.items()}
        joined["input_ids"][:, 1 : 1 + len(prefix)] = prefix
        return joined

    def _feed(self, tokens: Tokens) -> Arrays:
        """What `Layers` read, and the texts' `lengths`."""
        tokens = self._with_prefix(tokens)
        words, types, positions = (
            self.weights[f"{_EMBEDDINGS}{name}_embeddings.weight"] for name in ("word", "token_type", "position")
        )
        mask = tokens["attention_mask"].astype(bool)
        kinds = tokens["token_type_ids"][mask] if "token_type_ids" in tokens and len(types) > 1 else 0
        states, lengths = words[tokens["input_ids"][mask]] + types[kinds] + positions[mask.nonzero()[1]], mask.sum(1)
        shapes = np.array([(len(list(group)), length, words.shape[1]) for length, group in groupby(lengths)], np.int64)
        return {"states": states, "sizes": shapes[:, 0] * shapes[:, 1], "shapes": shapes, "lengths": lengths}

    def _linear(self, name: str, values: np.ndarray) -> np.ndarray:
        return values @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]


def embedding_size(config: ModelSettings, backbone: Mapping[str, Any]) -> int:
    return config.projection_size or backbone["hidden_size"] * (1 + len(config.inner_layers or ()))


def weight_shapes(config: ModelSettings, backbone: Mapping[str, Any], with_pooler: bool) -> Shapes:
    """Of all that such a model has, with the weights of its method's head."""
    width, wide, shapes = backbone["hidden_size"], backbone["intermediate_size"], Shapes()

    def add(name: str, *shape: int) -> None:
        shapes.update({f"{name}.weight": shape, f"{name}.bias": shape[:1]})

    sizes = {"word": "vocab_size", "position": "max_position_embeddings", "token_type": "type_vocab_size"}
    shapes |= {f"{_EMBEDDINGS}{name}_embeddings.weight": (backbone[size], width) for name, size in sizes.items()}
    add(f"{_EMBEDDINGS}LayerNorm", width)
    for number in range(backbone["num_hidden_layers"]):
        layer = f"{BACKBONE}encoder.layer.{number}."
        for part in ("query", "key", "value"):
            add(f"{layer}attention.self.{part}", width, width)
        add(f"{layer}intermediate.dense", wide, width)
        for name, inputs in ((f"{layer}attention.output.", width), (f"{layer}output.", wide)):
            add(f"{name}LayerNorm", width)
            add(f"{name}dense" if config.bottleneck_size is None else f"{name}dense.base_layer", width, inputs)
            if config.bottleneck_size is not None:
                add(f"{name}dense.bottleneck_down.default", config.bottleneck_size, width)
                add(f"{name}dense.bottleneck_up.default", width, config.bottleneck_size)
    if with_pooler or config.pooling == "pooler":
        add(_POOLER, width, width)
    if config.projection_size:
        add(_PROJECTION, config.projection_size, width)
    if config.inner_layers:
        shapes["encoder.layer_weights"] = (1 + len(config.inner_layers),)
    if config.logit_scale is not None:
        shapes["log_scale"] = ()
    if config.learn_head:
        shapes["estimator.rule"] = (4, 3)
    if config.model_type == "tart" and config.ridge:
        add("log_ridge", 1, 2)
    if config.model_type == "tart" and config.num_references:
        shapes["references"] = (config.num_references, embedding_size(config, backbone))
    return shapes
