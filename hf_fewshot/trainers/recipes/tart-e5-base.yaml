# The shipped tart-e5-base: tart-e5's recipe on an encoder that is twice as wide, and 3.5 times the work.
extends: tart-e5
model: intfloat/e5-base-v2
revision: f52bf8ec8c7124536f0efb74aca902b2995e5bcd
learning_rate: 1e-3
max_steps: 400
save_steps: 50
stages:
  final:
    offsets:  # Its short run leaves the lower layers their weight.
      estimator.rule: [[0, 0, 0], [0, 0.04, 0], [0, 0, 0], [0, 0, 0]]
