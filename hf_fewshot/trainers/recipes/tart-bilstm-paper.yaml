# TART with fastText and a BiLSTM (Lei et al., ACL 2023), for one corpus and one number of shots.
# Reuters has 20 texts a class, so it needs queries=15.
method: tart
model: wiki.en.vec
max_words: 500000  # The paper keeps the corpus's frequent words; all 2.5 million would make checkpoints of 3 GB.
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
shots: 5
queries: 25

learning_rate: 1e-3
lr_scheduler_type: constant
max_grad_norm: 0
episodes_per_epoch: 100
num_train_epochs: 1000

eval_strategy: epoch
eval_episodes: 100
early_stopping_patience: 20
save_strategy: epoch
save_total_limit: 1
logging_strategy: epoch
load_best_model_at_end: true
metric_for_best_model: accuracy
