# The shipped tart-minilm: TART's head on the shared encoder, and both trained on together.
extends: protonet-minilm
stages:
  base: {}
  final:
    method: tart
    after: base
    data_seed: 1
    name_weight: 6  # Names are worth more on the dev tasks than the training tasks teach.
    misnamed_share: 0.25
    learning_rate: 3e-4
    max_steps: 200
    save_small: true
