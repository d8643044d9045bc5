"""What makes a few-shot model a transformers model: loading, saving, pushing, and the hooks of `PreTrainedModel`."""

import os
from collections.abc import Callable
from functools import partial
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from huggingface_hub import CommitInfo
from torch import nn
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedModel

from ...hub.card import as_list
from ...hub.filenames import REPLACEABLE_FILES
from ...hub.staging import staged_checkpoint
from ...hub.upload import UPLOAD_OPTIONS, upload
from ..config import MIN_LENGTH, FewShotConfig
from ..encoder.adapter import checkpoint_routed
from ..encoder.text_encoder import TextEncoder
from .adapter_files import load_adapter, save_adapter
from .loading import load, opened
from .saving import write_checkpoint


class FewShotPreTrainedModel(PreTrainedModel):
    """An encoder with its tokenizer, and where they came from."""

    config_class: type[FewShotConfig] = FewShotConfig
    config: FewShotConfig
    encoder: TextEncoder
    _supports_sdpa = True

    def __init__(self, config: FewShotConfig) -> None:
        super().__init__(config)
        self.tokenizer: Any = None
        self.card_data: dict[str, Any] = {}  # Metadata for its card, such as `license` and `datasets`.
        self.base_folder: Path | None = None  # Where the encoder was loaded from, unless the checkpoint included it.

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike[str], **kwargs: Any) -> Self:  # type: ignore[override]
        """Load a plain encoder, which gets fresh adapters, or a small or full checkpoint, with its `tokenizer`.

        A `.vec` or `.vec.gz` file of word vectors gets a fresh BiLSTM.

        It takes transformers' usual options, any setting of the config, and:
            prefix: Text to put before every text, where the encoder's own is not wanted or not declared.
            base_encoder: The folder or Hub id of a small checkpoint's encoder, in place of the one that it names.
            max_words: How many word vectors to read, from the start of their file.
        """
        with_report = kwargs.pop("output_loading_info", False)
        with opened(pretrained_model_name_or_path, kwargs) as checkpoint:
            model = load(cls, checkpoint, **kwargs)
        # Any such fault has raised an error by now.
        report: Any = {"missing_keys": set(), "unexpected_keys": set(), "mismatched_keys": set(), "error_msgs": []}
        return (model, report) if with_report else model  # type: ignore[return-value]

    def save_pretrained(  # type: ignore[override]
        self,
        save_directory: str | os.PathLike[str],
        *,
        include_encoder: bool = True,
        is_main_process: bool = True,
        push_to_hub: bool = False,
        **kwargs: Any,
    ) -> None:
        """Save config, weights, bound task, tokenizer and card. If that fails, the folder stays as it was.

        With `include_encoder=False` the checkpoint is a small one: it holds only what differs from the base encoder.
        """
        if not self.should_save_on_this_rank(is_main_process):
            return
        folder = Path(save_directory).expanduser()
        destination = {key: kwargs.pop(key) for key in ("repo_id", *UPLOAD_OPTIONS) if key in kwargs}
        with staged_checkpoint(folder, obsolete=REPLACEABLE_FILES) as staged:
            write_checkpoint(self, staged, folder.resolve().name, include_encoder, **kwargs)
        if push_to_hub:
            upload(folder, destination.pop("repo_id", folder.resolve().name), **destination)

    def push_to_hub(  # type: ignore[override]
        self,
        repo_id: str,
        *,
        include_encoder: bool = True,
        max_shard_size: int | str = "50GB",
        tags: str | list[str] | None = None,
        **options: Any,
    ) -> CommitInfo:
        """Upload what `save_pretrained` writes, in one commit. A card that was edited on the Hub is kept.

        `options` are `private`, `token`, `revision`, `commit_message`, `commit_description` and `create_pr`.
        """
        with TemporaryDirectory() as folder:
            metadata = {"tags": as_list(tags)}
            write_checkpoint(self, Path(folder), repo_id, include_encoder, metadata, max_shard_size=max_shard_size)
            return upload(Path(folder), repo_id, **options)

    def save_adapter(self, save_directory: str | os.PathLike[str]) -> None:
        """Save the adapters and layer norms alone, in PEFT's format, for `PeftModel.from_pretrained` on the encoder."""
        save_adapter(self.encoder.backbone, Path(save_directory), self.config.base_encoder, self.config.base_revision)

    def load_adapter(self, peft_model_id: str | os.PathLike[str], **options: Any) -> None:  # type: ignore[override]
        """Replace the adapters by bottleneck adapters in PEFT's format. `options` are those of `hf_hub_download`."""
        load_adapter(self.encoder.backbone, os.fspath(peft_model_id), **options)

    @property
    def longest_text(self) -> int:
        """The largest `max_length` that the encoder allows."""
        return self.encoder.positions - len(self.config.prefix_ids or ())

    def set_max_length(self, max_length: int) -> None:
        """Set how many tokens of a text are read, in the config and the tokenizer alike."""
        if not isinstance(max_length, Integral) or not MIN_LENGTH <= max_length <= self.longest_text:
            raise ValueError(
                f"max_length must be a whole number from {MIN_LENGTH} to {self.longest_text} for this encoder, "
                f"not {max_length!r}."
            )
        self.config.max_length = int(max_length)
        if self.tokenizer is not None:
            self.tokenizer.model_max_length = self.config.max_length

    def initialize_weights(self) -> None:
        """Every module is initialised as it is built; transformers' pass over them would undo that."""

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """`trust_remote_code` calls this, and transformers would then copy our source into every checkpoint."""

    def get_input_embeddings(self) -> nn.Module:
        return self.encoder.backbone.get_input_embeddings()

    def _set_gradient_checkpointing(
        self, enable: bool = True, gradient_checkpointing_func: Callable[..., Any] = checkpoint, every_n_layers: int = 1
    ) -> None:
        routed_checkpoint = partial(checkpoint_routed, gradient_checkpointing_func)
        super()._set_gradient_checkpointing(enable, routed_checkpoint, every_n_layers)
