"""What `classify` says at the end: how many rows each class has, and how many are doubtful."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..tables.cells import cell_text, shortened
from ..tables.labels import all_labels
from .messages import note

if TYPE_CHECKING:
    from ..runtime.counts import Tally
    from ..runtime.decisions import Decisions
    from ..runtime.head import FittedHead
    from ..runtime.labelling import Chunk

_DOUBTFUL = 0.6  # a confidence
_SHOWN_CLASSES = 20


class Summary:
    """`examples` are the labels that were learned from, and `given` those that rows of the table had already."""

    def __init__(self, examples: Iterable[Any], given: Iterable[Any]) -> None:
        self.examples, self.given = Counter(all_labels(list(examples))), Counter(all_labels(list(given)))
        self.predicted: Counter[Any] = Counter()
        self.tally: Tally | None = None
        self.doubtful = 0

    def add(self, head: "FittedHead", chunk: "Chunk", decisions: "Decisions") -> None:
        from ..runtime.counts import Tally

        self.tally = self.tally or Tally(head)
        self.tally.add(chunk.probabilities)
        self.predicted.update(all_labels(decisions.labels[decisions.doubts == ""].tolist()))
        self.doubtful += int((decisions.confidence < _DOUBTFUL).sum())

    def show(self, title: str = "") -> None:
        if not self.tally or not self.tally.texts:
            return
        counts = {label: [own + self.given[label] for own in count] for label, count in self.tally.counts().items()}
        lines = [(shortened(title, 40) or "class", "examples", "predicted", "estimated", "95% interval")]
        for label in sorted(counts, key=lambda label: -counts[label][0])[:_SHOWN_CLASSES]:
            estimate, low, high = counts[label]
            numbers = (f"{number:,}" for number in (self.examples[label], self.predicted[label], estimate))
            lines.append((shortened(cell_text(label), 40), *numbers, f"{low:,} to {high:,}"))  # type: ignore[arg-type]
        width = max(len(line[0]) for line in lines)
        for name, *numbers_shown, interval in lines:
            note(f"{name:{width}}{''.join(f'{number:>11}' for number in numbers_shown)}  {interval}")
        if len(counts) > _SHOWN_CLASSES:
            note(f"[{len(counts) - _SHOWN_CLASSES:,} smaller classes]")
        if self.given:
            note("The estimates are for all rows, with those that had a label.")
        note(f"Doubtful rows, with a confidence below {_DOUBTFUL}: {self.doubtful:,} of {self.tally.texts:,}.")
