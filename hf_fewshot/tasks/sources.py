"""Tasks for meta-training, from files or the Hub, as `datasets` objects."""

import re
from dataclasses import dataclass
from pathlib import Path

import datasets

from ..tables.columns import Columns
from ..tables.extraction import Examples, extract_examples
from ..tables.formats.arrow import load_splits, read_dataset
from ..tables.reading import ENDINGS, is_hub_id
from .splits import advice_for_tasks, find_task, read_split


@dataclass(frozen=True)
class Source:
    """Where one task is.

    Args:
        path: A file, a folder with a file for each split, or a Hub dataset id, perhaps with a subset: `owner/name:sub`.
        name: What messages and `task_sizes` call it. By default, the last part of the path, without its ending.
    """

    path: str
    name: str | None = None
    text_column: str | None = None
    pair_column: str | None = None
    label_column: str | None = None
    train_split: str = "train"
    validation_split: str = "validation"

    @property
    def title(self) -> str:
        endings = "|".join(map(re.escape, (*ENDINGS, ".gz")))
        return self.name or re.sub(f".*:|({endings})+$", "", Path(self.path).name, flags=re.I)

    def hub_id(self, data: Path) -> str | None:
        """The dataset on the Hub, unless the task is in files."""
        return None if find_task(data, self.path, self.train_split) else self.path.partition(":")[0]

    def load(self, data: Path) -> tuple[datasets.Dataset, datasets.Dataset | None]:
        """The training split and any validation split, with the columns `text`, `label` and perhaps `text_pair`."""
        text, label = ((name,) if name else () for name in (self.text_column, self.label_column))
        columns = Columns(text, self.pair_column, label)
        names = (self.train_split, self.validation_split)
        path = find_task(data, self.path, self.train_split)
        if path is None and not is_hub_id(self.path, data):
            raise FileNotFoundError(
                f"'{self.path}' is not a file in {data}, nor a folder there with a {self.train_split} file or folder. "
                "Give --data the folder that has it."
            )
        with advice_for_tasks():
            if path is not None:
                examples = [read_split(path, name, columns) for name in names]
            else:
                splits = load_splits(self.path)
                tables = (read_dataset(self.path, splits, name, name) if name in splits else None for name in names)
                examples = [None if table is None else extract_examples(table, columns) for table in tables]
        train, validation = (None if part is None else _as_dataset(part) for part in examples)
        if train is None or (validation is None and self.validation_split != Source.validation_split):
            raise ValueError(f"The task '{self.path}' has no split named {names[train is not None]!r}.")
        return train, validation


def _as_dataset(examples: Examples) -> datasets.Dataset:
    rows = [(text,) if isinstance(text, str) else text for text in examples.texts]
    # Encoding replaces half an emoji (a lone surrogate), which Arrow refuses.
    parts = [[text.encode(errors="replace").decode() for text in part] for part in zip(*rows, strict=True)]
    columns = dict(zip(("text", "text_pair"), parts, strict=False))
    return datasets.Dataset.from_dict(columns | {"label": examples.labels})
