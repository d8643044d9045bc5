"""Tokenised texts as tensors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from ...core.texts import Text
from ...core.tokens import Tokenizer, Tokens, batch_rows

# `input_ids`, `attention_mask` and perhaps `token_type_ids`, each [texts, tokens] and padded on the right.
Inputs = Mapping[str, Tensor]


def core_tokenizer(tokenizer: Any, max_length: int) -> Tokenizer:
    """Ours, on the vocabulary of one of transformers'."""
    with_types = "token_type_ids" in tokenizer.model_input_names
    special = tokenizer.pad_token_id or 0, tokenizer.unk_token_id
    return Tokenizer(tokenizer.backend_tokenizer, max_length, tokenizer.truncation_side, with_types, *special)


def tokenize(tokenizer: Any, texts: Sequence[Text], max_length: int) -> tuple[Inputs, int]:
    """The inputs for any number of texts or pairs, and how many of them were cut at `max_length`."""
    tokens, cut = core_tokenizer(tokenizer, max_length)(texts)
    return as_tensors(tokens), cut


def tokenize_classes(tokenizer: Any, texts: Sequence[str], max_length: int) -> Inputs | None:
    """The `class_inputs` of `adapt`. Names only count by how they differ, so fewer than two give `None`."""
    present = torch.tensor([bool(text) for text in texts])
    if present.sum() < 2:
        return None
    inputs = tokenize(tokenizer, texts, max_length)[0]
    return {**inputs, "attention_mask": inputs["attention_mask"] * present[:, None]}


def as_tensors(tokens: Tokens) -> Inputs:
    return {name: torch.from_numpy(values) for name, values in tokens.items()}


def truncate(inputs: Inputs, max_length: int, tokenizer: Any, maybe_pairs: bool) -> Inputs:
    """Cut tokenised texts as their tokenizer would have with `truncation=True`, which pipelines do not ask for."""
    kept = inputs["attention_mask"].bool().clone()
    separators = [token for token in (tokenizer.cls_token_id, tokenizer.sep_token_id) if token is not None]
    words = kept & ~torch.isin(inputs["input_ids"], inputs["input_ids"].new_tensor(separators))
    for row in (kept.sum(1) > max_length).nonzero().flatten():
        tokens, places = kept[row].nonzero().flatten(), words[row].nonzero().flatten()
        sides = places.tensor_split((places.diff() > 1).nonzero().flatten().cpu() + 1)
        room = max_length - len(tokens) + len(places)
        if maybe_pairs and len(sides) == 2 and room > 1:
            short, long = sorted(sides, key=len)
            share = min(len(short), room // 2)
            kept[row, torch.cat([short[share:], long[room - share :]])] = False
        else:
            closing = int(tokenizer.sep_token_id is not None)
            kept[row, tokens[max_length - closing : len(tokens) - closing]] = False
    order = (~kept).argsort(dim=1, stable=True)[:, :max_length]
    return {key: value.gather(1, order) for key, value in {**inputs, "attention_mask": kept.long()}.items()}


def concatenate(parts: Sequence[Inputs]) -> Inputs:
    width = max(part["input_ids"].shape[1] for part in parts)
    return {key: torch.cat([pad(part[key], (0, width - part[key].shape[1])) for part in parts]) for key in parts[0]}


def select(inputs: Inputs, rows: Tensor) -> Inputs:
    """The given rows, without the columns that are padding in all of them."""
    width = int(inputs["attention_mask"][rows].any(0).nonzero().max()) + 1
    return {key: value[:, :width][rows] for key, value in inputs.items()}


def length_batches(inputs: Inputs, device: torch.device) -> Iterator[tuple[Tensor, Inputs]]:
    """Yield row numbers and those rows, longest first, in batches with a bounded number of tokens and of padding."""
    # On a CPU, one more batch costs about as much as 64 tokens, and more where autocast copies the weights for each.
    # On a GPU it costs more than any padding.
    budget, padding = (
        (2048, 192 if torch.is_autocast_enabled("cpu") else 64) if device.type == "cpu" else (16384, 16384)
    )
    mask = inputs["attention_mask"]
    for numbers in batch_rows(mask.count_nonzero(1).numpy(force=True), budget, padding):
        rows = torch.from_numpy(numbers).to(mask.device)
        yield rows, select(inputs, rows)


def first_window(inputs: Inputs, window: int | None) -> Inputs:
    return {key: value[:, :window] for key, value in inputs.items()}
