"""Get the classifier for a command: fit one to examples, or load a saved one."""

import re
from collections.abc import Container
from itertools import islice
from typing import TYPE_CHECKING, Any

from ..tables.descriptions import read_descriptions
from ..tables.extraction import Examples, Fields, Text
from ..tables.labels import all_labels, like_classes, merge_spellings
from .checks import check_model, not_fitted

if TYPE_CHECKING:
    from ..classifier import FewShotClassifier

_SAMPLE = 200  # rows
_SMALLEST_PILE = 100
_SHARE = re.compile(r"(.+?)= *(\d*\.?\d+) *%? *(?:,|$)")


def learn(
    examples: Examples,
    model: str | None,
    descriptions: str | None,
    classes: list[str] | None,
    *,
    class_prior: list[str] | None = None,
    unlabelled: list[Text] | None = None,
    **params: Any,
) -> "FewShotClassifier":
    """`descriptions` is a file, `classes` need no example, and `params` are the classifier's."""
    check_model(model)
    more, described = _more_classes(labels := all_labels(examples.labels), classes, descriptions)
    prior = _read_prior(class_prior, labels + more)

    from ..classifier import FewShotClassifier

    classifier = FewShotClassifier(model, descriptions=described, class_prior=prior, progress=True, **params)
    return classifier.fit(*examples, more, unlabelled=unlabelled)


def sample_pile(pile: Fields, places: Container[int] | None = None) -> list[Text]:
    """What a fit reads of the texts to label, or of those in some `places`. Too few show nothing of their classes."""
    from ..runtime.texts import UNLABELLED_SAMPLE, steady_sample

    rows = (row for row in pile.table.rows() if places is None or row.place in places)
    sample = steady_sample(filter(None, map(pile.text, rows)), UNLABELLED_SAMPLE)
    return sample if len(sample) >= _SMALLEST_PILE else []


def choose_model(model: str | None, examples: Examples, pile: Fields) -> str:
    """The one that was given, or else the one for the language of the examples and of the pile."""
    if model is not None:
        return model

    from ..classifier.readability import default_model

    rows = islice(pile.table.rows(), 0, None, 1 + pile.table.size // _SAMPLE)
    return default_model(examples.texts, list(filter(None, map(pile.text, rows))))


def learn_more(
    folder: str,
    examples: Examples,
    descriptions: str | None,
    classes: list[str] | None,
    *,
    class_prior: list[str] | None,
    unlabelled: list[Text] | None,
    **params: Any,
) -> "FewShotClassifier":
    classifier = load_fitted(folder, **params)
    labels = like_classes(examples.labels, known := classifier.classes_.tolist())
    more, described = _more_classes(known + all_labels(labels), classes, descriptions)
    every = {label: (described or {}).get(label, "") for label in known + all_labels(labels) + more}
    classifier.set_params(descriptions=described, class_prior=_read_prior(class_prior, list(every)))
    return classifier.partial_fit(examples.texts, labels, every, unlabelled=unlabelled)


def _read_prior(given: list[str] | None, labels: list[Any]) -> str | dict[Any, float] | None:
    if not given or given in (["equal"], ["examples"]):
        return given[0] if given else None
    if not (text := ",".join(given)) or _SHARE.sub("", text):
        raise ValueError(f"--class-prior must be examples, equal, or shares such as 'other=70,bug=30', not {text!r}.")
    names, shares = zip(*_SHARE.findall(text), strict=True)
    return dict(zip(like_classes(list(map(str.strip, names)), labels), map(float, shares), strict=True))


def _more_classes(
    labels: list[Any], classes: list[str] | None, descriptions: str | None
) -> tuple[list[Any], dict[Any, str] | None]:
    more = like_classes(merge_spellings("--class", classes or []), labels)
    return more, read_descriptions(descriptions, labels + more) if descriptions else None


def load_fitted(name: str, **params: Any) -> "FewShotClassifier":
    from ..classifier import FewShotClassifier

    if not hasattr(loaded := FewShotClassifier.from_pretrained(name, progress=True, **params), "classes_"):
        raise not_fitted(name)
    return loaded
