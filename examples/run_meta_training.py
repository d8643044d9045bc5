#!/usr/bin/env python
"""Meta-train a few-shot classifier on your own tasks. Copy this script and change it, as you would transformers' own.

    python examples/run_meta_training.py --method protonet --train_files tickets.csv reviews.csv \\
        --validation_files surveys.csv --max_steps 200 --learning_rate 3e-4 --do_train --do_eval --output_dir stage1

For Grad2Task's second stage, run it again with `--method grad2task --model_name_or_path stage1`.
"""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from datasets import Dataset, load_dataset
from transformers import HfArgumentParser

from hf_fewshot import BertForGrad2Task, BertForProtoNet, BertForTART, EpisodicTrainer, EpisodicTrainingArguments

METHODS: dict[str, Any] = {"protonet": BertForProtoNet, "grad2task": BertForGrad2Task, "tart": BertForTART}


@dataclass
class ModelArguments:
    """Which model to train."""

    method: str = field(default="protonet", metadata={"choices": list(METHODS)})
    model_name_or_path: str = field(
        default="sentence-transformers/all-MiniLM-L6-v2",
        metadata={"help": "A plain encoder or a checkpoint, as a Hub id or a folder; or a .vec file."},
    )
    max_seq_length: int | None = field(default=None, metadata={"help": "The tokens of each text that are read."})


@dataclass
class DataArguments:
    """Which tasks to train on. Each dataset and each file is one task."""

    dataset_names: list[str] = field(
        default_factory=list, metadata={"help": "Hub datasets with a train split, as owner/name or owner/name:subset."}
    )
    train_files: list[str] = field(default_factory=list, metadata={"help": "CSV, JSON Lines or Parquet files."})
    validation_files: list[str] = field(default_factory=list, metadata={"help": "Files with held-out tasks or rows."})
    text_column_name: str = "text"
    pair_column_name: str | None = field(default=None, metadata={"help": "For pairs, if it is not text_pair."})
    label_column_name: str = "label"

    def __post_init__(self) -> None:
        if not self.dataset_names and not self.train_files:
            raise ValueError("Give --dataset_names or --train_files.")


def load_file(file: str) -> Dataset:
    formats = {".csv": "csv", ".json": "json", ".jsonl": "json", ".parquet": "parquet"}
    if (kind := formats.get(Path(file.removesuffix(".gz")).suffix)) is None:
        raise ValueError(f"{file} must end in one of {', '.join(formats)}.")
    return load_dataset(kind, data_files=file, split="train")


def load_tasks(args: DataArguments) -> tuple[dict[str, Dataset], dict[str, Dataset]]:
    """The tasks to train and to validate on, with the column names that the trainer expects."""
    train = {file: load_file(file) for file in args.train_files}
    validation = {file: load_file(file) for file in args.validation_files}
    for name in args.dataset_names:
        splits = load_dataset(*name.split(":", 1))
        train[name] = splits["train"]
        if "validation" in splits:
            validation[name] = splits["validation"]

    for tasks in (train, validation):
        for name, dataset in tasks.items():
            roles = {args.text_column_name: "text", args.label_column_name: "label"}
            if args.pair_column_name or "text_pair" in dataset.column_names:
                roles[args.pair_column_name or "text_pair"] = "text_pair"
            tasks[name] = dataset.select_columns(list(roles)).rename_columns(roles)
    return train, validation


def main() -> None:
    groups: Any = (ModelArguments, DataArguments, EpisodicTrainingArguments)
    parser = HfArgumentParser(groups)
    if len(sys.argv) == 2 and sys.argv[1].endswith(".json"):
        model_args, data_args, training_args = parser.parse_json_file(sys.argv[1])
    else:
        model_args, data_args, training_args = parser.parse_args_into_dataclasses()

    with training_args.main_process_first(desc="loading the tasks"):
        train, validation = load_tasks(data_args)
    if training_args.do_eval and not validation:
        parser.error("Evaluation needs --validation_files, or datasets with a validation split.")
    model = METHODS[model_args.method].from_pretrained(model_args.model_name_or_path, seed=training_args.seed)
    if model_args.max_seq_length is not None:
        model.set_max_length(model_args.max_seq_length)
    trainer = EpisodicTrainer(model, training_args, train_dataset=train, eval_dataset=validation or None)

    if training_args.do_train:
        result = trainer.train(resume_from_checkpoint=training_args.resume_from_checkpoint)
        trainer.save_model()
        trainer.log_metrics("train", result.metrics)
        trainer.save_metrics("train", result.metrics)
        trainer.save_state()
    if training_args.do_eval:
        metrics = trainer.evaluate()
        trainer.log_metrics("eval", metrics)
        trainer.save_metrics("eval", metrics)

    dataset_tags = [name.partition(":")[0] for name in data_args.dataset_names]
    if training_args.push_to_hub:
        trainer.push_to_hub(dataset_tags=dataset_tags)
    else:
        trainer.create_model_card(dataset_tags=dataset_tags)


if __name__ == "__main__":
    main()
