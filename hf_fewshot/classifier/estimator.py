"""`FewShotClassifier`: the classifier as a scikit-learn estimator."""

from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .base import BaseClassifier


class FewShotClassifier(BaseClassifier, ClassifierMixin, BaseEstimator):
    """Learns to label texts from a few examples of each class, with no training loop.

    Classifiers that come from the same model share one copy of its weights, and each adds only a small head.

    Args:
        model: A shipped name, a Hub id or folder with a plain encoder or a checkpoint, or a loaded model, which is
            left as it is. By default `tart-e5`, or `tart-multilingual` if the examples are not in English.
        label_names: Whether labels that are words count as evidence about their classes, beside the examples.
        descriptions: A sentence about each class, or some of them, by label. It counts in the same way. With no
            examples, these are the classes.
        class_prior: How common the classes are. By default as among the examples, as far as the unlabelled texts bear
            that out. Or "equal"; "examples", if those are a random sample of the texts; or a dict of shares.
        tune_steps: The steps in which the adapters go on to train on the examples. It is slower, and a little stronger.
        max_length: The tokens of each text that are read. By default, the model's own setting.
        windows: In how many parts, up to 16, a long text may be read. `max_length` is then the tokens of all of them.
            By default 4 for `tart-e5`, unless `max_length` is given, and otherwise the model's own setting.
        prefix: Words that are put before every text, such as "query: ". By default, the model's own.
        clean_mail: Whether to read of a mail only what its sender wrote, as `clean_mail` gives it. By default it does,
            and a saved classifier reads as it did when it was fitted.
        device: Where to run. By default, on a GPU if there is one.
        dtype: The encoder's precision, such as "float16" on a GPU.
        backend: What `predict` runs on: "torch", "onnx" or "onnx-int8". The last two use ONNX Runtime on the CPU.
            "auto" takes "onnx" on a CPU, unless the model needs PyTorch and the texts are few. For a large pile it
            takes bfloat16, where the processor has that.
        keep_embeddings: Whether to keep the texts' embeddings on disk, so that no later run embeds them again:
            `True`, a folder, or an `EmbeddingStore`.
        progress: Whether to show progress bars on standard error.
    """

    set_params = BaseEstimator.set_params

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags

    def _check_fitted(self) -> None:
        check_is_fitted(self)
