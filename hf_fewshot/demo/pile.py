"""A file's texts, embedded once, and a thread that keeps their guesses up to date with the labels."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from ..classifier.groups import Group, find_groups
from ..classifier.ranking import ranker
from ..core.embedding import Embedder
from ..core.intervals import Interval
from ..core.store import EmbeddingStore
from ..core.texts import Text, joined
from ..evaluation.agreement import Agreement, agreement
from ..jobs.guesses import Guesses, label_rows
from ..jobs.learner import Learner
from ..notes import listening
from ..tables.labels import all_labels
from .labels import Task
from .messages import noting, worded

Result = TypeVar("Result")
Stage = Literal["embedding", "paused", "learning", "estimating", "ready", "failed"]

_BATCH = 25  # the varied rows to start with
_MOST_SOUGHT = 300  # of the positive examples of a search are used, and as many negative ones
_TURN_CHARACTERS, _READ_CHARACTERS = 10_000, 2500  # embedded in one turn; and about the most that is read of a text
_MODEL = ThreadPoolExecutor(1, "hf-fewshot-model")
_FIGURES = ThreadPoolExecutor(1, "hf-fewshot-figures")  # They take many fits, which the next guesses must not wait for.


def in_turn(compute: Callable[..., Result], *arguments: Any) -> Result:
    """The model does one short job at a time, first come first served, so a large file holds nobody up."""
    return _MODEL.submit(copy_context().run, lambda: compute(*arguments)).result()


class Progress(NamedTuple):
    """From the stage "estimating" on, the guesses are those of the present labels."""

    stage: Stage
    done: int = 0  # rows that are embedded
    total: int = 0
    problem: str | None = None


class Estimates(NamedTuple):
    """From the rows that were drawn at random. With too few of those there are none."""

    shares: dict[str, Interval]  # by id
    agreement: Agreement | None
    skipped: int


class Forecast(NamedTuple):
    """The guesses for one task, with classes by their ids."""

    task: Task
    guesses: Guesses

    def guessed_as(self, id_: str) -> np.ndarray:
        wanted = {it for it in self.guesses.head.classes.tolist() if self.task.ids_of(it) == [id_]}
        return np.array([not wanted.isdisjoint(all_labels([label])) for label in self.guesses.labels.tolist()])

    def estimates(self) -> Estimates:
        if not self.task.job.drawn:
            return Estimates({}, None, 0)
        coding, total = self.guesses.coding, len(self.task.job.texts)
        shares = {label: Interval._make(rows / total for rows in count) for label, count in coding.counts().items()}
        return Estimates(self.task.by_id(shares), agreement(coding), coding.skipped)

    def suspects(self) -> dict[int, list[str]]:
        """The classes that a labelled row looks like, if they are not its own."""
        from ..evaluation.audit import find_suspects  # SciPy would slow the start.
        from ..evaluation.crossvalidation import held_out

        fitted, rows = self.guesses.classifier.fitted_, list(self.task.job.labels)
        found = None if fitted.encoder.config.tuned else held_out(fitted)
        return {rows[it.position]: self.task.ids_of(it.suggestion) for it in find_suspects(found)} if found else {}


class _Overtaken(Exception):
    """What is being computed is no longer wanted."""


class Pile:
    """The threads replace the results whole, so others may read them at any time."""

    def __init__(self, texts: list[Text], learner: Learner, store: EmbeddingStore) -> None:
        self.texts, self.learner, self._store = texts, learner, store
        self.progress = Progress("embedding", 0, len(texts))
        self.notes: list[str] = []
        self.batch: dict[int, Group] = {}  # by row, the largest group first
        self.forecast: Forecast | None = None
        self.estimates: Estimates | None = None
        self.suspects: dict[int, list[str]] = {}
        self._embeddings: np.ndarray | None = None
        self._task: Any = None  # until the first `follow`
        self._paused = self._closed = False
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def current_forecast(self) -> Forecast | None:
        """That of the labels as they are now."""
        forecast = self.forecast
        return forecast if forecast and forecast.task is self._task else None

    @property
    def basis(self) -> str:
        """What the suggested order of the rows goes by just now."""
        return "doubt" if self.forecast else "varied" if self.batch else "file"

    def follow(self, task: Task, paused: bool) -> None:
        """Nothing starts before the first call."""
        with self._lock:
            if self.progress.stage == "failed" or (self.progress.stage == "paused" and not paused):
                self.progress = self.progress._replace(stage="embedding", total=len(self.texts))
            if task != self._task:
                self._task = task
                if self.progress.stage in ("estimating", "ready"):
                    self.progress = Progress("learning")
            self._paused = paused
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    def join(self) -> None:
        self._thread.join()

    def likeness(self, positives: Sequence[int] = (), negatives: Sequence[int] = (), query: str = "") -> np.ndarray:
        """For each text, how like the `query` or the `positives` it is."""
        embeddings = self._embeddings
        if embeddings is None:
            raise ValueError("This needs all of the file to be read. A search by words works meanwhile.")
        wanted, unwanted = (embeddings[list(rows[:: 1 + len(rows) // _MOST_SOUGHT])] for rows in (positives, negatives))
        if query:
            wanted = in_turn(self._embedder.embed, [query])
        return in_turn(lambda: ranker(embeddings, wanted, unwanted)(embeddings))

    def _run(self) -> None:
        while not self._closed:
            self._wake.wait()
            self._wake.clear()
            if self._closed:
                return
            with self._reporting():
                if self._embeddings is None:
                    with noting(self.notes):
                        self._read(self._task)
                self._learn(self._task)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """After an error the page says so, and labelling by hand goes on."""
        try:
            with listening(lambda _: None):  # A fit would only repeat what is noted of the texts.
                yield
        except _Overtaken:
            self._wake.set()
        except Exception as error:
            if not isinstance(error, ValueError | OSError | MemoryError):
                logging.getLogger(__name__).exception("The guesses cannot be made.")
            self.progress = Progress("failed", problem=f"No guesses: {worded(error) or 'the memory is full.'}")

    def _read(self, task: Task) -> None:
        self.learner = in_turn(task.job.choose, self.learner)
        self._embedder = in_turn(self.learner.embedder)  # for searches
        self._embeddings = self._embed(self.learner.embedder(self._store))

    def _learn(self, task: Task) -> None:
        self._enter("estimating" if self.current_forecast else "learning", task)
        embeddings: Any = self._embeddings
        if not task.can_guess:
            self.forecast, self.estimates, self.suspects = None, None, {}
            if not self.batch:
                groups = in_turn(find_groups, self.texts, _BATCH, embeddings.__getitem__)
                self.batch = {group.position: group for group in groups}
            self._enter("ready", task)
            return
        forecast = self.current_forecast
        if forecast is None:
            classifier = in_turn(task.job.fit, self.learner, embeddings)
            if self.learner.adapts_encoder:
                embeddings = self._embed(classifier.embedder(), task)
            forecast = self.forecast = Forecast(task, in_turn(label_rows, task.job, classifier, None, embeddings))
        self._enter("estimating", task)
        (_MODEL if self.learner.adapts_encoder else _FIGURES).submit(self._estimate, forecast)

    def _estimate(self, forecast: Forecast) -> None:
        with self._reporting():
            self._enter("estimating", forecast.task)
            self.estimates = forecast.estimates()
            self._enter("estimating", forecast.task)
            self.suspects = forecast.suspects()
            self._enter("ready", forecast.task)

    def _embed(self, embedder: Embedder, task: Task | None = None) -> np.ndarray:
        """All the texts, for good or for one `task`. It waits while it is paused."""
        total, embeddings = len(self.texts), np.empty((len(self.texts), embedder.size), np.float32)
        turns = np.cumsum([min(len(joined(text)), _READ_CHARACTERS) for text in self.texts]) // _TURN_CHARACTERS
        with embedder.running(total, show_progress=False):
            for start, end in pairwise([0, *(np.flatnonzero(np.diff(turns)) + 1).tolist(), total]):
                while self._enter("paused" if self._paused else "embedding", task, start, total) == "paused":
                    self._wake.wait()
                    self._wake.clear()
                embeddings[start:end] = in_turn(embedder.embed, self.texts[start:end])
        return embeddings

    def _enter(self, stage: Stage, task: Task | None, done: int = 0, total: int = 0) -> Stage:
        with self._lock:
            if self._closed or (task is not None and task is not self._task):
                raise _Overtaken
            self.progress = Progress(stage, done, total)
        return stage
