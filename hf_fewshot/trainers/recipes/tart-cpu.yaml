# TART on a small sentence encoder, with the head that takes any number of classes. Minutes on a CPU.
method: tart
model: sentence-transformers/all-MiniLM-L6-v2

tasks: huffpost
hold_out: classes
# Many classes with few texts each give the most comparisons for the tokens.
ways: [5, 8]
shots: [1, 3]
queries: 2
episode_max_length: 64

learning_rate: 5e-4
max_steps: 100
disable_dropout: true

eval_on_start: true
eval_strategy: steps
eval_steps: 25
eval_ways: 5
eval_shots: 2
eval_queries: 4
eval_episodes: 20
save_steps: 25
save_total_limit: 1
logging_steps: 25
load_best_model_at_end: true
metric_for_best_model: loss
