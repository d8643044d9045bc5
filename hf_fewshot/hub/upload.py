"""Upload a checkpoint to the Hub, in one commit."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from json import JSONDecodeError
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi, ModelCard, errors, get_token
from huggingface_hub.repocard import REGEX_YAML_BLOCK
from huggingface_hub.utils import validate_repo_id
from safetensors import SafetensorError, safe_open

from ..notes import notify
from .card import hub_metadata, is_trainers_draft, renamed_card, render_card, with_hub_metadata
from .checkpoint import Checkpoint, CheckpointError
from .checksum import is_edited, read_card
from .client import httpx
from .endpoint import endpoint_files
from .filenames import CARD_FILE, CHECKPOINT_FILES, EXAMPLES_FILE, VOCABULARY_FILES, WEIGHT_INDEX, WEIGHTS_FILE
from .shipped import borrows_tokenizer

UPLOAD_OPTIONS = ("private", "token", "revision", "commit_message", "commit_description", "create_pr")
_REFUSALS = {
    401: "the Hub does not accept the token. Run `hf auth login` with one that may write",
    403: "the Hub refuses it. Check that the token may write, and that the account or organisation is yours",
    429: "the Hub's rate limit is reached. Wait a few minutes and try again",
    500: "the Hub has a fault. Try again later",
}


class UploadError(OSError):
    """An upload failed. No local file was changed."""


def files_to_upload(
    folder: Path, repo_id: str, include_examples: bool = False, revision: str | None = None, present: Sequence[str] = ()
) -> dict[str, Path | bytes]:
    """A checkpoint's files by name, its card among them, once it is clear that others could load them.

    `present` are the files that the repository has.
    """
    validate_repo_id(repo_id)
    checkpoint = Checkpoint(folder)
    if not checkpoint.is_ours:
        raise CheckpointError(f"'{folder}' holds a {checkpoint.config['model_type']} model, and not one of hf-fewshot.")
    if not checkpoint.config.get("includes_encoder", True) and not checkpoint.config.get("base_encoder"):
        raise CheckpointError("The model's encoder is not on the Hub, so it must be saved with include_encoder=True.")
    if include_examples and not (checkpoint.folder / EXAMPLES_FILE).is_file():
        raise CheckpointError(f"'{folder}' was saved without its examples, so they cannot be included.")
    files: dict[str, Path | bytes] = {
        file.name: file
        for file in sorted(checkpoint.folder.iterdir())
        if _is_checkpoint_file(file.name) and (include_examples or file.name != EXAMPLES_FILE)
    }
    if borrows_tokenizer(checkpoint.folder):  # `AutoTokenizer` looks for it in the repository.
        encoder = Checkpoint(checkpoint.config["base_encoder"], checkpoint.config["base_revision"], hub_only=True)
        files |= {name: encoder.folder / name for name in ("tokenizer.json", "tokenizer_config.json")}
    if files.keys().isdisjoint(VOCABULARY_FILES):
        raise CheckpointError("The model has no tokenizer, so nobody could use it: tokenizer.json is missing.")
    _check_weights(checkpoint)
    if checkpoint.config.get("task_shapes"):  # Only a fitted classifier can answer requests.
        files |= endpoint_files(present)
    card = read_card(checkpoint.folder / CARD_FILE).strip()
    if not card or is_trainers_draft(card):
        card = render_card(checkpoint.config, repo_id, {})
    return {CARD_FILE: (f"{card}\n" if is_edited(card) else renamed_card(card, repo_id, revision)).encode(), **files}


def open_repo(repo_id: str, private: bool | None = None, token: str | bool | None = None) -> str:
    """Create the repository unless it exists, and return its full id."""
    validate_repo_id(repo_id)
    if token is False or not (token if isinstance(token, str) else get_token()):
        raise UploadError(f"Cannot upload to {repo_id}: there is no token. Run `hf auth login`, or set HF_TOKEN.")
    api = HfApi(token=token)
    with _explained(repo_id):
        repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
        # The Hub ignores `private` for a repository that exists.
        if private and api.model_info(repo_id).private is False:
            raise UploadError(
                f"Cannot upload to {repo_id} in private: it exists, and is public. "
                "Make it private in its settings, or choose another name."
            )
    return repo_id


def upload(
    folder: Path,
    repo_id: str,
    *,
    private: bool | None = None,
    token: str | bool | None = None,
    revision: str | None = None,
    commit_message: str | None = None,
    commit_description: str | None = None,
    create_pr: bool = False,
    include_examples: bool = False,
) -> CommitInfo:
    """Make the checkpoint in the repository the one in `folder`. Other files there stay, as does an edited card."""
    files_to_upload(folder, repo_id, include_examples)  # A faulty checkpoint must not leave an empty repository.
    repo_id, api = open_repo(repo_id, private, token), HfApi(token=token)
    on_branch = revision not in (None, "main") and not create_pr and not str(revision).startswith("refs/pr/")
    with _explained(repo_id):
        if on_branch:
            api.create_branch(repo_id, branch=str(revision), exist_ok=True)
        present = api.list_repo_files(repo_id, revision=revision)
        files = files_to_upload(folder, repo_id, include_examples, revision if on_branch else None, present)
        if CARD_FILE in present:
            with TemporaryDirectory() as cache:
                theirs = read_card(Path(api.hf_hub_download(repo_id, CARD_FILE, revision=revision, cache_dir=cache)))
            if card := _choose_card(bytes(files.pop(CARD_FILE)).decode(), theirs, repo_id):
                files[CARD_FILE] = card.encode()
        stale = [name for name in present if _is_checkpoint_file(name) and name not in files]
        return api.create_commit(
            repo_id,
            [*(CommitOperationAdd(*file) for file in files.items()), *map(CommitOperationDelete, stale)],
            commit_message=commit_message or "Upload the model",
            commit_description=commit_description,
            revision=revision,
            create_pr=create_pr,
        )


def _choose_card(ours: str, theirs: str, repo_id: str) -> str | None:
    """The card to upload, or `None` to leave the repository's own."""
    header = REGEX_YAML_BLOCK.match(theirs)
    if header and not theirs[header.end() :].strip():  # The Hub's form for a new repository writes only its licence.
        return with_hub_metadata(ours, ModelCard(theirs).data.to_dict())
    if not is_edited(theirs):
        return with_hub_metadata(ours, hub_metadata(theirs))
    if theirs.strip() != ours.strip():
        notify(
            "card kept",
            f"The card of {repo_id} was edited, so it is kept. To replace it, delete {CARD_FILE} there first.",
        )
    return None


def _is_checkpoint_file(name: str) -> bool:
    return "/" not in name and any(fnmatchcase(name, pattern) for pattern in CHECKPOINT_FILES)


def _check_weights(checkpoint: Checkpoint) -> None:
    index = checkpoint.read_json(WEIGHT_INDEX)
    for name in sorted({Path(name).name for name in index["weight_map"].values()}) if index else [WEIGHTS_FILE]:
        try:
            with safe_open(checkpoint.folder / name, "numpy"):
                pass
        except (SafetensorError, OSError) as error:
            raise CheckpointError(f"The weights of '{checkpoint.name}' are damaged or incomplete: {error}") from error


@contextmanager
def _explained(repo_id: str) -> Iterator[None]:
    try:
        yield
    except UploadError:
        raise
    except (httpx.HTTPError, OSError, RuntimeError, ValueError) as error:
        raise UploadError(f"Cannot upload to {repo_id}: {_reason(error)}. No local file was changed.") from error


def _reason(error: BaseException) -> str:
    if isinstance(error, RuntimeError) and error.__cause__:  # how the client wraps the failure of a large file
        error = error.__cause__
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        reason = _REFUSALS.get(min(status, 500), "the Hub refuses it")
        return f"{reason} (HTTP {status}{f': {error.server_message}' if error.server_message else ''})"
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set"
    if isinstance(error, httpx.TransportError | ConnectionError | errors.LocalEntryNotFoundError):
        return "the connection to the Hub failed. The repository has all of the upload or none, so try again"
    if isinstance(error, JSONDecodeError):  # The client reads one answer without looking at its status.
        return "the Hub's answer cannot be read, as when it is down or its rate limit is reached. Try again later"
    return " ".join(str(error).split()).rstrip(".")
