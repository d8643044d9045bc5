"""Labels as texts for a model to read, where they say something about their classes."""

import re
from collections.abc import Sequence
from typing import Any

import torch

from ..encoder.tokens import Inputs, tokenize

# Words that number classes or answer a question that the model was not asked.
_PLACEHOLDERS = re.compile(
    r"[a-z]|[ivx]+|label|class|category|cat|cluster|group|type|topic|code|zero|one|two|three|four|five|six|seven|eight"
    r"|nine|ten|yes|no|true|false|none|null|nan|na|other"
)


def readable_names(labels: Sequence[Any]) -> list[str]:
    """`cardNot_working` is "card Not working". A label that is no name gives "".

    That is one without letters, and every one of a set that differs mostly by numbers and placeholders.
    """
    names = [re.sub(r"[\s_]+|(?<=[a-z])(?=[A-Z])", " ", label) if isinstance(label, str) else "" for label in labels]
    words = [re.findall(r"[^\W\d]+", name.casefold()) for name in names]
    meanings = [tuple(word for word in name if not _PLACEHOLDERS.fullmatch(word)) for name in words]
    half = len(labels) / 2
    if len(set(meanings)) <= max(1, half) or meanings.count(()) > half:
        return [""] * len(labels)
    return [name.strip() if has_words else "" for name, has_words in zip(names, words, strict=True)]


def tokenize_classes(tokenizer: Any, texts: Sequence[str], max_length: int) -> Inputs | None:
    """The `class_inputs` of `adapt`. Names only count by how they differ, so fewer than two give `None`."""
    present = torch.tensor([bool(text) for text in texts])
    if present.sum() < 2:
        return None
    inputs = tokenize(tokenizer, texts, max_length)[0]
    return {**inputs, "attention_mask": inputs["attention_mask"] * present[:, None]}
