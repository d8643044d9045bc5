#!/usr/bin/env python
"""The whole way: load, fit, fine-tune with LoRA, push, pull, run a pipeline, and embed.

    hf auth login
    python examples/round_trip.py triage

It creates that private repository in your account. A second argument names the model to start from.
"""

import csv
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from datasets import Dataset
from peft import LoraConfig, get_peft_model
from transformers import Trainer, TrainingArguments, pipeline

from hf_fewshot import FewShotClassifier

TEXT = "There is a charge on my statement that I do not recognise."


def main(name: str, start: str = "tart-e5") -> None:
    with Path(__file__).with_name("examples.csv").open(encoding="utf-8") as file:
        data = Dataset.from_list(list(csv.DictReader(file)))

    classifier = FewShotClassifier.from_pretrained(start).fit(data.select(range(0, len(data), 2)))
    model, tokenizer = classifier.model_, classifier.model_.tokenizer
    print("Fitted on half the examples:", pipeline("text-classification", model, tokenizer=tokenizer)(TEXT))

    # From here on it is an ordinary transformers model.
    encoded = data.map(lambda row: tokenizer(row["text"]) | {"label": model.config.label2id[row["label"]]})
    with_lora: Any = get_peft_model(model, LoraConfig(task_type="SEQ_CLS"))
    with TemporaryDirectory() as folder:
        args = TrainingArguments(folder, learning_rate=1e-3, num_train_epochs=2, save_strategy="no")
        Trainer(with_lora, args, train_dataset=encoded, processing_class=tokenizer).train()
    repo_id = with_lora.merge_and_unload().push_to_hub(name, include_encoder=False, private=True).repo_url.repo_id

    print("Fine-tuned on all of them:", pipeline("text-classification", repo_id)(TEXT))
    print("Embedded:", FewShotClassifier.from_pretrained(repo_id).embed([TEXT]).shape)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
