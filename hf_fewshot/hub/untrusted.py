"""A checkpoint may be a stranger's, so nothing in its files may choose another file to read."""

import os
import re
from collections.abc import Mapping
from typing import Any

from .checkpoint import Checkpoint, CheckpointError

# transformers replaces these with the folder's own.
_REPLACED_PATHS = {"name_or_path", "special_tokens_map_file", "tokenizer_file"}
_TOKENIZER_PATHS = re.compile("vocab|merges|inputs|file|path")


def find_base_encoder(
    config: Mapping[str, Any], name: str | None, given: str | os.PathLike[str] | None, **options: Any
) -> Checkpoint:
    """The config of the checkpoint `name` may give its encoder's Hub id. A folder can only come from the caller."""
    if given is not None:
        return Checkpoint(given, **options)
    base, revision = config.get("base_encoder"), config.get("base_revision")
    if base is None:
        raise CheckpointError(
            f"The base encoder of '{name}' is not on the Hub. Give its folder to `from_pretrained` as "
            "base_encoder, or save the model with include_encoder=True."
        )
    if revision is not None and not re.fullmatch(r"\w[\w.-]*", revision):  # The cache takes it for a file's name.
        raise CheckpointError(f"'{name}' has the base_revision {revision!r}: not a commit.")
    return Checkpoint(base, revision, hub_only=True, **options)


def check_tokenizer_settings(checkpoint: Checkpoint) -> None:
    """Older ones are full of their makers' paths, so only those that lead somewhere are refused."""
    for name, harmless in (("tokenizer_config.json", _REPLACED_PATHS), ("special_tokens_map.json", set())):
        for key, value in (checkpoint.read_json(name) or {}).items():
            if not _TOKENIZER_PATHS.search(key) or key in harmless:
                continue
            for path in value if isinstance(value, list) else [value]:
                places = [path, checkpoint.folder / path] if isinstance(path, str) and path else []
                if any(os.path.exists(str(place)) for place in places):  # noqa: PTH110
                    raise CheckpointError(f"{name} of '{checkpoint.name}' names the file {path}, and must name none.")
