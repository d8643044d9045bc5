"""Run `hf-fewshot classify` on BANKING77 with 8 examples a class: accuracy, time and peak memory of each model."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
import typer
from transformers import AutoModel, AutoTokenizer

import hf_fewshot
from benchmarks.common import ENCODER, Row, draw, read_rows, record, scratch_folder
from benchmarks.product.commands import run, write
from hf_fewshot.benchmark.intervals import summary

SHOTS, SEEDS = 8, range(5)


def prepare(draws: list[list[Row]], test: list[Row]) -> list[float]:
    """Save each untrained model, and return the accuracy of class means of the frozen encoder on each draw."""
    for name in ("ProtoNet", "Grad2Task", "TART"):
        getattr(hf_fewshot, f"BertFor{name}").from_pretrained(ENCODER).save_pretrained(name)
    encoder, tokenizer = AutoModel.from_pretrained(ENCODER), AutoTokenizer.from_pretrained(ENCODER)

    @torch.no_grad()
    def embed(rows: list[Row]) -> torch.Tensor:
        means = [encoder(**tokenizer(row["text"], return_tensors="pt")).last_hidden_state.mean(1) for row in rows]
        return torch.nn.functional.normalize(torch.cat(means))

    queries, accuracies = embed(test), []
    for examples in draws:
        means = embed(examples).view(-1, SHOTS, queries.shape[1]).mean(1)
        nearest = torch.cdist(queries, means).argmin(1).tolist()
        accuracies.append(accuracy([examples[SHOTS * index]["label"] for index in nearest], test))
    return accuracies


def accuracy(predictions: list[str], test: list[Row]) -> float:
    return 100 * float(np.mean([label == row["label"] for label, row in zip(predictions, test, strict=True)]))


def classify(model: str, test: list[Row]) -> dict[str, float]:
    files = "texts.csv", "--examples", "examples.csv", "-o", "out.csv"
    figures, status, notes = run("classify", *files, "--device", "cpu", "--no-label-names", "--model", model)
    if status:
        raise SystemExit(notes)
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        predictions = [row["prediction"] for row in csv.DictReader(file)]
    return {"accuracy": accuracy(predictions, test)} | {name: value["mean"] for name, value in figures.items()}


def main(data: Path) -> None:
    """DATA is a folder with BANKING77's train.jsonl.gz and test.jsonl.gz."""
    train, test = read_rows(data / "train.jsonl.gz"), read_rows(data / "test.jsonl.gz")
    draws = [draw(train, lambda _: SHOTS, seed) for seed in SEEDS]
    runs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with scratch_folder():
        runs["frozen class means"]["accuracy"] = frozen = prepare(draws, test)
        write("texts.csv", [["text"], *([row["text"]] for row in test)])
        for examples, baseline in zip(draws, frozen, strict=True):
            write("examples.csv", [["text", "label"], *([row["text"], row["label"]] for row in examples)])
            for model in ("ProtoNet", "Grad2Task", "TART"):
                figures = classify(model, test)
                for measure, value in (figures | {"above_frozen": figures["accuracy"] - baseline}).items():
                    runs[model][measure].append(value)
    results = {
        model: {key: summary([values]) | {"runs": np.round(values, 2).tolist()} for key, values in measures.items()}
        for model, measures in runs.items()
    }
    setting = {"encoder": ENCODER, "training_steps": 0, "shots": SHOTS, "seeds": list(SEEDS), "test_texts": len(test)}
    record("banking77", setting | {"results": results})


if __name__ == "__main__":
    typer.run(main)
