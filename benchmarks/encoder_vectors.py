"""Give the words of a .vec file other vectors: an encoder's mean output for each word alone."""

import gzip
from pathlib import Path

import torch
import typer
from transformers import AutoModel, AutoTokenizer

BATCH = 500


@torch.no_grad()
def main(vectors: Path, encoder: str, output: Path) -> None:
    """VECTORS is a gzipped .vec file with its line of counts, and OUTPUT is the .vec file to write."""
    with gzip.open(vectors, "rt", encoding="utf-8") as file:
        _, *words = (line.split(" ", 1)[0] for line in file)
    tokenizer, model = AutoTokenizer.from_pretrained(encoder), AutoModel.from_pretrained(encoder)
    lines = [f"{len(words)} {model.config.hidden_size}"]
    for start in range(0, len(words), BATCH):
        batch = words[start : start + BATCH]
        inputs = tokenizer(batch, padding=True, return_tensors="pt")
        mask = inputs["attention_mask"][..., None]
        means = (model(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)
        for word, vector in zip(batch, means.tolist(), strict=True):
            lines.append(" ".join([word, *(f"{value:.3f}" for value in vector)]))
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    typer.run(main)
