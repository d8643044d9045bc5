"""Find a task's labelled splits on disk: a folder with a file for each, one file, or the papers' own files."""

import json
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ..notes import advising
from ..tables.columns import Columns
from ..tables.decoding import read_text
from ..tables.extraction import Examples, Fields, extract_examples
from ..tables.reading import ENDINGS, read_table
from ..tables.table import Row

SupportSets = dict[tuple[int, int], Examples]  # by shots and number

# The labels of each split in Bao et al.'s files, as TART's released code divides them.
_CLASS_SPLITS = {
    "huffpost.json": {"validation": range(5), "train": range(5, 25), "test": range(25, 41)},
    "amazon.json": {"validation": range(5), "test": range(5, 14), "train": range(14, 24)},
    "reuters.json": {"train": range(15), "validation": range(15, 20), "test": range(20, 31)},
    "20news.json": {"validation": range(5), "train": range(5, 13), "test": range(13, 20)},
}
_ADVICE = {
    "header": "Give it one, with 'text' and 'label'.",
    "no header": "",
    "header rows": "",
    "several labels": "A task takes one label a text.",
    "joined labels": "",
    "encoding": "If that is wrong, save it as UTF-8.",
    "sheet": "Save the one with the task on its own.",
} | {
    f"{count} {role} {noun}": f"Call it '{role}', or in a recipe name it as {role}_column."
    for role in ("text", "pair", "label")
    for count, noun in (("no", "column"), ("several", "columns"))
}


def advice_for_tasks(*silent: str) -> AbstractContextManager[None]:
    """The commands that read tasks have no flags for reading, so they advise otherwise. `silent` are kinds of note."""
    return advising(_ADVICE, *silent)


def check_data_folder(data: Path) -> None:
    if not data.is_dir():
        raise NotADirectoryError(f"There is no folder {data}.")


def find_task(data: Path, name: str, *splits: str) -> Path | None:
    """The file `name`, or the folder `name` that has one of `splits`, in `data` or one of its folders."""
    check_data_folder(data)
    for parents in ([data], sorted(data.iterdir())):
        paths = [parent / Path(name + ending).expanduser() for parent in parents for ending in ("", ".json")]
        found = [path for path in paths if path.is_file() or any(split_file(path, split) for split in splits)]
        if len(found) > 1:
            raise ValueError(f"The task {name!r} could be {found[0]} or {found[1]}. Give --data the folder of one.")
        if found:
            return found[0]
    return None


def split_file(folder: Path, split: str) -> Path | None:
    """The file or folder of a split, or the file of LEOPARD's test set, which its makers call `eval`."""
    names = [f"{split}{ending}{packing}" for ending in ENDINGS for packing in ("", ".gz")]
    names += [f"{folder.name}_eval.json"] if split == "eval" else []
    files = (folder / name for name in names if (folder / name).is_file())
    return next(files, folder / split if (folder / split).is_dir() else None)


def read_split(task: Path, split: str, columns: Columns) -> Examples | None:
    """The examples of one split, or `None` if the task has no such split. A lone file is all `train`."""
    if task.name in _CLASS_SPLITS:
        return _read_corpus(task, _CLASS_SPLITS[task.name].get(split))
    file = split_file(task, split) if task.is_dir() else task if split == "train" else None
    return None if file is None else extract_examples(read_table(file, columns), columns._replace(verbatim=True))


def read_support_task(folder: Path) -> tuple[SupportSets, Examples]:
    """The support sets that a task comes with, and its test set.

    They are LEOPARD's own files (Bansal, Jha and McCallum, COLING 2020), or a `support` and a `test` table.
    """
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


def _read_corpus(path: Path, classes: range | None) -> Examples | None:
    """JSON Lines whose `text` is a list of tokens and whose `label` is a number."""
    if classes is None:
        return None
    table = read_table(path, Columns())
    texts, labels = [], []
    for line, cells in table.rows():
        row: dict[str, Any] = dict(zip(table.header, cells, strict=True))
        try:
            label, text = int(row["label"]), row["text"] if isinstance(row["text"], str) else " ".join(row["text"])
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"{path}, line {line}: expected tokens as 'text' and a number as 'label'.") from None
        if label in classes:
            texts.append(text)
            labels.append(label)
    if missing := set(classes) - set(labels):
        raise ValueError(f"{path} is not Bao et al.'s whole corpus: it has no text with the label {min(missing)}.")
    return Examples(list(texts), labels)
