"""Tasks that come with their support sets, as LEOPARD's do (Bansal, Jha and McCallum, COLING 2020)."""

import json
import re
from pathlib import Path

from ..tables.columns import Columns
from ..tables.decoding import read_text
from ..tables.extraction import Examples, Fields
from ..tables.reading import read_table
from ..tables.table import Row
from .splits import read_split, split_file

SupportSets = dict[tuple[int, int], Examples]  # by shots and number


def read_support_task(folder: Path) -> tuple[SupportSets, Examples]:
    """The support sets and the test set: from LEOPARD's own files, or from a `support` and a `test` table."""
    if (official := split_file(folder, "eval")) is not None:
        names = (re.fullmatch(r".*_train_(\d+)_(\d+)\.json", file.name) for file in folder.iterdir())
        sets = {(int(name[2]), int(name[1])): _read_official(folder / name[0]) for name in names if name}
        # One of the official files is empty.
        return {key: examples for key, examples in sets.items() if examples.texts}, _read_official(official)

    support, test = split_file(folder, "support"), read_split(folder, "test", Columns())
    if support is None or test is None:
        raise FileNotFoundError(f"{folder} needs a support file and a test file, such as test.jsonl.")
    table = read_table(support, Columns())
    groups: dict[tuple[int, int], list[Row]] = {}
    try:
        shots, number = table.header.index("shots"), table.header.index("split")
        for row in table.rows():
            groups.setdefault((int(row.cells[shots]), int(row.cells[number])), []).append(row)
    except (TypeError, ValueError):
        raise ValueError(f"Every row of {support} needs whole numbers in the columns 'shots' and 'split'.") from None
    fields = Fields(table, Columns(), labelled=True)
    return {key: fields.examples(rows) for key, rows in groups.items()}, test


def _read_official(path: Path) -> Examples:
    try:
        rows = json.loads(read_text(path).strip() or "[]")
        texts = [(row["sentence1"], row["sentence2"]) if "sentence2" in row else row["sentence1"] for row in rows]
        return Examples(texts, [str(row["label"]) for row in rows])
    except (json.JSONDecodeError, KeyError, TypeError):
        raise ValueError(f"{path} is not a JSON list of objects with 'sentence1' and 'label'.") from None
