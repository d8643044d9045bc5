"""Draw a random sample from a pile that a person also labels in other ways.

The pile has one fixed random order, and the sample is the longest start of it that has been answered. A row that was
found by search, or labelled because it was doubtful, joins the sample when its turn comes, as any row would. A row that
was skipped stays in it. So nothing that a person prefers or avoids decides which rows stand for the others.
"""

from collections.abc import Collection, Container, Iterable, Iterator
from hashlib import blake2b
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np

from ..core.texts import Text, spelling

FEWEST = 10  # labelled rows make a sample. By chance alone, the order may start with a few that have labels.
# One in so many of the rows that are proposed is random. On the dev suite, one in two cost nearly a point of accuracy.
RANDOM_EVERY = 3


class Proposal(NamedTuple):
    """A row to label next."""

    row: int
    is_random: bool


def random_order(texts: Iterable[Text]) -> np.ndarray:
    """All positions, by a hash of their texts. Sorting the pile, or taking a part of it, leaves the texts' order.

    Stored samples rest on this order, so it must never change.
    """
    texts = list(texts) if isinstance(texts, Iterator) else texts  # They are read twice, so that none need be held.
    copies = _copy_numbers(np.fromiter(map(text_key, texts), np.int64))  # Each copy of a text has its own chance.
    names = (f"{copy} {spelling(text)}".encode(errors="replace") for copy, text in zip(copies, texts, strict=True))
    ranks = (int.from_bytes(blake2b(name, digest_size=8).digest(), "big") for name in names)
    return np.fromiter(ranks, np.uint64).argsort(kind="stable")


def text_key(text: Text) -> int:
    """Within one process, it is the same for texts that differ only in case and spaces."""
    return hash(spelling(text))


def _copy_numbers(keys: np.ndarray) -> np.ndarray:
    """1 where a key comes first, 2 where it comes again, and so on."""
    by_key, numbers = keys.argsort(kind="stable"), np.empty_like(keys)
    numbers[by_key] = 1 + np.arange(len(keys)) - keys[by_key].searchsorted(keys[by_key])
    return numbers


def random_sample(order: np.ndarray, labelled: Container[int], shown: Container[int] = ()) -> list[int]:
    """The rows that stand for the pile. Those of them that are not `labelled` were skipped.

    `shown` are the rows that were put before the person as random ones. If such a row has no label, it was skipped,
    unless the person stopped before it.
    """
    start = list(takewhile(lambda row: row in labelled or row in shown, map(int, order)))
    reached = max((place for place, row in enumerate(start) if row in labelled and row in shown), default=0)
    sample = start[:reached] + list(takewhile(labelled.__contains__, start[reached:]))
    return sample if sum(row in labelled for row in sample) >= FEWEST else []


def next_random(order: np.ndarray, answered: Container[int], count: int) -> list[int]:
    """The rows that lengthen the sample. `answered` are those with a label, and the random rows that were skipped."""
    return list(islice((row for row in map(int, order) if row not in answered), count))


def mix(
    order: np.ndarray, doubtful: Iterable[int], answered: Collection[int], count: int, every: int = RANDOM_EVERY
) -> list[Proposal]:
    """Random rows and `doubtful` ones by turns, also if they are asked for one at a time."""
    turns = [(len(answered) + place) % every == 0 for place in range(count)]
    drawn = next_random(order, answered, sum(turns))
    taken = {*answered, *drawn}
    chosen = list(islice((row for row in map(int, doubtful) if row not in taken), count - len(drawn)))
    drawn += next_random(order, {*taken, *chosen}, count - len(drawn) - len(chosen))
    queues = {True: drawn, False: chosen}
    proposals = []
    for turn in turns[: len(drawn) + len(chosen)]:
        is_random = turn if queues[turn] else not turn
        proposals.append(Proposal(queues[is_random].pop(0), is_random))
    return proposals
