# The shipped tart-e5, meta-trained through TART's head.
extends: protonet-e5
stages:
  base:
    method: tart
    logit_scale: 26  # TART's logits are about half as far apart as ProtoNet's.
  final:
    method: tart
    after: base
    train: false
    # The dev tasks want more than small episodes teach: of names, of the lower layers, and of whitening where a task
    # has many classes or examples. An offset is a tenth of the log of its factor.
    name_weight: 4.5
    offsets:
      encoder.layer_weights: [0.14, 0.14, 0, 0]
      estimator.rule: [[0, 0, 0], [0.05, 0.04, 0.02], [0, 0, 0], [0, 0, 0]]
    save_small: true
