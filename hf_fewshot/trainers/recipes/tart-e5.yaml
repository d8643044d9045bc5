# The shipped tart-e5: TART's head on protonet-e5's encoder. The head keeps its starting values.
extends: protonet-e5
stages:
  base: {}
  final:
    method: tart
    after: base
    train: false
    name_weight: 4.5  # Names are worth more on the dev tasks than the training tasks teach.
    logit_scale: 26  # TART's logits are about half as far apart as ProtoNet's.
    save_small: true
