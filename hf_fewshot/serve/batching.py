"""Send the texts of many requests through the encoder together, and give the requests turns."""

import asyncio
import math
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..core.embedding import Embedder
from ..core.texts import Text, joined

_BATCH_BYTES = 4096  # of text, which is about 1,000 tokens in most languages. A longer text is a batch by itself.
_FRAME_BYTES = 16  # stand for the tokens that the model adds to each text


class QueueFullError(Exception):
    """Too many texts are waiting."""


@dataclass(eq=False)
class _Request:
    embedder: Embedder
    texts: list[Text]
    sizes: deque[int]  # of the texts that are in no batch yet, which are the last ones
    answer: asyncio.Future[np.ndarray]
    embeddings: list[np.ndarray] = field(default_factory=list)

    def take(self) -> Text:
        self.sizes.popleft()
        return self.texts[-len(self.sizes) - 1]


_Batch = list[tuple[_Request, Text]]


class Batcher:
    """A batch is made of whatever is waiting when the last one ends, so no request waits for others to come.

    The shortest requests go first. But after a batch's worth of those the next batch goes round all requests, so that
    a long one gets on however many short ones come. Classifiers that share an encoder share its batches too.
    """

    def __init__(self, embedders: Iterable[Embedder], max_waiting: int) -> None:
        self.max_waiting = max_waiting  # texts, with those that are being labelled
        self._requests: deque[_Request] = deque()  # the one whose turn is next comes first
        self._worker: asyncio.Task[None] | None = None
        for embedder in embedders:  # What is slow the first time happens before the first request.
            embedder.prepare(math.inf)
            embedder.embed([("a", "b") if embedder.pairs else "a"])

    async def embed(self, embedder: Embedder, texts: list[Text]) -> np.ndarray:
        """If this is cancelled, so is all of its work that has not begun."""
        if not texts:
            return np.empty((0, embedder.size), np.float32)
        if sum(len(request.texts) for request in self._requests) + len(texts) > self.max_waiting:
            raise QueueFullError
        request = _Request(embedder, texts, deque(map(_size, texts)), asyncio.get_running_loop().create_future())
        self._requests.append(request)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await request.answer
        finally:
            self._requests.remove(request)

    async def _work(self) -> None:
        room = _BATCH_BYTES  # for short requests, before the next round
        while self._unfinished():
            batch = self._shortest(room)
            if batch:
                room -= sum(_size(text) for _, text in batch)
            else:
                batch, room = self._round(), _BATCH_BYTES
            await _run(batch)

    def _unfinished(self) -> list[_Request]:
        return [request for request in self._requests if request.sizes and not request.answer.done()]

    def _shortest(self, room: int) -> _Batch:
        """As many whole requests as fit."""
        batch = []
        for request in sorted(self._unfinished(), key=lambda request: sum(request.sizes)):
            room -= sum(request.sizes)
            while room >= 0 and request.sizes:
                batch.append((request, request.take()))
        return batch

    def _round(self) -> _Batch:
        """One text from each request in turn, until the batch is full."""
        batch: _Batch = []
        room, turns = _BATCH_BYTES, deque(self._unfinished())
        while turns and (not batch or turns[0].sizes[0] <= room):
            request = turns.popleft()
            room -= request.sizes[0]
            batch.append((request, request.take()))
            self._requests.remove(request)
            self._requests.append(request)
            if request.sizes:
                turns.append(request)
        return batch


def _size(text: Text) -> int:
    return len(joined(text).encode(errors="replace")) + _FRAME_BYTES


async def _run(batch: _Batch) -> None:
    """Hand each request its embeddings, and answer those that then have all."""
    groups = defaultdict(list)
    for request, text in batch:
        groups[request.embedder.name, isinstance(text, str)].append((request, text))
    for group in groups.values():
        requests, texts = zip(*group, strict=True)
        try:
            embeddings = await asyncio.to_thread(_embed, requests[0].embedder, list(texts))
        except Exception as error:
            if len(set(requests)) > 1:  # One request's text must not fail the others.
                for request in dict.fromkeys(requests):
                    await _run([item for item in group if item[0] is request])
            elif not requests[0].answer.done():
                requests[0].answer.set_exception(error)
            continue
        for request, embedding in zip(requests, embeddings, strict=True):
            request.embeddings.append(embedding)
            if len(request.embeddings) == len(request.texts) and not request.answer.done():
                request.answer.set_result(np.stack(request.embeddings))


def _embed(embedder: Embedder, texts: list[Text]) -> np.ndarray:
    embeddings = embedder.embed(texts)
    embedder.recent.clear()  # A server keeps nothing of a request.
    return embeddings
