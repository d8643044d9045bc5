# What all shipped models train on, here with ProtoNet's head. No task is in the dev or the unseen suite.
# benchmarks/render/training_sets.yaml has each task's terms, and the sets that are barred.
method: protonet
model: intfloat/e5-small-v2
bottleneck_size: 32
freeze_layer_norms: true
inner_layers: [6, 10, 11]
name_weight: 3
whitening: 25
learn_head: true
distillation: 2  # E5's embeddings lie close together, so the same drift is a smaller cosine distance than MiniLM's.
resplits: 5

tasks:
  [dbpedia, go_emotions, hwu64, liu54, medical_abstracts, sst2, sst5, subj, tweet_offensive, tweet_stance,
   mnli, qnli, rte, snli,
   abstract_roles, checkworthy, clickbait, code_comments, comment_spam, contract_clauses, covid_questions, crisis_info,
   formality, job_titles, judgment_roles, medical_answer_type, meeting_acts, moral_judgement, negotiation,
   news_genre, politeness, privacy_questions, requirements, sarcasm, sentence_level, sexism_type,
   shop_intents, sms_spam, stereotype_target, support_intents, toxicity, wellformed_questions]
merged_tasks:
  sst5:three: {positive: [positive, very positive], neutral: [neutral], negative: [negative, very negative]}
  # The groups of Demszky et al. (ACL 2020), by sentiment and by Ekman's six emotions.
  go_emotions:sentiment:
    positive: &joy
      [admiration, amusement, approval, caring, desire, excitement, gratitude, joy, love, optimism, pride, relief]
    negative:
      [anger, annoyance, disappointment, disapproval, disgust, embarrassment, fear, grief, nervousness, remorse, sadness]
    neutral: [neutral]
  go_emotions:ekman:
    anger: [anger, annoyance, disapproval]
    disgust: [disgust]
    fear: [fear, nervousness]
    joy: *joy
    sadness: [sadness, disappointment, embarrassment, grief, remorse]
    surprise: [surprise, realization, confusion, curiosity]
derived_tasks:
  masked_word: &corpora
    [dbpedia, go_emotions, hwu64, medical_abstracts, sst5, tweet_offensive, mnli, qnli, rte, snli]
  word: *corpora
  first_word: [go_emotions, hwu64, sst5, mnli, qnli, snli]
  corpus: *corpora
task_weights:
  "*:masked_word": 2
  "*:word": 2
  "*:first_word": 0.5
  corpus: 0.5
  sst*: 4.5
  go_emotions:*: 3
  go_emotions: 2.5
  tweet_*: 2
  "*nli": 0.3
  rte: 0.1
  "*": 22

ways: [2, 32]
shots: [1, 12]
queries: 10
log_uniform: true
max_support: 48
unequal_share: 0.3
named_share: 0.5
misnamed_share: 0.1
drop_small_classes: true
episode_max_length: 40

frozen_layers: 5  # On dev this was no worse than training all, in four fifths of the time.
learning_rate: 1.5e-3
warmup_steps: 0.05
max_steps: 1200
disable_dropout: true
attn_implementation: sdpa
save_steps: 100
save_total_limit: 1
logging_steps: 50
