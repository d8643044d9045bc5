"""Run `hf-fewshot classify` on BANKING77 with 8 examples a class: accuracy, time and peak memory of each model."""

import csv
import multiprocessing
import os
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from common import Row, draw, read_rows, record

from hf_fewshot.evaluation.intervals import summary

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SHOTS, SEEDS = 8, range(5)


def prepare(folder: Path, draws: list[list[Row]], test: list[Row]) -> list[float]:
    """Save each untrained model, and return the accuracy of class means of the frozen encoder on each draw."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    import hf_fewshot

    for name in ("Grad2Task", "TART"):
        getattr(hf_fewshot, f"BertFor{name}").from_pretrained(ENCODER).save_pretrained(folder / name)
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


def write_csv(path: Path, rows: list[Row], columns: list[str]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *([row[column] for column in columns] for row in rows)])


def classify(folder: Path, flags: list[str], test: list[Row]) -> dict[str, float]:
    command = [str(Path(sys.executable).with_name("hf-fewshot")), "classify", "texts.csv", "--examples", "examples.csv"]
    start = time.perf_counter()
    process = subprocess.Popen([*command, "-o", "out.csv", "--device", "cpu", *flags], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit("hf-fewshot classify failed.")
    with (folder / "out.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {
        "accuracy": accuracy([row["prediction"] for row in rows], test),
        "seconds": seconds,
        "peak_gb": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
    }


def main(data: Path) -> None:
    """DATA is a folder with BANKING77's train.jsonl.gz and test.jsonl.gz."""
    train, test = read_rows(data / "train.jsonl.gz"), read_rows(data / "test.jsonl.gz")
    draws = [draw(train, lambda _: SHOTS, seed) for seed in SEEDS]
    runs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            frozen = pool.submit(prepare, folder, draws, test).result()
        runs["frozen class means"]["accuracy"] = frozen
        write_csv(folder / "texts.csv", test, ["text"])
        for examples, baseline in zip(draws, frozen, strict=True):
            write_csv(folder / "examples.csv", examples, ["text", "label"])
            for model in ("ProtoNet", "Grad2Task", "TART"):
                run = classify(folder, ["--no-label-names", "--model", ENCODER if model == "ProtoNet" else model], test)
                for measure, value in (run | {"above_frozen": run["accuracy"] - baseline}).items():
                    runs[model][measure].append(value)
    results = {
        model: {key: summary([values]) | {"runs": np.round(values, 2).tolist()} for key, values in measures.items()}
        for model, measures in runs.items()
    }
    setting = {"encoder": ENCODER, "training_steps": 0, "shots": SHOTS, "seeds": list(SEEDS), "test_texts": len(test)}
    record("banking77", setting | {"results": results})


if __name__ == "__main__":
    typer.run(main)
