"""Hold examples out, a fold at a time, to see what a head makes of texts that it has not seen."""

from collections.abc import Iterator

import numpy as np

from .evidence import Evidence

MOST_FOLDS = 10

Fold = tuple[np.ndarray, Evidence]  # the rows that are held out, and the evidence without them


def fold_numbers(evidence: Evidence, tokens: np.ndarray) -> np.ndarray:
    """[texts]: the fold of each. Copies of a text lie side by side in `tokens` [texts, length], and share a fold."""
    first = np.r_[True, (tokens[1:] != tokens[:-1]).any(1)]
    groups = first.cumsum() - 1
    if evidence.multi_label:
        return groups % MOST_FOLDS
    owners = np.array([min(own, default=-1) for own in evidence.examples.lists()])[first]
    order = owners.argsort(kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
    return ranks[order.argsort()][groups] % MOST_FOLDS


def folds(evidence: Evidence, numbers: np.ndarray, most: int) -> Iterator[Fold]:
    """Those that the `numbers` mark, until `most` rows have been held out.

    Up to ten examples a class, a fold leaves one out of each. The last example of a class always stays.
    """
    members = evidence.members
    for fold in range(MOST_FOLDS):
        held = evidence.is_example & (numbers == fold)
        emptied = evidence.without(held).examples.sizes() == 0
        held[members.texts[emptied[members.classes]]] = False
        rows = np.flatnonzero(held)
        if len(rows) > most:
            rows = rows[np.linspace(0, len(rows) - 1, most).round().astype(int)]
        if len(rows):
            yield rows, evidence.without(held)
            most -= len(rows)
