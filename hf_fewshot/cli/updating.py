"""`classify --update`: tell the user's corrections from our own predictions, and make examples of them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from itertools import product
from typing import TYPE_CHECKING, Any

from ..notes import listening, notify
from ..tables.corrections import Answer, Labelled, our_columns
from ..tables.extraction import Examples, Fields, Text
from ..tables.labels import all_labels, consistent, like_classes, spelling_key
from ..tables.table import Table
from .inputs import Inputs
from .labelling import Question, labelled
from .learning import sample_pile
from .messages import note
from .results import Extras

if TYPE_CHECKING:
    from ..classifier import FewShotClassifier

Labels = dict[int, Any]  # by the rows' places
Learner = Callable[[Examples, list[Text]], "FewShotClassifier"]

_REPRODUCED = 0.9  # the share of confidences that must come out again, if this is the classifier that gave them
_DRIFT = 0.04  # of a confidence, if some rows of the pile that the fit read have since been changed or removed


def with_corrections(earlier: Labelled, inputs: Inputs, learn: Learner, separator: str | None) -> tuple[Inputs, Labels]:
    """The inputs with the corrected rows among the examples, and those rows' labels."""
    name, several = earlier.table.name, any(isinstance(target, list) for target in inputs.support.labels)
    answers = earlier.answers(separator := separator or (";" if several else None))
    unscored = {place for place, it in answers.items() if it.label is not None and it.confidence is None}
    guesses = {place: it for place, it in answers.items() if it.label is not None and it.confidence is not None}
    guesses = {place: it for place, it in guesses.items() if not it.for_review}
    typed = {
        place
        for place in unscored - inputs.known.keys()
        if not earlier.has_record or answers[place].recorded is not None
    }
    if typed and all(answer.confidence is None for answer in answers.values()):
        raise ValueError(f"The column 'confidence' of {name} is empty, so corrections cannot be told from predictions.")

    if earlier.has_record:
        written = {place: answers[place].recorded for place in unscored & inputs.known.keys()}
        written |= {place: it.label if it.recorded is None else it.recorded for place, it in guesses.items()}
    else:
        pile = sample_pile(inputs.queries, unscored | {place for place, it in answers.items() if it.confidence})
        labels_then = {place: answers[place].label for place in unscored}
        written = _written(inputs, labels_then, guesses, pile, learn, separator)
    corrections = {
        place: it.label
        for place, it in answers.items()
        if it.label is not None and not _same(it.label, written.get(place))
    }

    labels = like_classes(list(corrections.values()), all_labels(inputs.support.labels))
    inputs = _with_labels(inputs, inputs.known | dict(zip(corrections, labels, strict=True)))
    rest = [
        answers[row.place] for row in earlier.table.rows() if row.place not in inputs.known and inputs.queries.text(row)
    ]
    new = sum(it.label is None and it.confidence is None for it in rest)
    note(
        f"Corrected rows, which are examples: {len(corrections)}. "
        f"New rows: {new}. Predictions replaced: {len(rest) - new}."
    )
    return inputs, corrections


@contextmanager
def updated(earlier: Labelled, labelling: AbstractContextManager[Table], corrections: Labels) -> Iterator[Table]:
    with labelling as fresh:
        yield earlier.updated(fresh, corrections)


def note_earlier_predictions(table: Table) -> None:
    if our_columns(table):
        advice = "To learn from your corrections and replace the rest, run `classify` with --update."
        notify("earlier predictions", f"{table.name} has predictions already, which are not used.", advice)


def _written(
    inputs: Inputs,
    unscored: Labels,
    guesses: dict[int, Answer],
    pile: list[Text],
    learn: Learner,
    separator: str | None,
) -> Labels:
    """What we wrote into a table that has no record of it. The same examples give the same predictions again.

    A label cell and its row's `prediction` were equal then. Either may have been changed since, so both are tried.
    So are a fit that reads the `pile`, and one that does not.
    """
    given = {place: label for place, label in inputs.known.items() if place in unscored}
    if not guesses:
        return given
    note("The earlier predictions are made again, to find those that were changed.")
    rounded = all(round(it.confidence or 0, 2) == it.confidence for it in guesses.values())
    attempts, doubtful = [given], []
    if given and not all(_same(label, given.get(place)) for place, label in unscored.items()):
        attempts.append(
            dict(zip(unscored, like_classes(list(unscored.values()), all_labels(given.values())), strict=True))
        )
    written = given | {place: it.label for place, it in guesses.items()}
    tolerance = 0.006 if rounded else 0.0005

    @cache
    def predicted(attempt: int, with_pile: bool) -> dict[int, Answer]:
        classifier = partial(learn, _with_labels(inputs, attempts[attempt]).support, pile if with_pile else [])
        return _predicted(inputs.queries, guesses, classifier, separator)

    ways = [(True, 0.0), (False, 0.0), (True, _DRIFT)] if pile else [(False, 0.0)]
    for (with_pile, drift), (attempt, labels) in product(ways, enumerate(attempts)):
        again = predicted(attempt, with_pile)
        close = {place for place, it in again.items() if _is_close(it, guesses[place], tolerance, drift)}
        doubtful = [place for place, it in again.items() if not _same(it.label, guesses[place].label)]
        if len(close) >= _REPRODUCED * len(again) - 1 and 2 * len(close) > len(again):
            doubtful = [place for place in doubtful if place not in close]
            written |= labels | {place: again[place].label for place in close}
            break
    if doubtful:
        table = inputs.queries.table
        cause = (
            f"{table.name}: predictions that may be corrections, but are replaced: {len(doubtful)}, the first on "
            f"{table.unit} {doubtful[0]}. Their text, the examples, the model or its options are not as they were."
        )
        notify("doubtful corrections", cause, "To keep one, delete its confidence and run this again.")
    return written


def _predicted(
    queries: Fields, guesses: dict[int, Answer], learn: Callable[[], "FewShotClassifier"], separator: str | None
) -> dict[int, Answer]:
    """What that classifier says of the rows that have a guess."""
    others = dict.fromkeys(row.place for row in queries.table.rows() if row.place not in guesses)
    with (
        listening(lambda _: None),
        labelled(queries, [Question(learn(), others)], Extras(separator=separator)) as table,
    ):
        return {place: it for place, it in Labelled(table).answers(separator).items() if it.confidence is not None}


def _with_labels(inputs: Inputs, known: Labels) -> Inputs:
    """With these rows as the table's own examples. Those from another file come first, and stay."""
    queries, support, before = inputs
    kept = len(support.texts) - len(before)
    texts = {row.place: queries.text(row) for row in queries.table.rows() if row.place in known}
    labels = consistent(queries.table.name, [*support.labels[:kept], *map(known.get, texts)])
    pairs = zip([*support.texts[:kept], *texts.values()], labels, strict=True)
    examples = [(text, label) for text, label in pairs if text is not None]
    support = Examples([text for text, _ in examples], [label for _, label in examples])
    return Inputs(queries, support, dict(zip(texts, labels[kept:], strict=True)))


def _is_close(again: Answer, written: Answer, tolerance: float, drift: float) -> bool:
    """With `drift`, a close call may have gone the other way, so another label there proves no correction."""
    confidence = again.confidence or 0
    may_have_turned = drift and confidence < 0.5 + 2 * drift and not _same(again.label, written.label)
    return abs(confidence - (written.confidence or 0)) <= tolerance + drift and not may_have_turned


def _same(one: Any, other: Any) -> bool:
    keys = [set(map(spelling_key, all_labels([target]))) for target in (one, other)]
    return keys[0] == keys[1]
