"""From tokens to one embedding a text: a transformer with adapters, pooling and an optional linear layer."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, embedding, normalize, pad
from transformers import PreTrainedModel

from ...core.heads.methods import PACE
from ...core.progress import Advance
from ...core.windows import embed_in_windows
from ..config import FewShotConfig
from .adapter import AdaptedLinear, Routes, add_adapters, routed
from .backbones import find_backbone, position_limit
from .layers import dense_layers, use_steady_gelu, watch_layers, watched_states
from .packing import pack, packed_batches
from .prefix import with_prefix
from .tokens import Inputs, length_batches, select

_DRIFT_TEXTS = 6  # of an episode show how far the adapters have turned. Each costs one more pass.


class Reading(NamedTuple):
    """All that comes of one batch."""

    embeddings: Tensor  # [texts, embedding size], in float32 or better
    outputs: Any  # the transformer's, whose tokens include the prefix


class TextEncoder(nn.Module):
    """Adapts `backbone` in place. Its adapters and layer norms train, as does the linear layer; the rest is frozen.

    A transformer without adapters trains whole. So does the BiLSTM, but for its word vectors.
    """

    def __init__(self, config: FewShotConfig, backbone: PreTrainedModel) -> None:
        super().__init__()
        if config.pooling == "pooler" and getattr(backbone, "pooler", None) is None:
            raise ValueError("pooling='pooler' needs an encoder with a trained pooler. Use pooling='cls' or 'mean'.")
        self.pooling, self.normalize = config.pooling, config.normalize
        self.picked_layers: list[int] | None = None
        self.prefix_ids, self.unpooled_tokens = config.prefix_ids, config.unpooled_tokens
        self.backbone, self.positions = backbone, position_limit(backbone.config)
        self.kind = find_backbone(backbone.config.model_type)
        if not self.kind.adapter_sites:
            backbone.get_input_embeddings().requires_grad_(False)
        elif config.bottleneck_size is not None:
            add_adapters(backbone, self.kind.adapter_sites, config.bottleneck_size)
        elif config.pooling != "pooler" and (pooler := getattr(backbone, "pooler", None)) is not None:
            pooler.requires_grad_(False)
        use_steady_gelu(backbone)
        for module in backbone.modules():
            if isinstance(module, nn.LayerNorm) and not config.freeze_layer_norms:
                module.requires_grad_(True)

        has_types = getattr(backbone.config, "type_vocab_size", 0) > 1
        self.input_names = ["input_ids", "attention_mask", *["token_type_ids"] * has_types]
        self.width: int = backbone.config.hidden_size
        size = self.width
        if config.dense_layers:
            self.dense, size = dense_layers(config.dense_layers, size)
        self.projection: nn.Module = nn.Identity()
        if config.projection_size:
            dropout = nn.Dropout(config.projection_dropout)
            self.projection = nn.Sequential(dropout, nn.Linear(size, config.projection_size))
        self.embedding_size = self.last_part_size = config.projection_size or size
        if config.inner_layers:
            self.picked_layers = watch_layers(backbone, config.inner_layers)
            self.layer_weights = nn.Parameter(torch.zeros(1 + len(config.inner_layers)))
            self.embedding_size = len(self.layer_weights) * max(size, self.width)

    @property
    def adapters(self) -> list[AdaptedLinear]:
        """The adapter layers, bottom to top."""
        return [module for module in self.backbone.modules() if isinstance(module, AdaptedLinear)]

    @property
    def part_size(self) -> int:
        """What each layer has of an embedding. Zeros fill up a part that is narrower than another."""
        return self.embedding_size // (len(self.layer_weights) if hasattr(self, "layer_weights") else 1)

    @property
    def token_weights(self) -> Tensor:
        """They tell the device and the dtype also in a replica of `DataParallel`, which lists no parameters."""
        embeddings: Any = self.backbone.get_input_embeddings()
        return embeddings.weight

    def forward(self, inputs: Inputs, routes: Routes | None = None, packed: bool = False) -> Tensor:
        """Embed one batch: [texts, embedding size], in float32 or better."""
        return self.read(inputs, routes, packed).embeddings

    def read(
        self,
        inputs: Inputs,
        routes: Routes | None = None,
        packed: bool = False,
        last_part: bool = False,
        **options: Any,
    ) -> Reading:
        """`inputs` may have `position_ids` and `inputs_embeds` too. `options` go to the transformer.

        `last_part` leaves out the inner layers, which gives a plain sentence encoder's own embeddings.
        """
        inputs = self._backbone_inputs(inputs)
        mask = inputs["attention_mask"][..., None]
        if packed:
            inputs, places = pack(inputs, self.kind.reserved_positions, self.token_weights.dtype)
        with routed(routes), watched_states() as inner:
            outputs = self.backbone(**inputs, **options, return_dict=True)
        layers = [*(map(inner.__getitem__, self.picked_layers) if self.picked_layers else inner), outputs[0]]
        if packed:
            layers = [embedding(places, layer.flatten(0, 1)) for layer in layers]
        if self.unpooled_tokens:
            mask, *layers = (values[:, self.unpooled_tokens :] for values in (mask, *layers))
        *inner, states = layers
        precise = torch.promote_types(states.dtype, torch.float32)
        match self.pooling:
            case "mean":
                pooled = (states.to(precise) * mask).sum(1) / mask.sum(1)
            case "max":
                pooled = states.masked_fill(mask == 0, -torch.inf).amax(1)
            case "cls":
                pooled = states[:, 0]
            case "pooler":
                pooled = outputs.pooler_output
        if hasattr(self, "dense"):
            pooled = self.dense(pooled.to(states.dtype))
        if inner and not last_part:
            parts = [*((layer.to(precise) * mask).sum(1) for layer in inner), pooled.to(precise)]
            if hasattr(self, "dense"):
                parts = [pad(part, (0, self.part_size - part.shape[1])) for part in parts]
            weights = normalize((PACE * self.layer_weights.to(precise)).exp(), dim=0)
            pooled = (normalize(torch.stack(parts, dim=1), dim=2) * weights[:, None]).flatten(1)
        embeddings = self.projection(pooled.to(states.dtype)).to(precise)
        return Reading(normalize(embeddings) if self.normalize else embeddings, outputs)

    def embed_all(
        self,
        inputs: Inputs,
        routes: Routes | None = None,
        advance: Advance | None = None,
        window: int | None = None,
        last_part: bool = False,
    ) -> Tensor:
        """Embed any number of texts, in batches of similar length. A text longer than `window` is read in parts."""
        precise, device = torch.promote_types(self.token_weights.dtype, torch.float32), self.token_weights.device
        size = self.last_part_size if last_part else self.embedding_size
        embeddings = torch.empty(len(inputs["input_ids"]), size, dtype=precise, device=device)
        # A route and the pooler take the first token of a row for that of a text. On a GPU, padding costs little.
        packed = self.kind.packs and not routes and self.pooling != "pooler" and device.type == "cpu" and not window
        packed = packed and torch.is_grad_enabled() and self.backbone.config._attn_implementation in ("sdpa", "eager")

        def embed(batch: Inputs) -> Tensor:
            return self.read(batch, routes, packed, last_part).embeddings if last_part else self(batch, routes, packed)

        for rows, batch in packed_batches(inputs) if packed else length_batches(inputs, device):
            embeddings[rows.to(device)] = embed_in_windows(batch, window, embed) if window else embed(batch)
            if advance:
                advance(len(rows))
        return embeddings

    def drift(self, inputs: Inputs, embeddings: Tensor, window: int | None = None) -> Tensor:
        """The mean cosine distance of the last layer's part of `embeddings` from what it is without the adapters."""
        switched_off: Routes = dict.fromkeys(self.adapters, lambda values, *_: values.new_zeros(()))
        rows = torch.arange(0, len(embeddings), math.ceil(len(embeddings) / _DRIFT_TEXTS))
        with torch.no_grad():
            plain = self.embed_all(select(inputs, rows), switched_off, window=window)
        return 1 - cosine_similarity(embeddings[rows, -self.part_size :], plain[:, -self.part_size :]).mean()

    def _backbone_inputs(self, inputs: Inputs) -> Inputs:
        weights, names = self.token_weights, (*self.input_names, "position_ids")
        moved = {key: inputs[key].to(weights.device).long() for key in names if key in inputs}
        if "inputs_embeds" in inputs:
            moved["inputs_embeds"] = inputs["inputs_embeds"].to(weights.device)
        joined = with_prefix(moved, self.prefix_ids, self.backbone.get_input_embeddings()) if self.prefix_ids else moved
        if joined["attention_mask"].shape[1] > self.positions:
            raise ValueError(f"The encoder reads at most {self.positions} tokens. Tokenise with truncation=True.")
        return joined
