"""The checkpoints that come with the package."""

from pathlib import Path

FOLDER = Path(__file__).parents[1] / "checkpoints"
DEFAULT_MODEL = "tart-e5"
MULTILINGUAL_MODEL = "tart-multilingual"
WINDOWED_MODELS = (DEFAULT_MODEL, "tart-e5-base")  # They read a long text in several windows unasked.


def shipped_folders() -> dict[str, Path]:
    """Each one's folder, by its name."""
    return {config.parent.name: config.parent for config in sorted(FOLDER.glob("*/config.json"))}


def borrows_tokenizer(folder: Path) -> bool:
    """Whether it is a shipped checkpoint that takes its encoder's tokenizer. A user's may differ from its encoder's."""
    return folder.resolve().parent == FOLDER.resolve() and not (folder / "tokenizer.json").exists()
