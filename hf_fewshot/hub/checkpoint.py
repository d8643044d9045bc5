"""Find a model's files, in a folder, in the package or on the Hub."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import huggingface_hub as hub  # It loads each of its parts on first use, and a folder needs none.
from huggingface_hub import constants

from ..notes import notify
from .filenames import CARD_FILE, CHECKPOINT_FILES, PYTORCH_WEIGHTS, SAFETENSORS, SETFIT_FILE, SMALL_FILES, WEIGHTS_FILE
from .shipped import shipped_folders
from .staging import whole_checkpoint

DOWNLOAD_OPTIONS = ("cache_dir", "token", "local_files_only", "force_download")


class CheckpointError(OSError, ValueError):
    """A model cannot be loaded. It is an `OSError`, as in transformers, and a `ValueError`, as all bad input is."""


class Checkpoint:
    """A model's files in the local `folder`. Weights are only downloaded when they are asked for.

    `commit` is the Hub commit that all the files come from, or `None` for a folder on disk. With `hub_only`,
    `name` is never taken for a folder. A shipped name comes before a folder called the same: write that `./name`.
    """

    def __init__(
        self,
        name: str | os.PathLike[str],
        revision: str | None = None,
        subfolder: str | None = None,
        hub_only: bool = False,
        **options: Any,
    ) -> None:
        self.name, self.subfolder, self.options = os.fspath(name), subfolder or "", options
        self.commit: str | None = None
        if isinstance(name, str) and not hub_only and (shipped := shipped_folders().get(name)):
            self.folder = shipped / self.subfolder
            if Path(name).is_dir():
                notify("shipped name", f"'{name}' is the shipped model. For the folder called so, write ./{name}")
        elif self.name and not hub_only and Path(name).expanduser().is_dir():
            given = Path(name, self.subfolder).expanduser().absolute()
            self.folder = whole_checkpoint(given)
            if self.folder != given:
                notify("cut-off save", f"The last save to '{self.name}' was cut off, so this is the one before.")
            self._check_links()
        elif not hub_only and Path(name).expanduser().is_file():
            raise CheckpointError(f"'{self.name}' is a file. Give a model's folder, or word vectors that end in .vec.")
        else:
            with self._hub_errors():
                self.commit = self._resolve(revision)
            self.folder = self._download(*SMALL_FILES)
        self.config: dict[str, Any] = self.read_json("config.json")
        if not isinstance(self.config, dict) or "model_type" not in self.config:
            raise CheckpointError(f"'{self.name}' is not a model: it has no config.json with a model_type.")

    @property
    def is_ours(self) -> bool:
        """Whether hf-fewshot saved it. Any other is taken for a plain encoder."""
        return "format_version" in self.config

    def read_json(self, filename: str) -> Any:
        """The content of a JSON file, or `None` if there is no such file."""
        try:
            return json.loads((self.folder / filename).read_bytes())
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise CheckpointError(f"{filename} of '{self.name}' is not valid JSON: {error}") from error

    def fetch(self, *patterns: str) -> None:
        """Bring any such files of a model on the Hub into `folder`."""
        if self.commit:
            self._download(*patterns)

    def fetch_weights(self, subfolder: str = "") -> None:
        """Make sure that the weights are in `folder`: as safetensors, or for old encoders in PyTorch's format."""
        for names in (SAFETENSORS, PYTORCH_WEIGHTS):
            patterns = [Path(subfolder, name).as_posix() for name in names]
            self.fetch(*patterns)
            if any(any(self.folder.glob(pattern)) for pattern in patterns):
                return
        raise CheckpointError(f"'{self.name}' has no weights: {Path(subfolder, WEIGHTS_FILE)} is missing.")

    def _check_links(self) -> None:
        """An archive or a git repository can hold links to anywhere. Only the Hub's cache links out of a folder.

        It links to the model's own `blobs` and, with Xet, on to those that all its models share.
        """
        homes = [self.folder.resolve()]
        for path in homes[0].parents:
            if path.match("models--*/snapshots"):
                homes += [path.parent / "blobs", path.parent.parent / "blobs"]
        others = (CARD_FILE, SETFIT_FILE, "?_Dense/*", "*.jinja", "*_templates/*")
        for pattern in (*CHECKPOINT_FILES, *SMALL_FILES, *PYTORCH_WEIGHTS, *others):
            for file in self.folder.glob(pattern):
                if not any(map(file.resolve().is_relative_to, homes)):
                    raise CheckpointError(
                        f"{file} links to a file outside '{self.name}'. If you trust it, copy the folder with `cp -rL`."
                    )

    def _resolve(self, revision: str | None) -> str:
        """The commit. The client turns to the cache if the Hub is down, but not at its rate limit."""
        from .client import errors

        lookup: dict[str, Any] = {key: value for key, value in self.options.items() if key != "force_download"}
        try:
            return hub.resolve_revision(self.name, revision=revision, **lookup).resolved
        except errors.HfHubHTTPError as error:
            if error.response.status_code == 429:
                lookup["local_files_only"] = True
                with suppress(errors.RevisionResolutionError):
                    return hub.resolve_revision(self.name, revision=revision, **lookup).resolved
            raise

    def _download(self, *patterns: str) -> Path:
        from .client import errors

        request: dict[str, Any] = {
            **self.options,
            "revision": self.commit,
            "allow_patterns": [Path(self.subfolder, pattern).as_posix() for pattern in patterns],
        }
        if not request.get("force_download"):
            # With the commit's file list cached, the cache can tell that it is complete: no request, no progress bar.
            with suppress(errors.CachedRepoTreeNotFoundError, errors.LocalEntryNotFoundError):
                hub.get_cached_repo_tree(self.name, revision=self.commit, cache_dir=request.get("cache_dir"))
                offline: dict[str, Any] = request | {"local_files_only": True}
                return Path(hub.snapshot_download(self.name, **offline), self.subfolder)
        with self._hub_errors():
            return Path(hub.snapshot_download(self.name, **request), self.subfolder)

    @contextmanager
    def _hub_errors(self) -> Iterator[None]:
        from .client import errors, httpx

        unreachable = errors.RevisionResolutionError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled
        try:
            yield
        except (httpx.HTTPError, errors.HFValidationError, *unreachable) as error:
            raise CheckpointError(self._failure(error)) from error

    def _failure(self, error: BaseException) -> str:
        from .client import errors, httpx

        if isinstance(error, errors.HFValidationError):
            return f"'{self.name}' is not a folder with a model, and not a Hub id."
        if isinstance(error, errors.GatedRepoError):
            return f"'{self.name}' is gated. Ask for access on its Hugging Face page, and run `hf auth login`."
        answers = (part.response for part in (error, error.__cause__) if isinstance(part, errors.HfHubHTTPError))
        status = next((answer.status_code for answer in answers), None)
        if status == 429:
            return (
                f"'{self.name}' is not in the cache, and the Hugging Face Hub's rate limit is reached (HTTP 429). "
                "Wait a few minutes, or run `hf auth login` for a higher limit."
            )
        if status == 404 and self.commit:
            return (
                f"The Hugging Face Hub, or its mirror, answers that it lacks the files of '{self.name}' at commit "
                f"{self.commit} (HTTP 404). Check the name, or ask for another revision."
            )
        if isinstance(error, errors.RevisionNotFoundError):
            return f"'{self.name}' has no such revision on the Hugging Face Hub."
        if status and status < 500:
            return (
                f"'{self.name}' is not a folder, and the Hugging Face Hub has no such model or refuses it "
                f"(HTTP {status}). Check the name; for a private model run `hf auth login`. "
                f"The shipped models are {', '.join(shipped_folders())}."
            )
        if isinstance(error, httpx.HTTPError):
            return f"The download of '{self.name}' from the Hugging Face Hub was cut off. Run this once more."
        revision = f" --revision {self.commit}" if self.commit else ""
        return (
            f"'{self.name}' is not a folder or in the cache, and the Hugging Face Hub cannot be reached. "
            f"With a network, run this once more or run `hf download {self.name}{revision}`."
        )


def cached_snapshot(name: str, commit: str | None, files: Iterable[str], options: Mapping[str, Any]) -> Path | None:
    """The folder in which the Hub's cache has these files of a commit, if it does. Its client is slow to import."""
    if options.get("force_download") or not re.fullmatch(r"[\w.-]+(/[\w.-]+)? [0-9a-f]{40}", f"{name} {commit}"):
        return None
    cache = Path(options.get("cache_dir") or constants.HF_HUB_CACHE).expanduser()
    folder = cache / f"models--{name.replace('/', '--')}" / "snapshots" / str(commit)
    return folder if all((folder / file).is_file() for file in files) else None
