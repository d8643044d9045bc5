"""Get the classifier for a command: fit one to examples, or load a saved one."""

from itertools import islice
from typing import TYPE_CHECKING, Any

from ..tables.descriptions import read_descriptions
from ..tables.extraction import Examples, Fields
from ..tables.labels import all_labels, like_classes, merge_spellings
from .checks import check_model, not_fitted

if TYPE_CHECKING:
    from ..classifier import FewShotClassifier

_SAMPLE = 200  # rows


def learn(
    examples: Examples, model: str | None, descriptions: str | None, classes: list[str] | None, **params: Any
) -> "FewShotClassifier":
    """`descriptions` is a file, `classes` need no example, and `params` are the classifier's."""
    check_model(model)
    more, described = _more_classes(all_labels(examples.labels), classes, descriptions)

    from ..classifier import FewShotClassifier

    return FewShotClassifier(model, descriptions=described, progress=True, **params).fit(*examples, more)


def choose_model(model: str | None, examples: Examples, pile: Fields) -> str:
    """The one that was given, or else the one for the language of the examples and of the pile."""
    if model is not None:
        return model

    from ..classifier.readability import default_model

    rows = islice(pile.table.rows(), 0, None, 1 + pile.table.size // _SAMPLE)
    return default_model(examples.texts, list(filter(None, map(pile.text, rows))))


def learn_more(
    folder: str, examples: Examples, descriptions: str | None, classes: list[str] | None, **params: Any
) -> "FewShotClassifier":
    classifier = load_fitted(folder, **params)
    labels = like_classes(examples.labels, known := classifier.classes_.tolist())
    more, described = _more_classes(known + all_labels(labels), classes, descriptions)
    every = {label: (described or {}).get(label, "") for label in known + all_labels(labels) + more}
    return classifier.set_params(descriptions=described).partial_fit(examples.texts, labels, every)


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
