"""Divide a pile with no labels into groups of like texts, to show what is in it and what to label first."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from math import log
from typing import NamedTuple

import numpy as np

from ..core.arrays import unit_rows
from ..core.heads.membership import Membership
from ..core.shares import apportion
from ..core.texts import Text, as_read, joined, spelling

_SAMPLE = 3000  # texts, from which the sizes of a larger pile's groups are scaled up
_RUNS, _ROUNDS = 3, 50  # of k-means
_WORDS, _CHARACTERS = 5, 2000
# Two signs of a script that has no spaces, or a run of letters, but not the "don" of "don't".
_WORD = re.compile(r"[\u3040-\u9fff]{2}|[^\W\d_]{3,}(?![^\W\d_]|['\u2019]t)")
_SMALL_WORDS = """
    about after again against all already also although always among and another any anyone anything are around because
    been before being between both but can cannot could did does done down during each either else enough even ever
    every few for from get had has have her here him his how however into its just many may might more most much must
    never nor not nothing now off once one only other others our out over own per please same she should since some
    someone something still such than that the their them then there these they this those though through too two under
    until very via was well were what when where whether which while who whose why will with within without would yet
    you your
"""


class Group(NamedTuple):
    """Texts that are like each other."""

    position: int  # of its most typical text
    size: int
    words: list[str]  # that are common in it, and rarer in the others


def find_groups(
    texts: Sequence[Text], count: int, embed: Callable[[list[int]], np.ndarray], clean_mail: bool = True
) -> list[Group]:
    """At most `count` groups, the largest first, by k-means. `embed` takes positions. Blank texts are left out."""
    present = np.array([position for position, text in enumerate(texts) if joined(text).strip()], int)
    sample = np.sort(np.random.default_rng(0).permutation(present)[: max(_SAMPLE, 10 * count)]).tolist()
    repeats: dict[str, list[int]] = {}
    for position in sample:
        repeats.setdefault(spelling(texts[position]), []).append(position)
    if not repeats:
        return []
    firsts, weights = [own[0] for own in repeats.values()], np.array(list(map(len, repeats.values())))
    embeddings = embed(firsts)
    points = unit_rows(embeddings - embeddings.mean(0))
    clusters = _clusters(points, min(count, len(points)))
    sizes = apportion(np.array([weights[rows].sum() for rows in clusters]), len(present))
    words = _words(as_read((texts[position] for position in firsts), clean_mail))
    usual, groups = _shares(words), []
    for rows, size in zip(clusters, sizes.tolist(), strict=True):
        typical = rows[(points[rows] @ points[rows].mean(0)).argmax()]
        groups.append(Group(firsts[typical], size, _telling_words([words[row] for row in rows], usual)))
    return sorted(groups, key=lambda group: (-group.size, group.position))


def _clusters(points: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows of each, from the best of a few runs of k-means on the unit sphere. Equal points make fewer."""
    generator = np.random.default_rng(0)
    runs = (_settled(points, _spread_out(points, count, generator)) for _ in range(_RUNS))
    owners = max((points @ centers.T for centers in runs), key=lambda cosines: cosines.max(1).sum()).argmax(1)
    return [np.flatnonzero(owners == owner) for owner in np.unique(owners)]


def _spread_out(points: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    """Points to start from. Each is the best of a few that are drawn far from the earlier ones (k-means++)."""
    chosen, distances = [], np.full(len(points), 2.0)
    for _ in range(count):
        drawn = generator.choice(len(points), 2 + int(log(count)), p=distances / distances.sum())
        outcomes = np.minimum(distances, 1 - points[drawn] @ points.T).clip(min=1e-9)
        best = outcomes.sum(1).argmin()
        chosen.append(drawn[best])
        distances = outcomes[best]
    return points[chosen]


def _settled(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """The centers, once each lies in the middle of the points that are nearest to it."""
    for _ in range(_ROUNDS):
        owners = (points @ centers.T).argmax(1)
        moved = unit_rows(Membership(np.arange(len(points)), owners, (len(points), len(centers))).sums(points))
        if np.array_equal(moved, centers):
            break
        centers = moved
    return centers


def _words(texts: list[Text]) -> list[set[str]]:
    small = set(_SMALL_WORDS.split())
    return [set(_WORD.findall(joined(text)[:_CHARACTERS].lower())) - small for text in texts]


def _telling_words(texts: list[set[str]], usual: dict[str, float]) -> list[str]:
    gains = {word: share * log(share / usual[word]) for word, share in _shares(texts).items() if share > usual[word]}
    return sorted(gains, key=lambda word: (-gains[word], word))[:_WORDS]


def _shares(texts: list[set[str]]) -> dict[str, float]:
    """Of the texts that have each word."""
    return {word: count / len(texts) for word, count in Counter(word for own in texts for word in own).items()}
