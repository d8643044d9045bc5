"""Tell a card that we wrote from one that a person wrote or changed: ours ends in a checksum of itself."""

import hashlib
import re
from pathlib import Path

_CHECKSUM = re.compile(r"<!-- Written by hf-fewshot, which replaces it until you edit it\. \w+ -->\s*\Z")


def with_checksum(card: str) -> str:
    body = _CHECKSUM.sub("", card).rstrip()
    checksum = hashlib.sha256(body.encode()).hexdigest()[:12]
    return f"{body}\n\n<!-- Written by hf-fewshot, which replaces it until you edit it. {checksum} -->\n"


def is_edited(card: str) -> bool:
    return bool(card.strip()) and with_checksum(card).rstrip() != card.rstrip()


def read_card(path: Path) -> str:
    """The text, whichever line endings git or an editor gave it. No file gives ""."""
    return path.read_text("utf-8-sig", errors="replace") if path.is_file() else ""
