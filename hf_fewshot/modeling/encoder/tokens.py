"""Tokenised texts: making them, and cutting them into batches with little padding."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from ...runtime.texts import Text

# `input_ids`, `attention_mask` and perhaps `token_type_ids`, each [texts, tokens] and padded on the right.
Inputs = Mapping[str, Tensor]

_CHUNK_SIZE = 256
_COMPACT_DTYPES = {"input_ids": torch.int32, "attention_mask": torch.int8, "token_type_ids": torch.int8}
# Far more than any token has, so cutting here first changes nothing but the time that a huge text takes.
_CHARACTERS_PER_TOKEN = 64


def tokenize(tokenizer: Any, texts: Sequence[Text], max_length: int) -> tuple[Inputs, int]:
    """The inputs for any number of texts or pairs, and how many of them were cut at `max_length`."""
    if not texts:
        return {key: value[:0] for key, value in tokenize(tokenizer, [""], max_length)[0].items()}, 0
    encode = partial(tokenizer, truncation=True, max_length=max_length, padding=True, padding_side="right")
    limit = max_length * _CHARACTERS_PER_TOKEN
    chunks, cut = [], 0
    for start in range(0, len(texts), _CHUNK_SIZE):
        rows = [(text,) if isinstance(text, str) else text for text in texts[start : start + _CHUNK_SIZE]]
        # Encoding replaces half an emoji (a lone surrogate), which tokenizers refuse.
        columns = [
            [part[:limit].encode(errors="replace").decode() for part in column] for column in zip(*rows, strict=True)
        ]
        if len(columns) == 2:
            # A tokenizer keeps every combination of what overflows from a pair's two sides: gigabytes, for long ones.
            columns = [list(map(_first_window, column, encode(column).encodings)) for column in columns]
        encoded = encode(*columns)
        for row, encoding in zip(rows, encoded.encodings, strict=True):
            cut += bool(encoding.overflowing) or max(map(len, row)) > limit
        chunks.append({key: torch.tensor(encoded[key], dtype=_COMPACT_DTYPES[key]) for key in encoded})
    return concatenate(chunks), cut


def _first_window(text: str, encoding: Any) -> str:
    """The part of `text` that fits into one input. It is still too long for a pair, and so counts as cut."""
    return text[: max(end for _, end in encoding.offsets)] if encoding.overflowing else text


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
    lengths, order = inputs["attention_mask"].count_nonzero(1).sort(descending=True, stable=True)
    start = 0
    while start < len(order):
        candidates = lengths[start : start + max(1, budget // int(lengths[start]))]
        rows = order[start : start + int(((candidates[0] - candidates).cumsum(0) <= padding).sum())]
        yield rows, select(inputs, rows)
        start += len(rows)


def first_window(inputs: Inputs, window: int | None) -> Inputs:
    return {key: value[:, :window] for key, value in inputs.items()}
