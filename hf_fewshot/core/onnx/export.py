"""Read an exported classifier. The exports of one encoder share its graph and its tokenizer."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import tokenizers

from ...hub.checkpoint import Checkpoint
from ...hub.filenames import GRAPH_FILE, HEAD_FILE, LABELS_FILE
from ..encoder import Encoder, ModelEncoder, content_hash
from ..heads.evidence import Head
from ..heads.fitted import FittedHead
from ..labels import class_array
from ..progress import Advance, unseen
from ..tokens import Tokenizer, Tokens
from ..windows import window_length
from .session import DamagedGraphError, Session

FILES = (LABELS_FILE, GRAPH_FILE, HEAD_FILE, "tokenizer.json")
_TINY = np.finfo(np.float32).tiny


@dataclass
class ExportedEncoder(Encoder):
    name: str
    session: Session
    tokenizer: Tokenizer
    window: int
    size: int

    @property
    def key(self) -> str:
        return self.name

    def embed(self, tokens: Tokens, advance: Advance = unseen) -> np.ndarray:
        return self.session.embed(tokens, self.window, lambda batch, run: run(batch)[0], advance)


_sessions: WeakValueDictionary[str, Session] = WeakValueDictionary()
_encoders: WeakValueDictionary[str, ExportedEncoder] = WeakValueDictionary()


def has_head(about: Any) -> bool:
    """Whether this `labels.json` is from after version 0.1."""
    return isinstance(about, dict) and "encoder_bytes" in about


def read_export(folder: Path) -> tuple[ExportedEncoder, FittedHead, bool | None, bool]:
    """Its encoder, its head, whether it takes pairs, and whether it cleans mail."""
    try:
        about = json.loads((folder / LABELS_FILE).read_bytes())
        encoder = _read_encoder(folder, about)
        return encoder, _read_head(folder, about), about["text_pairs"], about.get("clean_mail", False)
    except DamagedGraphError:
        raise
    except FileNotFoundError as error:
        missing = Path(error.filename).name
        raise DamagedGraphError(
            f"'{folder}' is not an export: it has no {missing}. Run `hf-fewshot export`."
        ) from error
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedGraphError(f"The export in '{folder}' is damaged. Export it again. ({error!r})") from error


def saved_graph(checkpoint: Checkpoint, encoder: ModelEncoder, int8: bool) -> ExportedEncoder | None:
    """The `encoder` on the graph that was saved with it, if any. Without `int8` that may be of either precision."""
    checkpoint.fetch(LABELS_FILE)
    about = checkpoint.read_json(LABELS_FILE)
    if not isinstance(about, dict) or (int8 and about.get("precision") != "int8"):
        return None
    checkpoint.fetch(GRAPH_FILE)
    if not (checkpoint.folder / GRAPH_FILE).is_file():
        return None
    name, session = _read_graph(checkpoint.folder, about)
    return ExportedEncoder(f"{name} {encoder.key}", session, encoder.tokenizer, encoder.config.window, encoder.size)


def _read_graph(folder: Path, about: dict[str, Any], output: str = "embeddings") -> tuple[str, Session]:
    """A hash of the export's encoder, and a graph that gives its `output`. That may be another export's."""
    content, int8 = (folder / GRAPH_FILE).read_bytes(), about.get("precision") == "int8"
    name = content_hash([np.frombuffer(content, np.uint8)[: about.get("encoder_bytes")]])
    session = Session(content, [output], int8, one_by_one=int8 and not has_head(about))
    return name, _sessions.setdefault(f"{name} {output}", session)


def _read_encoder(folder: Path, about: dict[str, Any]) -> ExportedEncoder:
    """An export of version 0.1 has no head apart, so its probabilities stand in for embeddings."""
    vocabulary = (folder / "tokenizer.json").read_bytes()
    graph_name, session = _read_graph(folder, about, "embeddings" if has_head(about) else "probabilities")
    name = f"{graph_name} {content_hash([vocabulary])} {about.get('max_length')} {about.get('windows')}"
    if name in _encoders:
        return _encoders[name]
    backend = tokenizers.Tokenizer.from_buffer(vocabulary)
    cutting = backend.truncation or {}
    tokenizer = Tokenizer(backend, about.get("max_length") or cutting["max_length"], cutting.get("direction", "right"))
    size = about["embedding_size"] if has_head(about) else len(about["labels"])
    window = window_length(tokenizer.max_length, about.get("windows", 1))
    session.started()  # A damaged graph shows at once.
    return _encoders.setdefault(name, ExportedEncoder(name, session, tokenizer, window, size))


def _read_head(folder: Path, about: dict[str, Any]) -> FittedHead:
    classes, several = class_array(about["labels"]), about["multi_label"]
    if not has_head(about):
        return FittedHead(classes, partial(_logits_of, several), Head({}, several))
    session = Session((folder / HEAD_FILE).read_bytes())  # Its first output is the logits.
    names = [item.name for item in session.started(1).get_outputs()]
    outputs = session.run({"embeddings": np.ones((1, about["embedding_size"]), np.float32)}, 1)
    arrays = {name: value.astype(float) for name, value in zip(names, outputs, strict=True)}
    if arrays.pop("logits").shape[1] != len(classes):
        raise ValueError(f"{LABELS_FILE} and {HEAD_FILE} differ in their number of classes")
    head = replace(Head.from_task(arrays), multi_label=several, threshold=about.get("threshold"))
    return FittedHead(classes, partial(_graph_logits, session, head), head)


def _graph_logits(session: Session, head: Head, embeddings: np.ndarray) -> np.ndarray:
    """A graph may not take an empty batch, so there is one more row."""
    rows = np.concatenate([head.weigh(embeddings), np.ones((1, embeddings.shape[1]))], dtype=np.float32)
    return session.run({"embeddings": rows}, 1)[0][:-1].astype(float)


def _logits_of(multi_label: bool, probabilities: np.ndarray) -> np.ndarray:
    """Logits that give these probabilities."""
    probabilities = probabilities.astype(float)
    return np.log(probabilities.clip(_TINY) / ((1 - probabilities).clip(_TINY) if multi_label else 1))
