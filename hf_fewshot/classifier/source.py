"""From a classifier's parameters to its encoder: on ONNX Runtime where that serves, and else on PyTorch."""

import copy
import os
import platform
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..core.classifier import Classifier
from ..core.encoder import ModelEncoder
from ..core.onnx.encoder import BertEncoder, read_bert
from ..core.readability import default_model
from ..core.settings import TaskSettings
from ..core.texts import Text
from ..hub.checkpoint import Checkpoint
from ..hub.filenames import is_vector_file
from ..hub.shipped import WINDOWED_MODELS
from .auto import AutoEncoder

DEFAULT_WINDOWS = 4  # for `WINDOWED_MODELS`. They were shown to gain on the default model.
ONNX_BACKENDS = ("onnx", "onnx-int8")
BACKENDS = ("auto", "torch", *ONNX_BACKENDS)
_GPU_FILES = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "/dev/accel", "/dev/dri")


class ModelSource(NamedTuple):
    """The fields are parameters of `FewShotClassifier`."""

    model: Any
    max_length: int | None
    windows: int | None
    prefix: str | None
    device: Any
    dtype: Any
    backend: str
    tune_steps: int
    clean_mail: bool | None

    def cleans_mail(self, by_default: bool = True) -> bool:
        return by_default if self.clean_mail is None else bool(self.clean_mail)

    def load(self, *texts: Sequence[Text]) -> ModelEncoder:
        """With no model named, these groups of texts choose it."""
        if not isinstance(self.model, str | os.PathLike | None):
            is_ready = isinstance(self.model, ModelEncoder) and self.prefix is None and self.dtype is None
            return self.adopt(self.model) if is_ready else self.given().encoder
        name = default_model(*texts, clean_mail=self.cleans_mail()) if self.model is None else self.model
        reads_on = name in WINDOWED_MODELS and self.windows is None and self.max_length is None
        source = self._replace(windows=DEFAULT_WINDOWS) if reads_on else self
        if not is_vector_file(name):
            return source.read(Checkpoint(name), prefix=self.prefix).encoder

        from ..modeling.io.loading import opened

        with opened(name, {}) as checkpoint:
            return source.read(checkpoint, prefix=self.prefix).encoder

    def read(self, checkpoint: Checkpoint, prefix: str | None = None, base_encoder: Any = None) -> Classifier:
        """Its task is empty if the checkpoint has none."""
        found = None if prefix is not None or self._needs_torch() else read_bert(checkpoint, base_encoder)
        if found:
            encoder, task = found
            settings = self._overrule(TaskSettings.read(checkpoint.config))
            return Classifier(encoder.reading(self.max_length, self.windows), task, settings, origin=checkpoint.name)

        from ..modeling.registry import load_model, untrained_head

        options = {"prefix": prefix, "base_encoder": base_encoder, "dtype": self.dtype}
        given = {name: value for name, value in options.items() if value is not None}
        return self._share(load_model(checkpoint, **untrained_head(checkpoint), **given), is_ours=True)

    def given(self) -> Classifier:
        """That of a model that is loaded already. What happens to the model later has no effect."""
        import torch

        from ..modeling import FewShotModel
        from ..modeling.classifiers import torch_encoder

        model = torch_encoder(self.model).model if isinstance(self.model, ModelEncoder) else self.model
        if not isinstance(model, FewShotModel):
            raise TypeError(f"model must be a Hub id, a folder or an hf-fewshot model, not {type(model).__name__}.")
        if self.prefix is None and self.dtype is None:
            return self._share(model, is_ours=False)
        model = copy.deepcopy(model).to(getattr(torch, self.dtype) if isinstance(self.dtype, str) else self.dtype)
        if self.prefix is not None:
            model.set_prefix(self.prefix)
        return self._share(model, is_ours=True)

    def adopt(self, encoder: ModelEncoder) -> ModelEncoder:
        """Another classifier's weights, with these lengths and on this device."""
        if isinstance(encoder, BertEncoder) and not self._needs_torch():
            return encoder.reading(self.max_length, self.windows)

        from ..modeling.classifiers import torch_encoder

        return self._share(torch_encoder(encoder).model, is_ours=False).encoder

    def _share(self, model: Any, is_ours: bool) -> Classifier:
        from ..modeling.classifiers import shared_classifier

        shared = shared_classifier(model, self.max_length, self.windows, self.device, is_ours)
        return replace(shared, settings=self._overrule(shared.settings))

    def _overrule(self, saved: TaskSettings) -> TaskSettings:
        return replace(saved, clean_mail=self.cleans_mail(saved.clean_mail))

    def _needs_torch(self) -> bool:
        if self.backend == "torch" or self.tune_steps or self.dtype is not None:
            return True
        if self.device is not None:
            return str(self.device) != "cpu"
        if self.backend in ONNX_BACKENDS or not _may_have_gpu():
            return False

        from ..modeling.devices import find_device

        return find_device(None).type != "cpu"


def check_backend(name: Any) -> None:
    if not isinstance(name, str) or name not in BACKENDS:
        raise ValueError(f"backend must be one of {', '.join(map(repr, BACKENDS))}, not {name!r}.")


def on_backend(encoder: ModelEncoder, backend: str) -> ModelEncoder:
    check_backend(backend)
    if isinstance(encoder, BertEncoder) and backend != "torch":
        kind = AutoEncoder if backend == "auto" else BertEncoder
        return kind(encoder.shared, encoder.origin, encoder.config, "int8" if backend == "onnx-int8" else "")

    from ..modeling.classifiers import torch_encoder

    return torch_encoder(encoder).on(backend)


def able_to_write(classifier: Classifier, include_encoder: bool) -> Classifier:
    """Only PyTorch finds what a whole encoder has in common with its base encoder."""
    if include_encoder or not classifier.encoder.config.includes_encoder:
        return classifier

    from ..modeling.classifiers import torch_encoder

    return replace(classifier, encoder=torch_encoder(classifier.encoder))


def _may_have_gpu() -> bool:
    """Whether it is worth the seconds that it takes to ask PyTorch."""
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    if sys.platform == "linux" and not any(Path(name).exists() for name in _GPU_FILES):
        return False

    from importlib.metadata import version

    build = version("torch").partition("+")[2]
    if sys.platform != "linux":
        return build not in ("", "cpu")
    # Every screen has /dev/dri, and only the build for Intel's GPUs computes on it.
    return build == "xpu" or (build != "cpu" and any(Path(name).exists() for name in _GPU_FILES[:-1]))
