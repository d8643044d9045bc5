# protonet-e5 on an encoder with half the layers.
extends: protonet-e5
model: sentence-transformers/all-MiniLM-L6-v2
inner_layers: [2, 3, 4, 5]
distillation: 1
frozen_layers: 1
max_steps: 1000
