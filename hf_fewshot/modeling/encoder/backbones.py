"""The supported encoders, by their `model_type`."""

from typing import NamedTuple

from transformers import PreTrainedConfig


class Backbone(NamedTuple):
    name: str
    adapter_sites: tuple[str, ...]  # the ends of the names of a layer's attention and feed-forward outputs
    reserved_positions: int = 0  # position embeddings that no token can use
    packs: bool = False  # whether it takes `position_ids` and a mask for each pair of tokens


BACKBONES = {
    "bert": Backbone("BERT (also MiniLM)", ("output.dense",), packs=True),
    "roberta": Backbone("RoBERTa", ("output.dense",), 2, packs=True),
    "xlm-roberta": Backbone("XLM-R", ("output.dense",), 2, packs=True),
    "mpnet": Backbone("MPNet", ("attention.attn.o", "output.dense"), 2),
    "distilbert": Backbone("DistilBERT", ("attention.out_lin", "ffn.lin2")),
    "modernbert": Backbone("ModernBERT", ("attn.Wo", "mlp.Wo")),
    "fewshot-bilstm": Backbone("a BiLSTM over a .vec file", ()),
}


def find_backbone(model_type: str) -> Backbone:
    if model_type not in BACKBONES:
        names = ", ".join(backbone.name for backbone in BACKBONES.values())
        raise ValueError(f"Models of type '{model_type}' are not supported. Use one of these encoders: {names}.")
    return BACKBONES[model_type]


def position_limit(config: PreTrainedConfig) -> int:
    """The most tokens that an encoder can read."""
    return config.max_position_embeddings - find_backbone(config.model_type).reserved_positions
