"""One model's result file. It is rewritten whole after every figure, so a stopped run loses at most one."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from ..hub.staging import staged_file


@dataclass
class Result:
    """`cells[task][shots]` has each draw's scores, their summaries, and fingerprints of the `data` and the `model`.

    `models[fingerprint]` says what that model is, and with what it was trained and scored.
    """

    name: str
    protocol: dict[str, Any]
    models: dict[str, Any] = field(default_factory=dict)
    cells: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(**json.loads(path.read_bytes()))
        except (TypeError, ValueError):
            raise ValueError(f"{path} is not a result file. Give another --output, or another name.") from None

    def write(self, path: Path) -> None:
        text = json.dumps(asdict(self), indent=1)
        with staged_file(path) as staged:
            staged.write_text(re.sub(r"\[\n[-\d.,\s]+\]", lambda numbers: "".join(numbers[0].split()), text) + "\n")

    def cell(self, task: str, shots: int) -> dict[str, Any] | None:
        return self.cells.get(task, {}).get(str(shots))

    def scores(self, task: str, shots: int, metric: str = "accuracy") -> list[float]:
        return self.cells[task][str(shots)][metric]["draws"]
