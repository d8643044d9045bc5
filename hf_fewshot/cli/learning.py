"""Get the classifier for a command: fit one to examples, or load a saved one."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.descriptions import read_descriptions
from ..data.extraction import Examples
from ..hub.shipped import shipped_folders
from ..hub.staging import whole_checkpoint

if TYPE_CHECKING:
    from ..classifier import FewShotClassifier


def learn(examples: Examples, model: str | None, descriptions: str | None, **params: Any) -> "FewShotClassifier":
    """`descriptions` is a file, and `params` are the classifier's."""
    if model is not None and model not in shipped_folders() and not Path(model).expanduser().is_file():
        _check_folder(model, hub_id=r"\w[\w.-]*(/\w[\w.-]*)?")
    described = read_descriptions(descriptions, examples.labels) if descriptions else None

    from ..classifier import FewShotClassifier

    return FewShotClassifier(model, descriptions=described, progress=True, **params).fit(*examples)


def check_saved(name: str) -> None:
    """Raise what can be told without loading anything."""
    if name in shipped_folders():
        raise _not_fitted(name)
    _check_folder(name, hub_id=r"\w[\w.-]*/\w[\w.-]*")


def load_fitted(name: str, **params: Any) -> "FewShotClassifier":
    from ..classifier import FewShotClassifier

    if not hasattr(loaded := FewShotClassifier.from_pretrained(name, progress=True, **params), "classes_"):
        raise _not_fitted(name)
    return loaded


def _check_folder(name: str, hub_id: str) -> None:
    if not (folder := Path(name).expanduser()).is_dir():
        if not re.fullmatch(hub_id, name):
            raise ValueError(f"'{name}' is not a folder with a model, and not a Hub id.")
    elif not (whole_checkpoint(folder) / "config.json").exists():
        raise ValueError(f"'{name}' is not a model: it has no config.json.")


def _not_fitted(name: str) -> ValueError:
    return ValueError(f"'{name}' has not learned any classes. Run `hf-fewshot fit` with it as --model first.")
