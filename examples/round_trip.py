#!/usr/bin/env python
"""The whole way: load, fit, push, pull, run a pipeline, fine-tune, and push again.

    hf auth login
    python examples/round_trip.py triage

It creates that private repository in your account. A second argument names the model to start from.
"""

import csv
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from datasets import Dataset
from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, pipeline

from hf_fewshot import FewShotClassifier

TEXT = "There is a charge on my statement that I do not recognise."


def main(name: str, start: str = "tart-minilm") -> None:
    with Path(__file__).with_name("examples.csv").open(encoding="utf-8") as file:
        data = Dataset.from_list(list(csv.DictReader(file)))

    classifier = FewShotClassifier.from_pretrained(start).fit(data.select(range(0, len(data), 2)))
    repo_id = classifier.push_to_hub(name, private=True).repo_url.repo_id
    print("Fitted on half the examples:", pipeline("text-classification", repo_id)(TEXT))

    # From here on it is an ordinary transformers model.
    model = AutoModelForSequenceClassification.from_pretrained(repo_id)
    tokenizer = AutoTokenizer.from_pretrained(repo_id)
    encoded = data.map(lambda row: tokenizer(row["text"]) | {"label": model.config.label2id[row["label"]]})
    with TemporaryDirectory() as folder:
        args = TrainingArguments(folder, learning_rate=1e-3, num_train_epochs=2, save_strategy="no")
        Trainer(model, args, train_dataset=encoded, processing_class=tokenizer).train()

    model.push_to_hub(repo_id, include_encoder=False, commit_message="Fine-tune on all the examples")
    print("Fine-tuned on all of them:", pipeline("text-classification", repo_id)(TEXT))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (2, 3) else sys.exit(__doc__)
