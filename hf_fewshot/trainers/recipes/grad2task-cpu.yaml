# Grad2Task on a small sentence encoder, both stages. Minutes on a CPU.
model: sentence-transformers/all-MiniLM-L6-v2
max_length: 128
logit_scale: 4  # Tasks that the encoder cannot do yet start with a smaller loss, and disturb it less.

tasks: [mnli, mrpc, qnli, qqp, rte, snli, sst2]
# Half of the episodes, since it is the only task of single texts, which is what most users classify.
task_sizes: {sst2: 250000}
shots: [4, 8]
queries: 4

gradient_accumulation_steps: 2
disable_dropout: true

eval_on_start: true
eval_strategy: steps
eval_shots: 6
eval_episodes: 42
save_total_limit: 1
logging_steps: 25
load_best_model_at_end: true
metric_for_best_model: loss

stages:
  stage1:
    method: protonet
    learning_rate: 3e-4
    max_steps: 200
    eval_steps: 100
    save_steps: 100
  stage2:
    method: grad2task
    after: stage1
    feature_rounds: 2
    feature_texts: 32
    learning_rate: 2e-5  # A higher one does better on the training tasks, and worse on others.
    max_steps: 100
    eval_steps: 50
    save_steps: 50
