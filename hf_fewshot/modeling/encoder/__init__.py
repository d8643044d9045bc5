"""From tokens to embeddings: the supported transformers, their adapters, and the BiLSTM."""
