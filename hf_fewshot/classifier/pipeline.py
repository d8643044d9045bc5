"""The `few-shot-classification` pipeline: the examples come with the call, as labels do in zero-shot classification."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import torch
from transformers import Pipeline

from ..core.classifier import Classifier
from ..core.embedding import Embedder, check_pairs
from ..core.examples import TrainingSet
from ..core.inputs import check_texts
from ..core.settings import ModelSettings
from ..hub.shipped import FOLDER, WINDOWED_MODELS
from ..modeling import FewShotModel
from ..modeling.encoder.tokens import as_tensors
from ..modeling.inference import TorchEncoder
from ..notes import advising
from .source import DEFAULT_WINDOWS
from .validation import check_descriptions, check_examples, example_weights, row_text, split_examples

_LEARNING_OPTIONS = ("examples", "label_names", "descriptions", "clean_mail")


class FewShotClassificationPipeline(Pipeline):
    """Gives what `FewShotClassifier` would on the same examples, and leaves the model as it is."""

    model: Any
    _load_tokenizer: Any = False  # The model brings its own, which may be its encoder's.
    _load_processor = _load_image_processor = _load_feature_extractor = False  # type: ignore[assignment]

    def __init__(self, model: FewShotModel, **kwargs: Any) -> None:
        if not isinstance(model, FewShotModel):
            raise TypeError(
                f"This pipeline needs an hf-fewshot checkpoint, not a {type(model).__name__}. To make one of a plain "
                "encoder: FewShotClassifier(encoder).save_pretrained(folder)."
            )
        self._defaults = {key: kwargs.pop(key) for key in _LEARNING_OPTIONS if key in kwargs}
        kwargs.pop("local_files_only", None)  # `pipeline` has obeyed it, and passes it on.
        kwargs.setdefault("tokenizer", model.tokenizer)
        super().__init__(model.eval(), **kwargs)
        if model.tokenizer is None:
            model.tokenizer = self.tokenizer

    def __call__(self, inputs: Any, examples: Any = None, **kwargs: Any) -> Any:  # type: ignore[override]
        """Label one text or several. A pair is a dict with `text` and `text_pair`.

        Args:
            examples: A dict with the texts of each label; a list of (text, label) tuples, or of dicts with `text`,
                `label` and perhaps `text_pair`; or a `Dataset` with those columns.
            label_names, descriptions, clean_mail: As for `FewShotClassifier`.
            top_k: How many labels to give for a text. By default, all.

        Returns:
            For each text a dict of the `sequence`, its `labels` from the likeliest down, and their `scores`.
        """
        given = {key: kwargs.pop(key) for key in _LEARNING_OPTIONS if key in kwargs}
        learned = self._learn(**self._defaults | given | ({} if examples is None else {"examples": examples}))
        if isinstance(inputs, Iterator):
            inputs = (item for item in inputs)  # A pipeline streams generators alone.
        elif not isinstance(inputs, str | Mapping | torch.utils.data.Dataset):
            inputs = check_texts(list(map(row_text, inputs)) if isinstance(inputs, list) else inputs)
            if not inputs:
                return []
        return super().__call__(inputs, learned=learned, **kwargs)

    def _learn(
        self, examples: Any = None, label_names: bool = True, descriptions: Any = None, clean_mail: bool = True
    ) -> Classifier:
        if examples is None:
            raise TypeError("examples is missing. Give a few texts for each label: examples={label: [text, ...], ...}.")
        texts, labels = check_examples(*split_examples(examples))
        with advising({"no label": "If it is a class, give it another label."}):
            weights = example_weights(None, labels, classes=[])
        given = TrainingSet(texts, labels, [], label_names, check_descriptions(descriptions), weights)
        encoder = self._encoder()
        return Classifier.fit(encoder, Embedder(encoder, clean_mail=bool(clean_mail)), given)

    def _encoder(self) -> TorchEncoder:
        """A shipped model reads long texts in as many windows as it does for `FewShotClassifier`."""
        model, config = self.model, ModelSettings.read(self.model.config.to_dict())
        reads_on = any(model.name_or_path in (name, str(FOLDER / name)) for name in WINDOWED_MODELS)
        if reads_on and (config.max_length, config.windows) == (model.longest_text, 1):
            max_length, windows = config.reading(None, DEFAULT_WINDOWS, model.encoder.positions)
            config = replace(config, max_length=max_length, windows=windows)
        return TorchEncoder(model, config=config).on("torch")

    def _sanitize_parameters(
        self, learned: Classifier | None = None, **options: Any
    ) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        options.pop("truncation", None)  # Texts are always cut at the model's max_length.
        if unknown := options.keys() - {"top_k"}:
            raise TypeError(f"{min(unknown)!r} is not an option of this pipeline.")
        if (top_k := options.get("top_k")) is not None and (not isinstance(top_k, int) or top_k < 1):
            raise ValueError(f"top_k must be a whole number from 1, or None, not {top_k!r}.")
        shared = {} if learned is None else {"learned": learned}
        return shared, shared, shared | options

    def preprocess(self, item: Any, learned: Classifier) -> dict[str, Any]:  # type: ignore[override]
        (text,) = check_texts([row_text(item)])
        check_pairs(learned.settings.text_pairs, [text])
        embedder = Embedder(learned.encoder, clean_mail=learned.settings.clean_mail)
        with embedder.running(1, show_progress=False):
            inputs = as_tensors(embedder.tokenize([text]))
        sequence = text if isinstance(text, str) else {"text": text[0], "text_pair": text[1]}
        return {**inputs, "sequence": sequence}

    def _forward(self, inputs: dict[str, Any], learned: Classifier) -> dict[str, Any]:  # type: ignore[override]
        sequence = inputs.pop("sequence")
        embeddings = learned.encoder.embed({name: values.numpy(force=True) for name, values in inputs.items()})
        return {"scores": torch.from_numpy(learned.head.probabilities(embeddings)), "sequence": sequence}

    def postprocess(self, outputs: Any, learned: Classifier, top_k: int | None = None) -> Any:  # type: ignore[override]
        scores, order = outputs["scores"][0].sort(descending=True, stable=True)
        labels = learned.head.classes[order[:top_k].numpy()].tolist()
        return {"sequence": outputs["sequence"], "labels": labels, "scores": scores[:top_k].tolist()}
