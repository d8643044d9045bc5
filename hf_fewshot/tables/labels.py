"""Labels as files have them: one class may come in several spellings and types, and a text may have a list."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from ..notes import notify
from .cells import cell_text


def all_labels(targets: Iterable[Any]) -> list[Any]:
    """The labels one after another, also where a text has a list of them."""
    return [label for target in targets for label in (target if isinstance(target, list) else [target])]


def like_classes(targets: Sequence[Any], classes: Sequence[Any]) -> list[Any]:
    """Labels from another source, in the spelling and type of `classes`."""
    known = {spelling_key(label): label for label in classes}

    def converted(label: Any) -> Any:
        if classes and type(classes[0]) in (int, float):
            with suppress(ValueError):
                return type(classes[0])(cell_text(label))
        return cell_text(label) if classes and isinstance(classes[0], str) else label

    return regrouped([known.get(spelling_key(it), converted(it)) for it in all_labels(targets)], targets)


def regrouped(labels: Iterable[Any], targets: Sequence[Any]) -> list[Any]:
    """The reverse of `all_labels`."""
    rest = iter(labels)
    return [list(dict.fromkeys(islice(rest, len(it)))) if isinstance(it, list) else next(rest) for it in targets]


def spelling_key(label: Any) -> str:
    visible = cell_text(label).replace("\u200b", "").replace("\ufeff", "")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split()).removesuffix(".")


def merge_spellings(source: object, labels: list[str]) -> list[str]:
    """Labels that differ only in case, spacing and a closing full stop are one class, under its commonest spelling."""
    spellings: dict[str, Counter[str]] = {}
    for label, count in Counter(labels).items():
        spellings.setdefault(spelling_key(label), Counter())[label] = count
    names: dict[str, str] = {}
    for counts in spellings.values():
        name = max(sorted(counts), key=counts.__getitem__).strip()
        names |= dict.fromkeys(counts, name)
        if len(counts) > 1:
            notify("spellings", f"{source}: {', '.join(map(repr, counts))} are one class, {name!r}.")
    return [names[label] for label in labels]
