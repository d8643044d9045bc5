# The rows of Grad2Task's tables on a CPU's budget: a small encoder, and 1,200 episodes for each row that trains.
extends: grad2task-rows-paper
model: sentence-transformers/all-MiniLM-L6-v2
# [CLS] is pooled as in the paper, but with no fresh layer on top, which so few episodes could not train.
pooling: cls
normalize: true
projection_size: null
logit_scale: 4
feature_rounds: 2
feature_texts: 32
normalize_features: true

tasks: [mnli, mrpc, qnli, qqp, rte, snli, sst2]
task_sizes: {sst2: 250000}  # Half of the episodes, as in grad2task-cpu.

max_steps: 600
gradient_accumulation_steps: 2
disable_dropout: true
attn_implementation: eager  # On a CPU, the fused kernel's backward pass is slow in bfloat16.
eval_on_start: true
eval_steps: 150
eval_episodes: 70
eval_queries: 12
save_steps: 150

stages:
  stage1: {learning_rate: 3e-4}
  longer: {learning_rate: 3e-4}

  # The rates on the support set were chosen on three dev tasks, but mt-bert takes bert's and ft-pt-bn-film the default.
  # A fresh softmax layer learns too slowly at unit length.
  bert: &linear {normalize: false, inner_epochs: 5, inner_batch_size: 16, inner_rate: 2e-4, head_rate: 1e-3}
  multi-task: {normalize: false, learning_rate: 5e-5}
  mt-bert: *linear
  ft-bert-bn: {<<: *linear, inner_rate: 5e-3, head_rate: null}
  leopard-meta: &leopard {normalize: false, logit_scale: null, inner_rate: 1e-2}
  leopard: {<<: *leopard, inner_epochs: 5, inner_batch_size: 16}
  ft-pt: {inner_epochs: 5, inner_batch_size: 16, inner_rate: 2e-4}
  ft-pt-bn: {inner_epochs: 5, inner_batch_size: 16, inner_rate: 1e-3}
  ft-pt-bn-film: {inner_epochs: 5, inner_batch_size: 16}

  # The paper's main claim. Each rate falls to zero along a cosine, and each validation curve ends flat.
  long-stage1:
    method: protonet
    data_seed: 1
    learning_rate: 1e-3
    lr_scheduler_type: cosine
    warmup_steps: 30
    max_steps: 2400
    eval_steps: 300
    save_steps: 300
    attn_implementation: sdpa
  long-stage2: &second
    method: grad2task
    after: long-stage1
    learning_rate: 1e-4  # The paper's 2e-5 is for many more steps.
    lr_scheduler_type: cosine
    max_steps: 400
    eval_steps: 100
    save_steps: 100
    attn_implementation: sdpa
  long-zero: {<<: *second, task_embedding: zero}
  long-other-task: &other {method: grad2task-ablation, after: long-stage2, train: false, ablation: other_task}
  # The same for our departure, with the settings of grad2task-e5.
  step: &step
    <<: *second
    step_sizes: [0, 0.1, 0, 0.004]
    conditioned_tokens: all
    feature_texts: 128
    learning_rate: 3e-3
    max_steps: 100
    eval_steps: 25
    save_steps: 25
  step-zero: {<<: *step, task_embedding: zero}
  step-other-task: {<<: *other, after: step, conditioned_tokens: all, feature_texts: 128}
