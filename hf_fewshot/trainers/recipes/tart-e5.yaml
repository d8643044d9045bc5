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
    name_weight: 4.5  # Names are worth more on the dev tasks than the training tasks teach.
    save_small: true
