"""Spare a peer the work on padding, which is about half of SetFit's. Its batches and gradients stay the same."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch.nn.functional import embedding
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from hf_fewshot.modeling.encoder.backbones import find_backbone
from hf_fewshot.modeling.encoder.packing import pack


@contextmanager
def unpadded(encoder: PreTrainedModel) -> Iterator[None]:
    """Within this block, `encoder` lays a batch's texts end to end."""
    forward, first_position = encoder.forward, find_backbone(encoder.config.model_type).reserved_positions

    def packed(input_ids: Any, attention_mask: Any, **_: Any) -> BaseModelOutput:
        inputs, places = pack({"input_ids": input_ids, "attention_mask": attention_mask}, first_position, encoder.dtype)
        return BaseModelOutput(embedding(places, forward(**inputs)[0].flatten(0, 1)))

    encoder.forward = packed
    try:
        yield
    finally:
        del encoder.forward
