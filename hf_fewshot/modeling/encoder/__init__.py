"""From tokens to embeddings: the supported transformers, their adapters, and the BiLSTM."""

from .text_encoder import TextEncoder

__all__ = ["TextEncoder"]
