"""The classifiers to compare, ours and the usual others. Each has `fit`, and `predict_proba` or `predict`."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from sentence_transformers import SentenceTransformer
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from typing_extensions import Self

from benchmarks.common import ENCODER
from benchmarks.product.linear import tfidf
from benchmarks.product.unpadded import unpadded
from hf_fewshot import BertForProtoNet, FewShotClassifier
from hf_fewshot.hub.shipped import shipped_folders

MAX_LENGTH = 128


class Logistic:
    """Logistic regression on the frozen encoder's embeddings."""

    def fit(self, texts: list[str], labels: list[str]) -> Self:
        self.encoder = SentenceTransformer(ENCODER, local_files_only=True)  # Asking the Hub would outlast the fit.
        self.encoder.max_seq_length = MAX_LENGTH
        self.head = self.fit_head(self.encoder.encode(texts), labels)
        self.classes_ = sorted(set(labels))
        return self

    def fit_head(self, embeddings: Any, labels: list[str]) -> Callable[[Any], Any]:
        return LogisticRegression(C=10, max_iter=1000).fit(embeddings, labels).predict_proba

    def predict_proba(self, texts: list[str]) -> Any:
        return self.head(self.encoder.encode(texts))


class Margin(Logistic):
    """Its scores are the cosines between the frozen embeddings and their class means."""

    def fit_head(self, embeddings: Any, labels: list[str]) -> Callable[[Any], Any]:
        means = [embeddings[np.equal(labels, label)].mean(0) for label in sorted(set(labels))]
        return lambda queries: cosine_similarity(queries, means)


class SetFit:
    """The library itself, with the settings of its paper (Tunstall et al., 2022).

    Where the processor has bfloat16, it trains in that and with plain attention, which is faster than its defaults.
    `max_steps` cuts the training short, for timing it. Without `padding` it learns the same, and faster.
    """

    def __init__(self, max_steps: int = -1, encoder: str = ENCODER, prefix: str = "", padding: bool = True) -> None:
        self.max_steps, self.encoder, self.prefix, self.padding = max_steps, encoder, prefix, padding

    def fit(self, texts: list[str], labels: list[str]) -> Self:
        self.model, texts = SetFitModel.from_pretrained(self.encoder), [self.prefix + text for text in texts]
        body = self.model.model_body[0].auto_model
        if mixed := self.model.device.type == "cuda" or torch.cpu._is_avx512_bf16_supported():
            body.set_attn_implementation("eager")
        self.model.model_body.max_seq_length = MAX_LENGTH
        with TemporaryDirectory() as folder:
            settings = {"num_iterations": 20, "batch_size": 16, "num_epochs": 1, "max_length": MAX_LENGTH}
            settings["max_steps"] = self.max_steps
            args = TrainingArguments(folder, save_strategy="no", report_to="none", show_progress_bar=False, **settings)
            trainer = Trainer(self.model, args, Dataset.from_dict({"text": texts, "label": labels}))
            precision = torch.autocast(self.model.device.type, torch.bfloat16, enabled=mixed, cache_enabled=False)
            with precision, nullcontext() if self.padding else unpadded(body):
                start = time.perf_counter()
                trainer.train_embeddings(texts, labels)
                self.training_seconds = time.perf_counter() - start
            trainer.train_classifier(texts, labels)
        self.classes_ = self.model.model_head.classes_
        return self

    def predict_proba(self, texts: list[str]) -> Any:
        return self.model.predict_proba([self.prefix + text for text in texts], as_numpy=True)


_ours, _unpadded = partial(FewShotClassifier, max_length=MAX_LENGTH), partial(SetFit, padding=False)
CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "tfidf": tfidf,
    "logistic": Logistic,
    "margin": Margin,
    "setfit": SetFit,
    "setfit-e5": partial(_unpadded, encoder="intfloat/e5-small-v2", prefix="query: "),
    "setfit-mpnet": partial(_unpadded, encoder="sentence-transformers/paraphrase-mpnet-base-v2"),
    "setfit-multilingual": partial(_unpadded, encoder="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
    "frozen": lambda: _ours(BertForProtoNet.from_pretrained(ENCODER), label_names=False),
    **{name: partial(_ours, name) for name in shipped_folders()},
    "numbers": partial(_ours, "tart-e5", label_names=False),
    "tuned-e5": partial(_ours, "tart-e5", tune_steps=30),
}
