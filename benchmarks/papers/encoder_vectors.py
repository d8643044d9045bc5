"""Give the words of a .vec file other vectors: an encoder's mean output for each word alone."""

from pathlib import Path

import torch
import typer

from hf_fewshot import BertForProtoNet
from hf_fewshot.modeling.encoder.tokens import tokenize
from hf_fewshot.modeling.io.word_vectors import read_vectors


@torch.no_grad()
def main(vectors: Path, encoder: str, output: Path) -> None:
    """VECTORS is the .vec file to read, and OUTPUT the one to write."""
    words = [word for word, _ in read_vectors(vectors)]
    model = BertForProtoNet.from_pretrained(encoder, pooling="mean", normalize=False)
    means = model.encoder.embed_all(tokenize(model.tokenizer, words, model.config.max_length)[0])
    lines = [f"{len(words)} {means.shape[1]}"]
    for word, vector in zip(words, means.tolist(), strict=True):
        lines.append(" ".join([word, *(f"{value:.3f}" for value in vector)]))
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    typer.run(main)
