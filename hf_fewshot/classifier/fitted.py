"""What a fitted classifier holds, and what the package's other parts use of it."""

import copy
import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import torch

from ..hub.filenames import EXAMPLES_FILE
from ..modeling import FewShotModel
from ..modeling.encoder.tokens import Text
from ..runtime.onnx import OnnxEncoder
from .backends import check_backend, export_graph
from .examples import Examples, TrainingSet, damaged_examples
from .fitting import EmbeddedExamples, embed_examples
from .inference import Labeller, fork_safe
from .labels import as_labels, stored_classes
from .runtime_head import fitted_head


@dataclass
class Fitted:
    model: FewShotModel  # bound to the task. Its weights are shared until `own_model` is called.
    examples: Examples | None
    descriptions: dict[Any, str]
    embedded: EmbeddedExamples | None = None
    graphs: dict[str, OnnxEncoder] = field(default_factory=dict)  # by the name of the back end
    state: bytes | None = None  # of a model that the user holds, when the last two were made

    def own_model(self) -> FewShotModel:
        """A copy takes the place of the shared model, since the user may train it."""
        if self.state is None:
            with torch.inference_mode(False):
                self.model = copy.deepcopy(self.model)
            self.state = _state(self.model)
        return self.model

    def labeller(self, backend: str) -> Labeller:
        graph = None if backend == "torch" else self.graph(backend)
        return Labeller(self.model.eval(), fitted_head(self.model), graph)  # `Trainer` leaves dropout on.

    def graph(self, backend: str) -> OnnxEncoder:
        check_backend(backend)
        self._forget_outdated()
        if (graph := self.graphs.get(backend)) is None:
            with fork_safe():
                graph = export_graph(self.model, int8=backend == "onnx-int8")
            self.graphs = {backend: graph}
        return graph

    def training_set(self, purpose: str) -> TrainingSet:
        if self.examples is None:
            raise ValueError(
                f"{purpose} needs the examples, and this classifier was saved without them. "
                "Save it with include_examples=True, or --include-examples."
            )
        texts, labels = [text for text, _ in self.examples], [label for _, label in self.examples]
        config = self.model.config
        return TrainingSet(texts, labels, stored_classes(config).tolist(), config.label_names, self.descriptions)

    def check_examples_are_whole(self) -> None:
        """Version 0.1 did not count what it saved. If a class has no example, the rest must give the saved head."""
        if self.examples is None or self.embedded or self.model.config.example_lines is not None:
            return
        taught = {label for _, target in self.examples for label in as_labels(target)}
        if len(taught) == self.model.config.num_labels or (saved := (self.model.task or {}).get("centers")) is None:
            return
        with suppress(ValueError), torch.no_grad():
            centers: Any = self.model.fit_head(self.embedded_examples("partial_fit").evidence).centers
            if self.model.config.trainable_task or (centers - saved).norm() <= 0.01 * (saved - saved.mean(0)).norm():
                return
        self.embedded = None
        raise damaged_examples(EXAMPLES_FILE, "the classifier has learned from more examples than it has")

    def embedded_examples(self, purpose: str) -> EmbeddedExamples:
        """Those of the fit or, after loading or fine-tuning, of the first call."""
        self._forget_outdated()
        if self.embedded is None:
            with fork_safe():
                self.embedded = embed_examples(self.model, self.training_set(purpose))
        return self.embedded

    def embeddings_for(self, model: FewShotModel) -> dict[Text, torch.Tensor]:
        """The embeddings by text that still hold for another view of this model."""
        self._forget_outdated()
        same = model.embeds_without_task and model.config.max_length == self.model.config.max_length
        return self.embedded.by_text() if self.embedded and same else {}

    def _forget_outdated(self) -> None:
        if self.state is not None and self.state != (state := _state(self.model)):
            self.embedded, self.graphs, self.state = None, {}, state


def _state(model: FewShotModel) -> bytes:
    """A hash of all that training can change."""
    settings = model.config.id2label, model.config.class_rows, model.config.max_length
    digest = hashlib.sha1(repr(settings).encode(), usedforsecurity=False)
    for tensor in (*(weight for weight in model.parameters() if weight.requires_grad), *(model.task or {}).values()):
        digest.update(tensor.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.digest()
