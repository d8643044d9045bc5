# TART's published BiLSTM model on a CPU's budget: fewer queries and episodes, and one model for 1 and 5 shots.
method: tart
model: wiki.en.vec
max_words: 200000
max_length: 500
normalize: false
num_references: 5
ridge: 0
drr_weight: 0.5
logit_scale: null
balance_classes: false

tasks: huffpost
hold_out: classes
ways: 5
shots: [1, 5]
queries: 5

learning_rate: 1e-3
lr_scheduler_type: constant
max_grad_norm: 0
max_steps: 600

# It overfits the training classes within a few hundred episodes, so it is looked at often.
eval_on_start: true
eval_strategy: steps
eval_steps: 30
eval_episodes: 40
early_stopping_patience: 4
save_steps: 30
save_total_limit: 1
logging_steps: 30
load_best_model_at_end: true
metric_for_best_model: accuracy
