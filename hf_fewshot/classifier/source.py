"""From a classifier's parameters to a view of the model that they name."""

import copy
import os
from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import torch

from ..hub.checkpoint import Checkpoint
from ..hub.shipped import DEFAULT_MODEL
from ..modeling import FewShotModel, load_model
from ..modeling.devices import find_device
from ..modeling.encoder.tokens import Text
from ..modeling.io.loading import opened
from ..modeling.registry import untrained_head
from ..runtime.windows import joined_length
from .readability import default_model
from .sharing import shared_view

_DEFAULT_WINDOWS = 4  # for the default model, the one on which they were shown to gain


class ModelSource(NamedTuple):
    """The fields are parameters of `FewShotClassifier`."""

    model: str | os.PathLike[str] | FewShotModel | None
    max_length: int | None
    windows: int | None
    prefix: str | None
    device: str | torch.device | None
    dtype: str | torch.dtype | None

    def load(self, *texts: Sequence[Text]) -> FewShotModel:
        """With no model named, these groups of texts choose it."""
        if isinstance(model := self.model, FewShotModel):
            if self.prefix is None and self.dtype is None:
                return self.view(model)
            model = copy.deepcopy(model).to(getattr(torch, self.dtype) if isinstance(self.dtype, str) else self.dtype)
            if self.prefix is not None:
                model.set_prefix(self.prefix)
            return self.view(model, is_ours=True)
        if not isinstance(model, str | os.PathLike | None):
            raise TypeError(f"model must be a Hub id, a folder or an hf-fewshot model, not {type(model).__name__}.")
        name, is_unset = (
            default_model(*texts) if model is None else model,
            (self.windows, self.max_length) == (None, None),
        )
        source = self._replace(windows=_DEFAULT_WINDOWS) if name == DEFAULT_MODEL and is_unset else self
        with opened(name, {}) as checkpoint:
            return source.read(checkpoint, prefix=self.prefix)

    def read(self, checkpoint: Checkpoint, **options: Any) -> FewShotModel:
        given = {name: value for name, value in (options | {"dtype": self.dtype}).items() if value is not None}
        return self.view(load_model(checkpoint, **untrained_head(checkpoint), **given), is_ours=True)

    def view(self, model: FewShotModel, is_ours: bool = False) -> FewShotModel:
        windows = self.windows
        if windows is None and model.window and isinstance(self.max_length, Integral):
            # A shorter reading takes fewer windows, and not smaller ones.
            fitting = (
                it for it in range(1, model.config.windows) if joined_length(model.window, it) >= self.max_length
            )
            windows = next(fitting, None)
        return shared_view(model, self.max_length, find_device(self.device), is_ours, windows)
