"""What can be told about a command's arguments without reading a table or loading a model."""

import json
import os
import re
import stat
import sys
from pathlib import Path
from typing import TextIO

from ..hub.shipped import shipped_folders
from ..hub.staging import check_file_destination, whole_checkpoint
from ..jobs.learner import not_fitted
from ..jobs.overwriting import check_report_replaceable
from ..tables.reading import STANDARD_INPUT
from ..tables.writing import check_writable


def check_output(output: Path | None, *inputs: str | None) -> None:
    if output is not None:
        check_writable(output)
    check_inputs(output, *inputs)


def check_page(output: Path | None, overwrite: bool, *inputs: str | None) -> None:
    check_inputs(output, *inputs)
    if output is None:
        return
    check_file_destination(output)
    if not is_page(output):
        raise ValueError(f"The report is a web page. Use a name that ends in .html, not {output}.")
    if not overwrite:
        check_report_replaceable(output)


def is_page(output: Path) -> bool:
    return output.suffix.lower() in (".html", ".htm")


def check_inputs(output: Path | None, *inputs: str | None) -> None:
    if inputs.count(STANDARD_INPUT) > 1:
        raise ValueError("Standard input can be read only once. Give '-' for one input, and files for the others.")
    read = [_status(sys.stdin if name == STANDARD_INPUT else Path(name).expanduser()) for name in inputs if name]
    written = _status(output or sys.stdout)
    if not written or not any(os.path.samestat(written, own) for own in read if own):
        return
    if output:
        raise ValueError(f"-o {output} would overwrite an input. Choose another name.")
    if stat.S_ISREG(written.st_mode):
        raise ValueError("The output is redirected into an input. Give -o and another name.")


def _status(file: Path | TextIO) -> os.stat_result | None:
    try:
        return file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
    except (AttributeError, OSError, ValueError):  # It is missing, or is no file.
        return None


def is_saved(name: str) -> bool:
    folder = Path(name).expanduser()
    return folder.is_dir() and (whole_checkpoint(folder) / "config.json").exists()


def check_separator(folder: str, separator: str | None) -> None:
    """Without one, a cell with two labels would become a new class of a classifier that gives several."""
    try:
        problem = json.loads((whole_checkpoint(Path(folder).expanduser()) / "config.json").read_bytes())["problem_type"]
    except (KeyError, TypeError, ValueError):  # Loading names what is wrong with a damaged file.
        return
    if separator is None and problem == "multi_label_classification":
        raise ValueError(f"'{folder}' gives a text several labels. Say what stands between them: --label-separator ';'")


def check_model(model: str | None) -> None:
    if model is not None and model not in shipped_folders() and not Path(model).expanduser().is_file():
        _check_folder(model, hub_id=r"\w[\w.-]*(/\w[\w.-]*)?")


def check_saved(name: str) -> None:
    if name in shipped_folders():
        raise not_fitted(name)
    _check_folder(name, hub_id=r"\w[\w.-]*/\w[\w.-]*")


def _check_folder(name: str, hub_id: str) -> None:
    if not Path(name).expanduser().is_dir():
        if not re.fullmatch(hub_id, name):
            raise ValueError(f"'{name}' is not a folder with a model, and not a Hub id.")
    elif not is_saved(name):
        raise ValueError(f"'{name}' is not a model: it has no config.json.")
