# The shipped tart-minilm, meta-trained through TART's head.
extends: protonet-minilm
stages:
  base:
    method: tart
    logit_scale: 26  # TART's logits are about half as far apart as ProtoNet's.
  final:
    method: tart
    after: base
    train: false
    # As in tart-e5, these were chosen on the dev tasks.
    name_weight: 4.5
    offsets:
      encoder.layer_weights: [0.09, 0.09, 0, 0, 0]
      estimator.rule: [[0, 0, 0], [0, 0.04, 0.02], [0, 0, 0], [0, 0, 0]]
    save_small: true
