"""Train and test TART with its authors' code on our HuffPost texts and word vectors, to tell code from data."""

import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import typer
from transformers import PreTrainedTokenizerBase, set_seed

from benchmarks.common import read_rows, record, scratch_folder
from hf_fewshot import BertForTART

# The values of their bin/tart.sh, and of their defaults.
SETTINGS = {
    "way": 5, "shot": 5, "query": 25, "n_train_class": 20, "embedding": "bilstm", "bert": False, "finetune_ebd": False,
    "mode": "train", "train_epochs": 1000, "train_episodes": 100, "val_episodes": 100, "test_episodes": 1000,
    "patience": 20, "k": 1, "lr_g": 1e-3, "lr_scheduler": None, "ablation": "", "seed": 123,
    "cuda": -1, "n_workers": 1, "notqdm": True, "save": False,
}  # fmt: skip


def arrays(path: Path, tokenizer: PreTrainedTokenizerBase) -> dict[str, np.ndarray]:
    """A split as their loader gives it: padded, and without the texts that have no known word."""
    rows = read_rows(path)
    encoded = tokenizer([row["text"] for row in rows], add_special_tokens=False, padding=True, return_tensors="np")
    split = {
        "text": encoded["input_ids"],
        "text_len": encoded["attention_mask"].sum(1),
        "label": np.unique([row["label"] for row in rows], return_inverse=True)[1],
    }
    known = ~np.isin(split["text"], tokenizer.all_special_ids).all(1)
    return {key: values[known] for key, values in split.items()}


def main(huffpost: Path, vectors: Path, code: Path) -> None:
    """HUFFPOST has the three splits, VECTORS is a .vec file, and CODE is a clone of github.com/slei109/TART."""
    ours = BertForTART.from_pretrained(vectors)
    matrix = ours.get_input_embeddings().get_parameter("weight").data
    train, validation, test = (
        arrays(huffpost / f"{split}.jsonl.gz", ours.tokenizer) for split in ("train", "validation", "test")
    )

    sys.path.insert(0, str(code.resolve() / "src"))
    args: Any = SimpleNamespace(**SETTINGS)
    set_seed(args.seed)
    model = {
        "G": import_module("embedding.embedding").get_embedding(SimpleNamespace(vectors=matrix), args),
        "clf": import_module("classifier.classifier_getter").get_classifier(matrix.shape[1], args),
    }
    with scratch_folder():
        import_module("train.train").train(train, validation, model, args)
    mean, deviation, _ = import_module("train.test").test(test, model, args, args.test_episodes)
    accuracy = {"mean": round(100 * mean, 4), "interval": round(196 * deviation / args.test_episodes**0.5, 4)}
    record("tart_authors", {"settings": SETTINGS, "results": {"the authors' code": {"accuracy": accuracy}}})


if __name__ == "__main__":
    typer.run(main)
