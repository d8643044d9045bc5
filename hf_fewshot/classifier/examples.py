"""The file in which a saved classifier keeps its examples, when it is asked to."""

import json
from pathlib import Path

from ..hub.checkpoint import CheckpointError
from ..hub.filenames import EXAMPLES_FILE
from ..modeling.tokens import Text
from .labels import Label

Examples = list[tuple[Text, Label]]


def write_examples(folder: Path, examples: Examples) -> None:
    with (folder / EXAMPLES_FILE).open("w", encoding="utf-8") as file:
        for text, label in examples:
            texts = {"text": text} if isinstance(text, str) else {"text": text[0], "text_pair": text[1]}
            print(json.dumps({**texts, "label": label}), file=file)


def read_examples(folder: Path) -> Examples | None:
    path = folder / EXAMPLES_FILE
    if not path.exists():
        return None
    try:
        rows = map(json.loads, path.read_bytes().splitlines())
        return [((row["text"], row["text_pair"]) if "text_pair" in row else row["text"], row["label"]) for row in rows]
    except (ValueError, KeyError, TypeError) as error:
        raise CheckpointError(f"{path} is damaged ({error!r}). The classifier also loads without it.") from error
