"""The supported encoders, by their `model_type`."""

from collections.abc import Sequence
from typing import NamedTuple

from transformers import CONFIG_MAPPING, PreTrainedConfig


class Backbone(NamedTuple):
    name: str
    adapter_sites: tuple[str, ...]  # the ends of the names of a layer's attention and feed-forward outputs
    reserved_positions: int = 0  # position embeddings that no token can use
    packs: bool = False  # whether it takes `position_ids` and a mask for each pair of tokens
    extra_settings: tuple[str, ...] = ()  # those that its model reads, and its config class does not declare


_DEBERTA_SETTINGS = (
    *("attention_head_size", "conv_act", "conv_groups", "conv_kernel_size", "embedding_size"),
    *("norm_rel_ebd", "position_buckets", "share_att_key"),
)
BACKBONES = {
    "bert": Backbone("BERT (also MiniLM)", ("output.dense",), packs=True),
    "roberta": Backbone("RoBERTa", ("output.dense",), 2, packs=True),
    "xlm-roberta": Backbone("XLM-R", ("output.dense",), 2, packs=True),
    "camembert": Backbone("CamemBERT", ("output.dense",), 2, packs=True),
    "electra": Backbone("ELECTRA", ("output.dense",), packs=True),
    "albert": Backbone("ALBERT", ("attention.dense", "ffn_output")),
    "deberta-v2": Backbone("DeBERTa-v2 and v3", ("output.dense",), extra_settings=_DEBERTA_SETTINGS),
    "mpnet": Backbone("MPNet", ("attention.attn.o", "output.dense"), 2),
    "distilbert": Backbone("DistilBERT", ("attention.out_lin", "ffn.lin2")),
    "modernbert": Backbone("ModernBERT", ("attn.Wo", "mlp.Wo")),
    "fewshot-bilstm": Backbone("a BiLSTM over a .vec file", ()),
}
# What LoRA adapts unless it is told otherwise: the queries and values of each of these encoders.
LORA_TARGETS = ["query", "value", "query_proj", "value_proj", "q", "v", "q_lin", "v_lin", "Wqkv"]


def register_encoder(
    model_type: str, adapter_sites: Sequence[str], reserved_positions: int = 0, extra_settings: Sequence[str] = ()
) -> None:
    """Let the models use another of transformers' encoders. Call it in each process that loads such a model.

    Args:
        model_type: That of its config.
        adapter_sites: How the names of the linear layers end that get an adapter: usually the outputs of the attention
            and of the feed-forward block.
        reserved_positions: The position embeddings that no token can use, such as RoBERTa's 2.
        extra_settings: Keys of its `config.json` that the model reads although its config class does not declare them.
            Other undeclared keys are dropped.
    """
    if model_type not in CONFIG_MAPPING:
        raise ValueError(f"transformers has no model of type {model_type!r}. Register it with the Auto classes first.")
    if isinstance(adapter_sites, str) or not adapter_sites:
        raise ValueError(f"adapter_sites must be a list of names, such as ['output.dense'], not {adapter_sites!r}.")
    BACKBONES[model_type] = Backbone(model_type, tuple(adapter_sites), reserved_positions, False, tuple(extra_settings))


def find_backbone(model_type: str) -> Backbone:
    if model_type not in BACKBONES:
        names = ", ".join(backbone.name for backbone in BACKBONES.values())
        raise ValueError(
            f"Models of type '{model_type}' are not supported. Use one of these encoders: {names}. "
            "In Python, hf_fewshot.modeling.register_encoder adds another."
        )
    return BACKBONES[model_type]


def position_limit(config: PreTrainedConfig) -> int:
    """The most tokens that an encoder can read."""
    return config.max_position_embeddings - find_backbone(config.model_type).reserved_positions
