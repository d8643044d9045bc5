"""The settings of Grad2Task."""

from typing import Literal

from huggingface_hub.dataclasses import strict

from ..protonet import ProtoNetConfig


@strict
class Grad2TaskConfig(ProtoNetConfig):
    """Settings of `BertForGrad2Task`, beside those of `FewShotConfig`.

    Args:
        task_embedding: What describes the task. `"zero"` is a control, whose conditioning sees only the text.
        step_sizes: If given, the scales and shifts are one step down the signed gradient of the examples' loss, and
            there is no GRU and no map. These are the steps' first sizes: for the scale and the shift of an adapter's
            bottleneck, and for those of its output.
        gradient_features: The paper's Fisher diagonal, or the absolute mean gradient that its released code takes.
        feature_rounds: How often the support set is split into prototypes and probes.
        feature_texts: The most examples that the features look at, or `None` for all, as in the paper.
        normalize_features: Whether each adapter's features are put on a standardised log scale before the GRU.
        task_embedding_size: The values that describe the task to each adapter.
        conditioned_tokens: Which tokens are scaled and shifted. `None` follows the pooling: the first token where only
            that one is pooled, as in the paper, and otherwise all.
        freeze_base: Whether only the GRU and the conditioning train, as in the paper's second stage.
    """

    model_type = "grad2task"

    task_embedding: Literal["gradients", "zero"] = "gradients"
    step_sizes: list[float | int] | None = None
    gradient_features: Literal["fisher", "mean_gradient"] = "fisher"
    feature_rounds: int = 5
    feature_texts: int | None = 64
    normalize_features: bool = True
    task_embedding_size: int = 100
    conditioned_tokens: Literal["first", "all"] | None = None
    freeze_base: bool = True

    def validate_features(self) -> None:
        if self.step_sizes is not None and (len(self.step_sizes) != 4 or min(self.step_sizes) < 0):
            raise ValueError(f"step_sizes must be four numbers from 0 up, or None, not {self.step_sizes}.")
        if self.feature_rounds < 1:
            raise ValueError(f"feature_rounds must be at least 1, not {self.feature_rounds}.")
        if self.feature_texts is not None and self.feature_texts < 8:
            raise ValueError(f"feature_texts must be at least 8 or None, not {self.feature_texts}.")
