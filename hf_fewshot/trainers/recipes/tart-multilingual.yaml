# The shipped tart-multilingual, meta-trained through TART's head.
extends: protonet-multilingual
stages:
  base:
    method: tart
    logit_scale: 26  # TART's logits are about half as far apart as ProtoNet's.
  final:
    method: tart
    after: base
    train: false
    # As in tart-e5. The lower layers get no more weight, since they differ most between languages.
    name_weight: 4.5
    offsets:
      estimator.rule: [[0, 0, 0], [0, 0.04, 0.02], [0, 0, 0], [0, 0, 0]]
    save_small: true
