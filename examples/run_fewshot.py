#!/usr/bin/env python
"""Fit a classifier to a few examples of each class. Copy this script and change it, as you would transformers' own.

    python examples/run_fewshot.py --train_file train.csv --validation_file test.csv --shots 8 --do_eval \\
        --output_dir triage

With `--do_train` the fitted classifier goes on to be fine-tuned on all the training rows, by the stock `Trainer`.
"""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from datasets import ClassLabel, Dataset, load_dataset
from sklearn.metrics import accuracy_score, f1_score
from transformers import HfArgumentParser, Trainer, TrainingArguments

from hf_fewshot import FewShotClassifier


@dataclass
class ModelArguments:
    """Which model to fit."""

    model_name_or_path: str = field(
        default="tart-minilm", metadata={"help": "A shipped name, or a Hub id or folder with an encoder or checkpoint."}
    )
    max_seq_length: int | None = field(default=None, metadata={"help": "The tokens of each text that are read."})


@dataclass
class DataArguments:
    """Which texts to learn from, to score on and to label."""

    dataset_name: str | None = field(default=None, metadata={"help": "A Hub dataset, in place of the files."})
    dataset_config_name: str | None = None
    train_file: str | None = field(default=None, metadata={"help": "A CSV, JSON Lines or Parquet file."})
    validation_file: str | None = None
    test_file: str | None = field(default=None, metadata={"help": "For --do_predict. It needs no labels."})
    text_column_name: str = "text"
    pair_column_name: str | None = field(default=None, metadata={"help": "For pairs, if it is not text_pair."})
    label_column_name: str = "label"
    shots: int | None = field(default=None, metadata={"help": "The examples drawn of each class. By default, all."})

    def __post_init__(self) -> None:
        if self.shots is not None and self.shots < 1:
            raise ValueError(f"--shots must be at least 1, not {self.shots}.")


def load_split(args: DataArguments, split: str) -> Dataset:
    """The split, with the column names that the classifier expects."""
    if args.dataset_name:
        data = load_dataset(args.dataset_name, args.dataset_config_name, split=split)
    elif file := getattr(args, f"{split}_file"):
        ending = Path(file.removesuffix(".gz")).suffix[1:]
        data = load_dataset("json" if ending == "jsonl" else ending, data_files=file, split="train")
    else:
        raise ValueError(f"Give --dataset_name or --{split}_file.")
    roles = {args.text_column_name: "text"} | ({} if split == "test" else {args.label_column_name: "label"})
    if args.pair_column_name or "text_pair" in data.column_names:
        roles[args.pair_column_name or "text_pair"] = "text_pair"
    return data.select_columns(list(roles)).rename_columns(roles)


def labels_of(data: Dataset) -> list[Any]:
    feature, labels = data.features["label"], list(data["label"])
    return feature.int2str(labels) if isinstance(feature, ClassLabel) else labels


def draw(data: Dataset, shots: int | None, seed: int) -> Dataset:
    data, rows = data.shuffle(seed), defaultdict(list)
    for row, label in enumerate(data["label"]):
        rows[label].append(row)
    return data.select([row for own in rows.values() for row in own[:shots]])


def fine_tune(model: Any, train: Dataset, validation: Dataset | None, args: TrainingArguments) -> None:
    """A classifier's `model_` is an ordinary sequence classifier, and training it changes the classifier."""

    def encode(data: Dataset) -> Dataset:
        sides = [list(data[column]) for column in ("text", "text_pair") if column in data.column_names]
        labels = [model.config.label2id[str(label)] for label in labels_of(data)]
        return Dataset.from_dict({**model.tokenizer(*sides, truncation=True), "labels": labels})

    trainer = Trainer(
        model,
        args,
        train_dataset=encode(train),
        eval_dataset=None if validation is None or args.eval_strategy == "no" else encode(validation),
        processing_class=model.tokenizer,
        compute_metrics=lambda result: {"accuracy": accuracy_score(result[1], result[0].argmax(1))},
    )
    trainer.log_metrics("train", trainer.train(args.resume_from_checkpoint).metrics)


def main() -> None:
    groups: Any = (ModelArguments, DataArguments, TrainingArguments)
    parser = HfArgumentParser(groups)
    if len(sys.argv) == 2 and sys.argv[1].endswith(".json"):
        model_args, data_args, args = parser.parse_json_file(sys.argv[1])
    else:
        model_args, data_args, args = parser.parse_args_into_dataclasses()
    # The classifier pushes itself: the stock Trainer would upload all of its folder, with a pickle.
    push, args.push_to_hub = args.push_to_hub, False

    train = load_split(data_args, "train")
    validation = load_split(data_args, "validation") if args.do_eval else None
    test = load_split(data_args, "test") if args.do_predict else None

    classifier = FewShotClassifier(
        model_args.model_name_or_path, max_length=model_args.max_seq_length, device=args.device
    ).fit(draw(train, data_args.shots, args.seed))
    if args.do_train:
        fine_tune(classifier.model_, train, validation, args)
    if not args.should_save:
        return

    output = Path(args.output_dir)
    classifier.save_pretrained(output, eval_dataset=validation)
    if validation is not None:
        labels, predictions = labels_of(validation), classifier.predict(validation).tolist()
        metrics = {
            "eval_accuracy": accuracy_score(labels, predictions),
            "eval_f1": f1_score(labels, predictions, average="macro"),
        }
        print(metrics)
        (output / "eval_results.json").write_text(json.dumps(metrics, indent=4))
    if test is not None:
        test.add_column("prediction", classifier.predict(test).tolist()).to_json(output / "predictions.jsonl")
    if push:
        classifier.push_to_hub(
            args.hub_model_id or output.resolve().name,
            eval_dataset=validation,
            private=args.hub_private_repo,
            token=args.hub_token,
            revision=args.hub_revision,
        )


if __name__ == "__main__":
    main()
