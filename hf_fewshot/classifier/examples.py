"""The file in which a saved classifier keeps its examples and descriptions, when it is asked to."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..hub.checkpoint import CheckpointError
from ..hub.filenames import EXAMPLES_FILE
from ..modeling.encoder.tokens import Text
from .labels import Target

Examples = list[tuple[Text, Target]]


def write_examples(folder: Path, examples: Examples, descriptions: Mapping[Any, str]) -> None:
    with (folder / EXAMPLES_FILE).open("w", encoding="utf-8") as file:
        for text, label in examples:
            texts = {"text": text} if isinstance(text, str) else {"text": text[0], "text_pair": text[1]}
            print(json.dumps({**texts, "label": label}), file=file)
        for label, description in descriptions.items():
            print(json.dumps({"label": label, "description": description}), file=file)


def read_examples(folder: Path) -> tuple[Examples | None, dict[Any, str]]:
    path = folder / EXAMPLES_FILE
    if not path.exists():
        return None, {}
    examples, descriptions = Examples(), {}
    try:
        for row in map(json.loads, path.read_bytes().splitlines()):
            if "description" in row:
                descriptions[row["label"]] = row["description"]
            else:
                examples.append(((row["text"], row["text_pair"]) if "text_pair" in row else row["text"], row["label"]))
    except (ValueError, KeyError, TypeError) as error:
        raise CheckpointError(f"{path} is damaged ({error!r}). The classifier also loads without it.") from error
    return examples, descriptions
