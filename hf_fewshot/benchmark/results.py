"""One model's result file. It is rewritten whole after every figure, so a stopped run loses at most one."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from typing_extensions import Self

from ..hub.staging import staged_file
from .intervals import summary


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

    @classmethod
    def open(cls, path: Path, protocol: dict[str, Any]) -> Self:
        """The result so far, which must be of the same protocol."""
        if not path.exists():
            return cls(path.stem, protocol)
        result = cls.read(path)
        for key, value in protocol.items():
            if result.protocol.get(key) != value:
                raise ValueError(f"{path} has {key}={result.protocol.get(key)}, not {value}. Give another --output.")
        result.name = path.stem
        return result

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(asdict(self), indent=1)
        with staged_file(path) as staged:
            staged.write_text(re.sub(r"\[\n[-\d.,\s]+\]", lambda numbers: "".join(numbers[0].split()), text) + "\n")

    def has(self, task: str, shots: int, identity: dict[str, str], path: Path) -> bool:
        """Whether this figure is measured. If so, it must be with the model and the data of `identity`."""
        if (cell := self.cells.get(task, {}).get(str(shots))) is None:
            return False
        if changed := [key for key, value in identity.items() if cell[key] != value]:
            raise ValueError(
                f"The {changed[0]} of {task} is not the one that {path} was measured with. "
                "Give another --output or another name, or remove that file."
            )
        return True

    def add(
        self, task: str, shots: int, identity: dict[str, str], scores: dict[str, list[float]], model: dict[str, Any]
    ) -> None:
        """The draws of `scores` follow any that this figure has."""
        cell = self.cells.setdefault(task, {}).setdefault(str(shots), dict(identity))
        for metric, new in scores.items():
            draws = cell[metric]["draws"] + new if metric in cell else new
            cell[metric] = summary([draws]) | {"draws": draws}
        self.models.setdefault(identity["model"], model)

    def scores(self, task: str, shots: int, metric: str = "accuracy") -> list[float]:
        return self.cells[task][str(shots)][metric]["draws"]
