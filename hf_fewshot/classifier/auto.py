"""The back end "auto" for a BERT on a CPU: float, and for a large pile bfloat16 if the processor has that."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ..core.encoder import random_tokens
from ..core.onnx.encoder import BertEncoder
from ..core.onnx.session import cores, embed_in_batches, is_forked
from ..core.progress import Advance, unseen
from ..core.tokens import Tokens

_WORTH_TORCH = 3.5e11  # multiplications for each core. In float they take three times as long as importing PyTorch.
_TOLERANCE = 0.008  # of an embedding's length. The shipped models stay within about half of it.
_BATCH_TOKENS = 2048


class AutoEncoder(BertEncoder):
    def rounded_for(self, tokens: float) -> BertEncoder | None:
        weights = sum(array.size for name, array in self.shared.bert.weights.items() if ".layer." in name)
        is_large = tokens * weights >= _WORTH_TORCH * cores()
        if is_large and not is_forked() and has_bfloat16():
            return replace(self, precision="bfloat16")
        return None

    def embed(self, tokens: Tokens, advance: Advance = unseen) -> np.ndarray:
        if self.precision != "bfloat16" or self._read_rounded is None:
            return super().embed(tokens, advance)
        return embed_in_batches(tokens, self.config.window, self._read_rounded, advance, _BATCH_TOKENS)

    @cached_property
    def _read_rounded(self) -> Callable[[Tokens], np.ndarray] | None:
        """`None` if this model, on this processor, would stray from float."""
        from .bfloat16 import Bfloat16Layers

        bert = self.shared.bert
        read = partial(bert.read, run=Bfloat16Layers(bert).run)
        sample = random_tokens(self.tokenizer, bert.backbone["vocab_size"], [160, 40, 20, 20, 8], self.config.window)
        exact = super().embed(sample)
        return read if np.linalg.norm(read(sample) - exact) <= _TOLERANCE * np.linalg.norm(exact) else None


def has_bfloat16() -> bool:
    """Older releases of NumPy know it only as a part of Intel's Sapphire Rapids."""
    try:
        from numpy._core._multiarray_umath import __cpu_features__ as features  # type: ignore[import-not-found]
    except ImportError:  # The name is private, so any release may drop it.
        return False
    return any(map(features.get, ("AVX512BF16", "AVX512_SPR")))
