"""From tokens to one embedding a text: a transformer with adapters, pooling and an optional linear layer."""

from collections.abc import Callable

import torch
from peft import inject_adapter_in_model
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, embedding, normalize
from transformers import PreTrainedModel

from ..config import PACE, FewShotConfig
from .activation import use_steady_gelu
from .adapter import BottleneckConfig, BottleneckLayer, Routes, routed
from .backbones import find_backbone, position_limit
from .layers import watch_layers, watched_states
from .packing import pack, packed_batches
from .tokens import Inputs, length_batches


class TextEncoder(nn.Module):
    """Adapts `backbone` in place. Its adapters and layer norms train, as does the linear layer; the rest is frozen.

    A transformer without adapters trains whole. So does the BiLSTM, but for its word vectors.
    """

    def __init__(self, config: FewShotConfig, backbone: PreTrainedModel) -> None:
        super().__init__()
        if config.pooling == "pooler" and getattr(backbone, "pooler", None) is None:
            raise ValueError("pooling='pooler' needs an encoder with a trained pooler. Use pooling='cls' or 'mean'.")
        self.pooling, self.normalize, self.prefix_ids = config.pooling, config.normalize, config.prefix_ids
        self.backbone, self.positions = backbone, position_limit(backbone.config)
        self.kind = find_backbone(backbone.config.model_type)
        if not self.kind.adapter_sites:
            backbone.get_input_embeddings().requires_grad_(False)
        elif config.bottleneck_size is not None:
            inject_adapter_in_model(BottleneckConfig(bottleneck_size=config.bottleneck_size), backbone)
        elif config.pooling != "pooler" and (pooler := getattr(backbone, "pooler", None)) is not None:
            pooler.requires_grad_(False)
        use_steady_gelu(backbone)
        for module in backbone.modules():
            if isinstance(module, nn.LayerNorm) and not config.freeze_layer_norms:
                module.requires_grad_(True)

        has_types = getattr(backbone.config, "type_vocab_size", 0) > 1
        self.input_names = ["input_ids", "attention_mask", *["token_type_ids"] * has_types]
        self.width: int = backbone.config.hidden_size
        parts = 1 + len(config.inner_layers or ())
        if config.inner_layers:
            watch_layers(backbone, config.inner_layers)
            self.layer_weights = nn.Parameter(torch.zeros(parts))
        self.embedding_size = config.projection_size or parts * self.width
        self.projection: nn.Module = nn.Identity()
        if config.projection_size:
            dropout = nn.Dropout(config.projection_dropout)
            self.projection = nn.Sequential(dropout, nn.Linear(self.width, config.projection_size))

    @property
    def adapters(self) -> list[BottleneckLayer]:
        """The adapter layers, bottom to top."""
        return [module for module in self.backbone.modules() if isinstance(module, BottleneckLayer)]

    def forward(self, inputs: Inputs, routes: Routes | None = None, packed: bool = False) -> Tensor:
        """Embed one batch: [texts, embedding size], in float32 or better."""
        inputs = self._backbone_inputs(inputs)
        mask = inputs["attention_mask"][..., None]
        if packed:
            inputs, places = pack(inputs, self.kind.reserved_positions, self.backbone.dtype)
        with routed(routes), watched_states() as inner:
            outputs = self.backbone(**inputs, return_dict=True)
        states = outputs.last_hidden_state
        if packed:
            states, *inner = (embedding(places, layer.flatten(0, 1)) for layer in (states, *inner))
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
        if inner:
            parts = torch.stack([*((layer.to(precise) * mask).sum(1) for layer in inner), pooled.to(precise)], dim=1)
            weights = normalize((PACE * self.layer_weights.to(precise)).exp(), dim=0)
            pooled = (normalize(parts, dim=2) * weights[:, None]).flatten(1)
        embeddings = self.projection(pooled.to(states.dtype)).to(precise)
        return normalize(embeddings) if self.normalize else embeddings

    def embed_all(
        self, inputs: Inputs, routes: Routes | None = None, advance: Callable[[int], None] | None = None
    ) -> Tensor:
        """Embed any number of texts, in batches of similar length."""
        precise, device = torch.promote_types(self.backbone.dtype, torch.float32), self.backbone.device
        embeddings = torch.empty(len(inputs["input_ids"]), self.embedding_size, dtype=precise, device=device)
        # A route and the pooler take the first token of a row for that of a text. On a GPU, padding costs little.
        packed = self.kind.packs and not routes and self.pooling != "pooler" and device.type == "cpu"
        packed = packed and torch.is_grad_enabled() and self.backbone.config._attn_implementation in ("sdpa", "eager")
        for rows, batch in packed_batches(inputs) if packed else length_batches(inputs, device):
            embeddings[rows.to(device)] = self(batch, routes, packed)
            if advance:
                advance(len(rows))
        return embeddings

    def drift(self, inputs: Inputs, embeddings: Tensor) -> Tensor:
        """The mean cosine distance of the last layer's part of `embeddings` from what it is without the adapters."""
        with torch.no_grad():
            plain = self.embed_all(inputs, dict.fromkeys(self.adapters, lambda values, *_: values.new_zeros(())))
        return 1 - cosine_similarity(embeddings[:, -self.width :], plain[:, -self.width :]).mean()

    def _backbone_inputs(self, inputs: Inputs) -> Inputs:
        moved = {key: inputs[key].to(self.backbone.device, torch.long) for key in self.input_names if key in inputs}
        if self.prefix_ids:
            for key, value in moved.items():
                first, rest = value[:, :1], value[:, 1:]
                prefix = value.new_tensor(self.prefix_ids) if key == "input_ids" else first
                moved[key] = torch.cat([first, prefix.expand(value.shape[0], len(self.prefix_ids)), rest], dim=1)
        if moved["input_ids"].shape[1] > self.positions:
            raise ValueError(f"The encoder reads at most {self.positions} tokens. Tokenise with truncation=True.")
        return moved
