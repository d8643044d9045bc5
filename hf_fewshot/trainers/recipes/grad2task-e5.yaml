# The shipped grad2task-e5: tart-e5's encoder, which one step down each task's gradient shifts.
extends: tart-e5
stages:
  final:
    method: grad2task
    train: true
    logit_scale: 10.5  # Its head is ProtoNet's, and the step moves the classes further apart.
    data_seed: 1
    step_sizes: [0, 0.1, 0, 0.004]  # Steps for the scales too gained nothing on dev.
    feature_texts: 128
    distillation: 0  # It would punish every shift.
    # Few and small episodes, since the rates are few. A class needs some examples for a gradient.
    ways: [2, 8]
    shots: [4, 12]
    max_support: 40
    queries: 6
    learning_rate: 3e-3
    max_steps: 80
