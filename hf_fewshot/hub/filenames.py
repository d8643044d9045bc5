"""The names of a model's files."""

VOCABULARY_FILES = ("tokenizer.json", "vocab.txt", "vocab.json", "sentencepiece.bpe.model")
TOKENIZER_FILES = (
    *VOCABULARY_FILES,
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "merges.txt",
)
EXAMPLES_FILE = "fewshot_examples.jsonl"
TRAINING_FILE = "training.json"  # how a recipe trained the model

WEIGHTS_FILE, WEIGHT_SHARDS = "model.safetensors", "model-*-of-*.safetensors"
SAFETENSORS = (WEIGHTS_FILE, "model.safetensors.index.json", WEIGHT_SHARDS)
PYTORCH_WEIGHTS = ("pytorch_model.bin", "pytorch_model.bin.index.json", "pytorch_model-*-of-*.bin")
# What an earlier save may have written, and a later one must not leave behind.
REPLACEABLE_FILES = (*SAFETENSORS, EXAMPLES_FILE, TRAINING_FILE)

# All that loading may read, beside the weights.
SMALL_FILES = (
    *TOKENIZER_FILES,
    EXAMPLES_FILE,
    TRAINING_FILE,
    "config.json",
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "?_Pooling/config.json",
)
