"""Embed any number of texts, in bounded memory and without repeating work."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice

import numpy as np
from typing_extensions import Self

from .encoder import Encoder
from .progress import Advance, progress_bar, unseen
from .readability import TextCheck
from .store import EmbeddingStore
from .texts import Text, as_read
from .tokens import Tokens, select, token_keys

_CHUNK_SIZE = 2048  # texts that are sorted by length together
_PART_TOKENS = 32_768  # are embedded between two writes to the store
_RECENT_NUMBERS = 8_000_000  # of the latest embeddings stay in memory, which is 32 MB


class Embedder:
    """An encoder at work. Texts with the same tokens are embedded once, if they are `recent` or in the `store`.

    Within `running`, any number of calls are one pile: they share a progress bar and a set of notes, and only there
    may the encoder round. If `pairs` is given, it says whether the texts must be pairs. With `clean_mail`, it reads
    of a mail only what the sender wrote.
    """

    def __init__(
        self, encoder: Encoder, pairs: bool | None = None, store: EmbeddingStore | None = None, *, clean_mail: bool
    ) -> None:
        self.encoder, self.size, self.pairs, self.store = encoder, encoder.size, pairs, store
        self.clean_mail = clean_mail
        self.recent: dict[bytes, np.ndarray] = {}  # by their tokens, the longest unused first
        self.advance: Advance = unseen
        self._check, self._total = TextCheck(encoder.tokenizer), 0
        self._rounded: Encoder | None = None  # that stands in for the encoder, until the pile ends

    @property
    def name(self) -> tuple[str, type, bool]:
        """Embedders of one name give a text the same embedding."""
        return self._key, type(self.encoder), self.clean_mail

    @cached_property
    def _key(self) -> str:
        """It may take a while to find."""
        return self.encoder.key

    def on(self, encoder: Encoder) -> "Embedder":
        """One that reads texts and keeps embeddings as this does."""
        return Embedder(encoder, self.pairs, self.store, clean_mail=self.clean_mail)

    @contextmanager
    def running(self, total: int, show_progress: bool) -> Iterator[Self]:
        self._total = total
        try:
            with progress_bar("Labelling", total, show_progress) as self.advance:
                yield self
        finally:
            self._total, self._rounded = 0, None
        self.report("texts")

    def tokenize(self, texts: Sequence[Text]) -> Tokens:
        """Every text that a classifier reads comes through here."""
        return self._check.tokenize(as_read(texts, self.clean_mail))

    def report(self, noun: str) -> None:
        """Give the notes on the texts that were tokenised since the last report."""
        self._check.report(noun)

    def embed(self, texts: Sequence[Text]) -> np.ndarray:
        """[texts, size]"""
        return np.concatenate(list(self.chunks(texts)))

    def chunks(self, texts: Sequence[Text]) -> Iterator[np.ndarray]:
        """The embeddings of some texts at a time, in their order. There is always one chunk, which may be empty."""
        check_pairs(self.pairs, texts)
        if not texts:
            yield np.empty((0, self.size), np.float32)
        for start in range(0, len(texts), _CHUNK_SIZE):
            yield self.embed_tokens(self.tokenize(texts[start : start + _CHUNK_SIZE]), max(self._total, len(texts)))

    def remember(self, texts: Sequence[Text], embeddings: np.ndarray) -> None:
        """Take these for the texts' embeddings. The notes on their language were given before."""
        read = as_read(texts, self.clean_mail)
        self._check.seen = set(read)
        self.recent |= dict(zip(token_keys(self._check.tokenize(read)), embeddings, strict=True))
        self._check.counts.clear()

    def embed_tokens(self, tokens: Tokens, total: int = 0) -> np.ndarray:
        """They are one text or more, of about `total` that are to come."""
        keys, lengths = token_keys(tokens), tokens["attention_mask"].sum(1)
        rows = {key: row for row, key in enumerate(keys)}
        found = {key: self.recent.pop(key) for key in rows if key in self.recent}
        chunks = max(1, total / len(keys))
        if self._total and not self._rounded:  # By all the texts, so that what is kept has no say in it.
            self._rounded = self.encoder.rounded_for(lengths[list(rows.values())].sum() * chunks)
        if self.store:
            found |= self.store.get(self._key, [key for key in rows if key not in found])
        if self.store and self._rounded:
            found |= self.store.get(self._rounded.key, [key for key in rows if key not in found])
        new = np.array(sorted((row for key, row in rows.items() if key not in found), key=lengths.item), int)
        self.advance(len(keys) - len(new))
        self.prepare(lengths[new].sum() * chunks)
        ends = np.flatnonzero(np.diff(lengths[new].cumsum() // _PART_TOKENS)) + 1
        for part in filter(len, np.split(new, ends)):
            embeddings = self.encode(select(tokens, part))
            fresh = {keys[row]: embedding.copy() for row, embedding in zip(part, embeddings, strict=True)}
            if self.store:
                self.store.put(self._rounded.key if self._rounded else self._key, fresh)
            found |= fresh
        self.recent |= found
        for key in list(islice(self.recent, max(0, len(self.recent) - _RECENT_NUMBERS // self.size))):
            del self.recent[key]
        return np.stack([found[key] for key in keys])

    def prepare(self, tokens: float) -> None:
        """Get ready to encode about so many tokens."""
        self.encoder = self.encoder.for_pile(tokens)

    def encode(self, tokens: Tokens) -> np.ndarray:
        """Those that are not known go through the encoder."""
        return (self._rounded or self.encoder).embed(tokens, self.advance)


def check_pairs(pairs: bool | None, texts: Sequence[Text]) -> None:
    """The texts must be pairs if the examples were, and else not."""
    if texts and pairs is not None and pairs == isinstance(texts[0], str):
        fitted, given = ("pairs of texts", "single texts") if pairs else ("single texts", "pairs of texts")
        raise ValueError(f"The classifier was fitted on {fitted}, and is given {given}.")
