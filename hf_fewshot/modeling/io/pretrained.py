"""What makes a few-shot model a transformers model: loading, saving, pushing, and the hooks of `PreTrainedModel`."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from huggingface_hub import CommitInfo
from torch import distributed, nn
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedModel
from typing_extensions import Self

from ...core.settings import MIN_LENGTH, check_max_length, check_windows
from ...core.windows import joined_length, window_length
from ...hub.card import as_list
from ...hub.filenames import REPLACEABLE_FILES
from ...hub.staging import staged_checkpoint
from ...hub.upload import UPLOAD_OPTIONS, upload
from ..config import FewShotConfig
from ..encoder.adapter import checkpoint_routed
from ..encoder.prefix import tokenizer_after
from ..encoder.text_encoder import TextEncoder
from .adapters import load_adapter, save_adapter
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
        # An Auto class that is given an adapter names its base model here, and the adapter among these options.
        options = dict(kwargs.get("adapter_kwargs") or {})
        if adapter := options.pop("_adapter_model_path", None):
            model.load_adapter(adapter, **checkpoint.options | options)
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
        After `add_adapter`, a model that a checkpoint has saves that adapter alone, as any transformers model does.
        """
        if self._hf_peft_config_loaded and self.name_or_path:
            PreTrainedModel.save_pretrained(self, save_directory, is_main_process, push_to_hub=push_to_hub, **kwargs)
            return
        is_distributed = distributed.is_available() and distributed.is_initialized()
        if not is_main_process or (is_distributed and distributed.get_rank()):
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
        save_adapter(self, Path(save_directory))

    def load_adapter(  # type: ignore[override]
        self,
        peft_model_id: str | os.PathLike[str],
        adapter_name: str = "default",
        is_trainable: bool = False,
        **options: Any,
    ) -> None:
        """Load an adapter in PEFT's format. `options` are those of `hf_hub_download`.

        Bottleneck adapters replace the model's own. Any other kind, such as LoRA, is added as `adapter_name`.
        """
        load_adapter(self, os.fspath(peft_model_id), adapter_name, is_trainable, **options)

    def set_prefix(self, prefix: str) -> None:
        """Put this text before every text from now on, or none if it is empty. It is saved with the model."""
        if not isinstance(prefix, str):
            raise TypeError(f"prefix must be a string, not {type(prefix).__name__}.")
        config, plain = self.config, tokenizer_after(self.tokenizer, "")
        ids = plain.encode(prefix.rstrip(), add_special_tokens=False)
        if self.encoder.positions - len(ids) < MIN_LENGTH:
            raise ValueError(f"The prefix has {len(ids)} tokens, and the encoder reads only {self.encoder.positions}.")
        # As sentence-transformers counts them: all that the prefix has on its own, but for the closing token.
        unpooled = len(plain.encode(prefix)) - 1 if ids and not config.pool_prefix else 0
        config.prefix_ids = self.encoder.prefix_ids = ids or None
        config.unpooled_tokens = self.encoder.unpooled_tokens = unpooled
        self.tokenizer = tokenizer_after(plain, prefix)
        self.set_max_length(min(config.max_length, self.longest_text))

    @property
    def longest_text(self) -> int:
        """The largest `max_length` that the encoder allows, in all of the config's `windows`."""
        return joined_length(self._longest_window, self.config.windows)

    @property
    def _longest_window(self) -> int:
        return self.encoder.positions - len(self.config.prefix_ids or ())

    @property
    def window(self) -> int | None:
        """The tokens of one window, if there may be several."""
        return window_length(self.config.max_length, self.config.windows) if self.config.windows > 1 else None

    def set_max_length(self, max_length: int, windows: int | None = None) -> None:
        """Set how many tokens of a text are read, in the config and the tokenizer alike, and in how many windows."""
        windows = self.config.windows if windows is None else windows
        check_windows(windows)
        check_max_length(max_length, joined_length(self._longest_window, windows))
        self.config.max_length, self.config.windows = int(max_length), int(windows)
        if self.tokenizer is not None:
            self.tokenizer.model_max_length = self.config.max_length

    def initialize_weights(self) -> None:
        """Every module is initialised as it is built; transformers' pass over them would undo that."""

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """`trust_remote_code` calls this, and transformers would then copy our source into every checkpoint."""

    @property
    def base_model(self) -> PreTrainedModel:
        """The transformer with its adapters. Called alone, it adds no prefix and no conditioning."""
        return self.encoder.backbone

    @property
    def device(self) -> torch.device:
        return self.encoder.token_weights.device

    @property
    def dtype(self) -> torch.dtype:
        return self.encoder.token_weights.dtype

    def get_input_embeddings(self) -> nn.Module:
        return self.base_model.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.base_model.set_input_embeddings(value)

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        """As in transformers. With another vocabulary the model no longer has a base encoder, and is saved in full."""
        embeddings = self.base_model.resize_token_embeddings(*args, **kwargs)
        if (size := len(embeddings.weight)) != self.config.vocab_size:
            self.config.encoder_config.vocab_size, self.base_folder = size, None
            self.config.update(dict.fromkeys(("base_encoder", "base_revision", "base_sample")))
        return embeddings

    def set_attn_implementation(self, *args: Any, **kwargs: Any) -> None:
        self.base_model.set_attn_implementation(*args, **kwargs)
        self.config._attn_implementation_internal = self.base_model.config._attn_implementation

    def _set_gradient_checkpointing(
        self,
        enable: bool = True,
        gradient_checkpointing_func: Callable[..., Any] = checkpoint,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        routed_checkpoint = partial(checkpoint_routed, gradient_checkpointing_func)
        super()._set_gradient_checkpointing(enable, routed_checkpoint, *args, **kwargs)
