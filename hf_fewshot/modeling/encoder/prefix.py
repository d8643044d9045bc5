"""Put a prefix, such as E5's "query: ", before texts that were tokenised without it."""

import json
from collections.abc import Sequence
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import PreTrainedTokenizerFast

from .tokens import Inputs


def with_prefix(inputs: Inputs, prefix_ids: Sequence[int], embed_tokens: nn.Module) -> Inputs:
    """The prefix follows the first token, and has its mask and its type."""
    joined, count = {}, len(prefix_ids)
    ids = torch.tensor(prefix_ids, device=inputs["attention_mask"].device)
    for key, value in inputs.items():
        first, rest = value[:, :1], value[:, 1:]
        match key:
            case "input_ids":
                prefix = ids
            case "inputs_embeds":
                prefix = embed_tokens(ids)
            case "position_ids":
                prefix, rest = first + torch.arange(1, count + 1, device=ids.device), rest + count
            case _:
                prefix = first
        joined[key] = torch.cat([first, prefix.expand(value.shape[0], count, *value.shape[2:]), rest], dim=1)
    return joined


def without_prefix(values: Tensor, count: int, *dims: int) -> Tensor:
    """`values` for the given tokens alone, along each of these dimensions."""
    for dim in dims if count else ():
        first, _, rest = values.tensor_split([1, 1 + count], dim)
        values = torch.cat([first, rest], dim)
    return values


def tokenizer_after(tokenizer: Any, prefix: str) -> Any:
    """One that splits a text as it would after `prefix`. In a byte-level vocabulary, words begin with a space."""
    steps = _steps(tokenizer)
    tokenizer = _with_steps(tokenizer, [step for step in steps if not step.get("prepend", "").isspace()])
    space = prefix[len(prefix.rstrip()) :]
    if tokenizer.encode(f"{space}a") == tokenizer.encode("a"):
        return tokenizer
    return _with_steps(tokenizer, [{"type": "Prepend", "prepend": space}, *_steps(tokenizer)])


def lower_cased(tokenizer: Any) -> Any:
    steps = _steps(tokenizer)
    lowers = any(step["type"] == "Lowercase" or step.get("lowercase") for step in steps)
    return tokenizer if lowers else _with_steps(tokenizer, [{"type": "Lowercase"}, *steps])


def _steps(tokenizer: Any) -> list[dict[str, Any]]:
    """Those of its normaliser."""
    normalizer = tokenizer.backend_tokenizer.normalizer
    state = {"normalizers": []} if normalizer is None else json.loads(normalizer.__getstate__())
    return state.get("normalizers", [state])


def _with_steps(tokenizer: Any, steps: list[dict[str, Any]]) -> Any:
    """A model's own tokenizer class would build its normaliser anew on loading, so this is of the generic class."""
    if steps == _steps(tokenizer):
        return tokenizer
    state = json.loads(tokenizer.backend_tokenizer.to_str()) | {"truncation": None, "padding": None}
    state["normalizer"] = {"type": "Sequence", "normalizers": steps}
    settings = {name: getattr(tokenizer, name) for name in ("model_input_names", "model_max_length", "truncation_side")}
    backend = Tokenizer.from_str(json.dumps(state))
    return PreTrainedTokenizerFast(tokenizer_object=backend, **settings, **tokenizer.special_tokens_map)
