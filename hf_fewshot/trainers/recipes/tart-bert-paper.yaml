# TART with BERT (Lei et al., ACL 2023), for one corpus and one number of shots. Its code was not released, so the head
# and the training are those of the BiLSTM, and what trains is the adapters.
# Reuters has 20 texts a class, so it needs queries=15.
method: tart
model: google-bert/bert-base-uncased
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
