# It trains on English alone, and the encoder carries that over to other languages.
extends: protonet-e5
model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
distillation: 1
max_steps: 600
