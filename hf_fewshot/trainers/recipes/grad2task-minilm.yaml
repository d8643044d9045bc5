# The shipped grad2task-minilm: the paper's second stage on the shared encoder.
extends: protonet-minilm
stages:
  base: {}
  final:
    method: grad2task
    after: base
    data_seed: 1
    task_embedding_size: 32
    feature_rounds: 1
    feature_texts: 32
    learning_rate: 3e-5
    max_steps: 200
    save_small: true
