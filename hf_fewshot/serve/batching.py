"""Send the texts of many requests through the encoder together."""

import asyncio
import math
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..runtime.labelling import Labeller
from ..runtime.texts import Text

_BATCH_TEXTS = 256


class QueueFullError(Exception):
    """Too many texts are waiting."""


class _Job(NamedTuple):
    labeller: Labeller
    texts: list[Text]
    answer: asyncio.Future[np.ndarray]


class Batcher:
    """A batch is whatever came while the last one ran, so no request waits for others to come.

    Classifiers that share an encoder share its batches too.
    """

    def __init__(self, labellers: Iterable[Labeller], max_waiting: int) -> None:
        self.max_waiting, self._waiting = max_waiting, 0  # texts, with those that are being labelled
        self._jobs: deque[_Job] = deque()
        self._worker: asyncio.Task[None] | None = None
        for labeller in labellers:  # What is slow the first time happens before the first request.
            labeller.embedder.prepare(math.inf)
            labeller.embedder.embed([("a", "b") if labeller.embedder.pairs else "a"])

    async def probabilities(self, labeller: Labeller, texts: list[Text]) -> np.ndarray:
        if self._waiting + len(texts) > self.max_waiting:
            raise QueueFullError
        self._jobs.append(job := _Job(labeller, texts, asyncio.get_running_loop().create_future()))
        self._waiting += len(texts)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(job.answer)

    async def _work(self) -> None:
        while self._jobs:
            groups, size = defaultdict(list), 0
            while self._jobs and size < _BATCH_TEXTS:
                job = self._jobs.popleft()
                groups[job.labeller.embedder.name, isinstance(job.texts[0], str)].append(job)
                size += len(job.texts)
            for jobs in groups.values():
                try:
                    for job, result in zip(jobs, await asyncio.to_thread(_label, jobs), strict=True):
                        job.answer.set_result(result)
                except Exception as error:  # Each request reports it, and the later ones go on.
                    for job in jobs:
                        job.answer.set_exception(error)
                self._waiting -= sum(len(job.texts) for job in jobs)


def _label(jobs: list[_Job]) -> list[np.ndarray]:
    embedder = jobs[0].labeller.embedder
    embeddings = embedder.embed([text for job in jobs for text in job.texts])
    embedder.recent.clear()  # A server keeps nothing of a request.
    parts = np.split(embeddings, np.cumsum([len(job.texts) for job in jobs[:-1]], dtype=int))
    return [job.labeller.head.probabilities(part) for job, part in zip(jobs, parts, strict=True)]
