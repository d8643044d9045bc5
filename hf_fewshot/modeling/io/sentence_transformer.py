"""Save a model's encoder in the form that `SentenceTransformer` loads."""

import copy
import json
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData

from ...hub.checksum import with_checksum
from ...hub.filenames import CARD_FILE, REPLACEABLE_FILES
from ...hub.staging import staged_checkpoint
from .saving import write_checkpoint

_CARD = """---
{metadata}
---

# A sentence encoder

It was exported with hf-fewshot, which must be installed. It gives {size} values for each text.

```python
from sentence_transformers import SentenceTransformer

model = SentenceTransformer("FOLDER OR HUB ID", trust_remote_code=True)
embeddings = model.encode(["The app freezes"])
```
"""


def save_sentence_transformer(model: Any, folder: Path) -> None:
    """A full checkpoint whose `forward` gives each embedding as the state of one token, and a pooling that takes it.

    sentence-transformers' own modules could not express adapters or inner layers. This way they need not.
    """
    own, size = copy.copy(model), model.sentence_embedding_size
    own.config = copy.deepcopy(model.config)
    own.config.update({"embedding_output": True, "example_lines": None})
    modules = [("", "Transformer"), ("1_Pooling", "Pooling")]
    files = {
        "modules.json": [
            {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for index, (path, kind) in enumerate(modules)
        ],
        "sentence_bert_config.json": {"max_seq_length": model.config.max_length},
        "1_Pooling/config.json": {"word_embedding_dimension": size, "pooling_mode": "cls"},
    }
    about = {"library_name": "sentence-transformers", "pipeline_tag": "sentence-similarity"}
    metadata = ModelCardData(**model.card_data | about | {"base_model": model.config.base_encoder})
    with staged_checkpoint(folder, obsolete=REPLACEABLE_FILES) as staged:
        write_checkpoint(own, staged, folder.name, include_encoder=True)
        (staged / "1_Pooling").mkdir()
        for name, content in files.items():
            (staged / name).write_text(json.dumps(content, indent=2) + "\n")
        (staged / CARD_FILE).write_text(with_checksum(_CARD.format(metadata=metadata.to_yaml(), size=size)), "utf-8")
