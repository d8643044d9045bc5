"""Ask several questions of the same texts, such as their topic and their sentiment, and embed each text once."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from .labelling import BaseEmbedder, Chunk, Labeller, Text, check_pairs


class Labellers:
    """Those whose embedders are alike share one."""

    def __init__(self, labellers: Sequence[Labeller]) -> None:
        self.labellers = labellers
        self._names = [each.embedder.name for each in labellers] if len(labellers) > 1 else [""]
        self._embedders: dict[str, BaseEmbedder] = {}
        for name, labeller in zip(self._names, labellers, strict=True):
            self._embedders.setdefault(name, labeller.embedder)

    @contextmanager
    def running(self, total: int, show_progress: bool) -> Iterator[None]:
        """The first embedder has the progress bar."""
        with ExitStack() as stack:
            for number, embedder in enumerate(self._embedders.values()):
                stack.enter_context(embedder.running(total, show_progress and not number))
            yield

    def advance(self, count: int) -> None:
        self.labellers[0].advance(count)

    def chunks(self, texts: Sequence[Text]) -> Iterator[list[Chunk]]:
        """For some texts at a time, a chunk from each labeller."""
        for labeller in self.labellers:
            check_pairs(labeller.embedder.pairs, texts)
        for parts in zip(*(embedder.chunks(texts) for embedder in self._embedders.values()), strict=True):
            embeddings = map(dict(zip(self._embedders, parts, strict=True)).__getitem__, self._names)
            yield [Chunk(it.head.probabilities(own), own) for it, own in zip(self.labellers, embeddings, strict=True)]
