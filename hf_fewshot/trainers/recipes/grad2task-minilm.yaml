# The shipped grad2task-minilm: the paper's second stage on tart-minilm's encoder.
extends: tart-minilm
stages:
  final:
    method: grad2task
    train: true
    logit_scale: 13  # Its head is ProtoNet's.
    data_seed: 1
    task_embedding_size: 32
    feature_rounds: 1
    feature_texts: 32
    learning_rate: 3e-5
    max_steps: 100
