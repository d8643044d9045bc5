"""TART and ProtoNet on a BERT, read from a checkpoint and written to one without PyTorch."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import tokenizers
from safetensors import SafetensorError
from safetensors.numpy import save

from ...hub.card import inherited_metadata, remote_code, render_card
from ...hub.checkpoint import Checkpoint, CheckpointError, cached_snapshot
from ...hub.filenames import CARD_FILE, CODE_FILE, WEIGHTS_FILE
from ...hub.shipped import borrows_tokenizer
from ...hub.untrusted import check_tokenizer_settings, find_base_encoder
from ..encoder import ModelEncoder, content_hash, random_tokens
from ..heads.evidence import Task
from ..heads.methods import closed_form
from ..progress import Advance, unseen
from ..settings import FORMAT_VERSION, ModelSettings, TaskSettings
from ..tokens import Tokenizer, Tokens
from ..weights import BACKBONE, TASK, Weights, backbone_key, matches_sample, read_weights
from .bert import Bert, embedding_size, weight_shapes
from .quantization import SAMPLE_LENGTHS
from .session import Session

_CLASSES = {"tart": ("BertForTART", "TARTConfig"), "protonet": ("BertForProtoNet", "ProtoNetConfig")}
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
BASE_FILES = (WEIGHTS_FILE, *_TOKENIZER_FILES)  # all that is read of a base encoder
_TYPED_TOKENIZERS = ("BertTokenizer", "BertTokenizerFast")  # They tell the two sides of a pair apart.
_TOKENIZERS = (*_TYPED_TOKENIZERS, "PreTrainedTokenizerFast", "TokenizersBackend", "XLMRobertaTokenizer")
_SHAPE_OF_BERT = ("num_attention_heads", "layer_norm_eps")  # what its weights do not show
_SHAPE_OF_ENCODER = ("pooling", "inner_layers", "normalize", "prefix_ids", "unpooled_tokens")


@dataclass
class _Shared:
    """What all classifiers on the same weights hold once."""

    key: str
    bert: Bert
    files: dict[str, bytes]  # the tokenizer's
    tokenizers: dict[int, Tokenizer] = field(default_factory=dict)  # by their `max_length`


_shared: WeakValueDictionary[str, _Shared] = WeakValueDictionary()


@dataclass(frozen=True)
class _Origin:
    """What a checkpoint passes on to those that are made from it."""

    config: dict[str, Any]
    own: frozenset[str]  # the weights that it holds itself
    card_data: dict[str, Any]
    base_folder: Path | None


@dataclass(eq=False, repr=False)
class BertEncoder(ModelEncoder):
    shared: _Shared
    origin: _Origin
    config: ModelSettings
    precision: str = ""  # of the products, if that is not float

    def __post_init__(self) -> None:
        shared, config, backbone = self.shared, self.config, self.origin.config["encoder_config"]
        self.size = embedding_size(config, backbone)
        of_head = {name: value for name, value in shared.bert.weights.items() if not name.startswith("encoder.")}
        self.learner = closed_form(config, of_head, backbone["hidden_size"])
        if config.max_length not in shared.tokenizers:
            shared.tokenizers[config.max_length] = _read_tokenizer(shared.files, config.max_length)
        self.tokenizer = shared.tokenizers[config.max_length]

    @property
    def key(self) -> str:
        return f"{self.shared.key} {self.config.max_length} {self.config.windows} {self.precision}".rstrip()

    def embed(self, tokens: Tokens, advance: Advance = unseen) -> np.ndarray:
        return self._session.embed(tokens, self.config.window, self.shared.bert.read, advance, padded=False)

    def embed_last_layer(self, tokens: Tokens) -> np.ndarray:
        read = partial(self.shared.bert.read, last_layer=True)
        return self._session.embed(tokens, self.config.window, read, padded=False)

    @cached_property
    def _session(self) -> Session:
        bert = self.shared.bert
        if self.precision != "int8":
            return bert.session
        sample = random_tokens(self.tokenizer, bert.backbone["vocab_size"], SAMPLE_LENGTHS, self.config.window)
        return bert.int8_session(sample)

    def reading(self, max_length: int | None, windows: int | None) -> "BertEncoder":
        """The same weights, on more of a text or less."""
        positions = self.origin.config["encoder_config"]["max_position_embeddings"]
        max_length, windows = self.config.reading(max_length, windows, positions)
        return replace(self, config=replace(self.config, max_length=max_length, windows=windows))

    def write(
        self,
        folder: Path,
        name: str,
        task: Task,
        settings: TaskSettings,
        include_encoder: bool,
        metadata: Mapping[str, Any],
    ) -> None:
        """A small checkpoint can only be made from a small one."""
        kept = {key: it for key, it in self.shared.bert.weights.items() if include_encoder or key in self.origin.own}
        kept |= {TASK + key: np.array(value, np.float32, order="C") for key, value in task.items()}
        (folder / WEIGHTS_FILE).write_bytes(save(kept, {"format": "pt"}))

        model, model_config = _CLASSES[self.config.model_type]
        auto_map, code = remote_code(model, model_config, self.config.model_type)
        config = self.origin.config | settings.as_config(task)
        config |= {"format_version": FORMAT_VERSION, "includes_encoder": include_encoder, "embedding_output": False}
        config |= {"max_length": self.config.max_length, "windows": self.config.windows}
        config |= {"architectures": [model], "auto_map": auto_map}
        (folder / "config.json").write_text(json.dumps(config, indent=2, sort_keys=True) + "\n")
        (folder / CODE_FILE).write_text(code)

        vocabulary, options = (self.shared.files[file] for file in _TOKENIZER_FILES)
        (folder / "tokenizer.json").write_bytes(vocabulary)
        limited = json.loads(options) | {"model_max_length": self.config.max_length}
        (folder / "tokenizer_config.json").write_text(json.dumps(limited, indent=2) + "\n")
        card_data = self.origin.card_data | {key: value for key, value in metadata.items() if value}
        (folder / CARD_FILE).write_text(render_card(config, name, card_data), "utf-8")

    def __deepcopy__(self, memo: dict[int, Any]) -> "BertEncoder":
        return self


def read_bert(checkpoint: Checkpoint, base_encoder: Any = None) -> tuple[BertEncoder, Task] | None:
    """Its encoder and any task. `None` leaves a checkpoint to transformers: to load it, or to say what is wrong."""
    try:
        if not _is_plain_bert(checkpoint):
            return None
        return _read(checkpoint, base_encoder)
    except CheckpointError:
        raise
    except (AttributeError, FileNotFoundError, KeyError, SafetensorError, TypeError, ValueError):
        return None


def _is_plain_bert(checkpoint: Checkpoint) -> bool:
    saved = checkpoint.config
    if saved.get("format_version") not in range(1, FORMAT_VERSION + 1) or saved["model_type"] not in _CLASSES:
        return False
    config, backbone = ModelSettings.read(saved), saved["encoder_config"]
    inner, depth = config.inner_layers or [], backbone["num_hidden_layers"]
    return (
        saved.get("architectures") == [_CLASSES[config.model_type][0]]
        and saved.get("dtype") in (None, "float32")
        and not saved.get("dense_layers")
        and (bool(saved.get("task_shapes")) or not saved.get("trainable_task"))
        and (backbone["model_type"], backbone["hidden_act"], backbone.get("is_decoder", False))
        == ("bert", "gelu", False)
        and config.pooling in ("mean", "max", "cls", "pooler")
        and inner == [number for number in range(1, depth) if number in inner]
        and not (inner and config.projection_size)
        and min(config.name_weight, 1 if config.logit_scale is None else config.logit_scale) > 0
        and min(config.whitening, config.ridge) >= 0
    )


def _read(checkpoint: Checkpoint, base_encoder: Any) -> tuple[BertEncoder, Task]:
    saved, config = checkpoint.config, ModelSettings.read(checkpoint.config)
    checkpoint.fetch_weights()
    own = read_weights(checkpoint.folder)
    task = {name: own.pop(TASK + name) for name in saved.get("task_shapes") or ()}
    if any(list(value.shape) != saved["task_shapes"][name] for name, value in task.items()):
        raise ValueError("The task does not fit the config.")
    if task and len(task["prototypes"]) != len(TaskSettings.read(saved).classes):
        raise ValueError("The task and the config differ in their number of classes.")
    base, commit = (None, "") if config.includes_encoder else _find_base(checkpoint, base_encoder)
    check_tokenizer_settings(checkpoint)
    vocabulary = base if base and borrows_tokenizer(checkpoint.folder) else checkpoint.folder
    files = {name: (vocabulary / name).read_bytes() for name in _TOKENIZER_FILES}

    # A commit stands for the base encoder's weights, which so need not be read to know that they are loaded.
    plain = read_weights(base) if base and not commit else {}
    described = [
        [saved["encoder_config"][name] for name in _SHAPE_OF_BERT],
        [getattr(config, name) for name in _SHAPE_OF_ENCODER],
        [(name, value.shape) for name, value in own.items()],
        json.loads(files["tokenizer_config.json"]) | {"model_max_length": None},
        commit,
    ]
    key = content_hash([repr(described).encode(), files["tokenizer.json"], *own.values(), *plain.values()])
    shared = _shared.get(key)
    if shared is None:
        weights = _all_weights(saved, own, read_weights(base, mapped=True) if base and commit else plain)
        shared = _shared[key] = _Shared(key, Bert(config, saved["encoder_config"], weights), files)
    _check_shapes(saved, shared.bert.weights)
    origin = _Origin(saved, frozenset(own), inherited_metadata(checkpoint), base)
    return BertEncoder(shared, origin, config).reading(None, None), task


def _find_base(checkpoint: Checkpoint, given: Any) -> tuple[Path, str | None]:
    """The base encoder's folder, and its commit if it is on the Hub."""
    name, revision = checkpoint.config["base_encoder"], checkpoint.config.get("base_revision")
    cached = cached_snapshot(name, revision, BASE_FILES, checkpoint.options) if given is None else None
    if cached:
        return cached, revision
    base = find_base_encoder(checkpoint.config, checkpoint.name, given, **checkpoint.options)
    base.fetch_weights()
    return base.folder, base.commit


def _all_weights(saved: Mapping[str, Any], own: Weights, plain: Weights) -> Weights:
    """A checkpoint's `own`, and the rest from its base encoder."""
    plain = {name.removeprefix("bert."): value for name, value in plain.items()}
    with_pooler = "pooler.dense.weight" in plain or f"{BACKBONE}pooler.dense.weight" in own
    names = weight_shapes(ModelSettings.read(saved), saved["encoder_config"], with_pooler)
    keys = {name: key for name in names if (key := backbone_key(name))} if plain else {}
    if (
        keys
        and saved.get("base_sample")
        and not matches_sample({it: plain[it] for it in keys.values()}, saved["base_sample"])
    ):
        raise ValueError("The base encoder's weights have other values.")
    return {name: plain[key] for name, key in keys.items()} | own


def _check_shapes(saved: Mapping[str, Any], weights: Weights) -> None:
    with_pooler = f"{BACKBONE}pooler.dense.weight" in weights
    expected = weight_shapes(ModelSettings.read(saved), saved["encoder_config"], with_pooler)
    if {name: value.shape for name, value in weights.items()} != expected:
        raise ValueError("The weights do not fit the config.")


def _read_tokenizer(files: Mapping[str, bytes], max_length: int) -> Tokenizer:
    options = json.loads(files["tokenizer_config.json"])
    if options["tokenizer_class"] not in _TOKENIZERS or options.get("split_special_tokens"):
        raise ValueError("transformers may read texts otherwise than its tokenizer.json says.")
    backend = tokenizers.Tokenizer.from_buffer(files["tokenizer.json"])
    inputs = options.get("model_input_names")
    with_types = "token_type_ids" in inputs if inputs else options["tokenizer_class"] in _TYPED_TOKENIZERS
    side, unknown = options.get("truncation_side", "right"), backend.token_to_id(options["unk_token"])
    return Tokenizer(backend, max_length, side, with_types, unknown_id=unknown)
