"""The model card of a checkpoint, and the code that goes with it."""

import html
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import huggingface_hub as hub  # It loads each of its parts on first use.
import yaml
from huggingface_hub import constants

from .checkpoint import Checkpoint
from .checksum import is_edited, read_card, with_checksum
from .filenames import CARD_FILE, CODE_FILE

_MOST_LABELS = 200
_LOADING = re.compile(r"""((?:from_pretrained\(|classification", )checkpoint)(?:, revision=(['"]).*?\2)?""")
_CHOSEN = re.compile(r"^<!-- Chosen on the Hub: (.*) -->$", re.MULTILINE)
_METRIC_NAMES = {"accuracy": "accuracy", "f1": "macro F1"}
_METADATA = re.compile(r"\s*---\n(.*?)\n---", re.DOTALL)
_CODE = '''"""For `trust_remote_code=True`. The model's code is the hf-fewshot package, which must be installed."""

from hf_fewshot.modeling import find_method

{model} = find_method("{name}")
{config} = {model}.config_class
'''


def remote_code(model: str, config: str, method: str) -> tuple[dict[str, str], str]:
    """A config's `auto_map` to the classes with these names, and the code that it points to."""
    names = {"AutoConfig": config, "AutoModel": model, "AutoModelForSequenceClassification": model}
    auto_map = {auto: f"{Path(CODE_FILE).stem}.{name}" for auto, name in names.items()}
    return auto_map, _CODE.format(model=model, config=config, name=method)


def render_card(
    config: Mapping[str, Any], name: str, metadata: Mapping[str, Any], training: Mapping[str, Any] | None = None
) -> str:
    """The card of the checkpoint with this `config.json`.

    Args:
        name: The folder or Hub id that the usage example loads.
        metadata: Arguments of `ModelCardData`, which replace the defaults.
        training: The settings of the run that made it, to show as a table.
    """
    fields = {
        "library_name": "hf-fewshot",
        "pipeline_tag": "text-classification",
        "base_model": config.get("base_encoder"),
        "license": "unknown",
        **metadata,
        "tags": ["few-shot", config["model_type"], *as_list(metadata.get("tags"))],
    }
    if fields.get("eval_results"):
        fields.setdefault("model_name", _printable(name).rpartition("/")[2])
    # transformers leaves the default names of two classes out of the file.
    names = config.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}
    labels = [names[key] for key in sorted(names, key=int)] if config.get("task_shapes") else []
    card = _template().render(
        card_data=hub.ModelCardData(**fields).to_yaml(),
        config=config,
        literal=repr(name),
        labels=labels[:_MOST_LABELS],
        classes=len(labels),
        results=fields.get("eval_results"),
        training=training,
        text=as_text,
    )
    return with_checksum(hub.ModelCard(card).content)


def renamed_card(card: str, name: str, revision: str | None = None) -> str:
    """One of our cards, with its usage example loading `name` from that branch."""
    branch = "" if revision in (None, "main") else f", revision={revision!r}"
    card = re.sub(r"^checkpoint = .*$", lambda _: f"checkpoint = {name!r}", card, flags=re.MULTILINE)
    return with_checksum(_LOADING.sub(lambda match: match[1] + branch, card))


def is_trainers_draft(card: str) -> bool:
    """Whether it is the form that the stock `Trainer` leaves, with nothing filled in."""
    return "information the Trainer had access to" in card and card.count("More information needed") == 3


def with_hub_metadata(card: str, chosen: Mapping[str, Any]) -> str:
    """The card with what was chosen on the Hub. One of ours notes the keys, so that the next one can keep them."""
    if not chosen:
        return card
    merged = hub.ModelCard(card)
    merged.data = hub.ModelCardData(**merged.data.to_dict() | dict(chosen))
    if is_edited(card):
        return merged.content
    merged.text = f"\n<!-- Chosen on the Hub: {' '.join(chosen)} -->\n{_CHOSEN.sub('', merged.text).lstrip()}"
    return with_checksum(merged.content)


def hub_metadata(card: str) -> dict[str, Any]:
    keys = note[1].split() if (note := _CHOSEN.search(card)) else []
    return {key: value for key, value in hub.ModelCard(card).data.to_dict().items() if key in keys} if keys else {}


def measured(scores: Mapping[str, float], dataset_name: str, dataset_id: str | None = None) -> "list[hub.EvalResult]":
    """A card's `eval_results`, from the scores on one dataset."""
    return [
        hub.EvalResult(
            task_type="text-classification",
            dataset_type=dataset_id or "unknown",
            dataset_name=_printable(dataset_name),
            metric_type=metric,
            metric_name=_METRIC_NAMES.get(metric, metric),
            metric_value=round(float(value), 4),
        )
        for metric, value in scores.items()
    ]


def fetched_card(checkpoint: Checkpoint) -> str:
    """Its text, or none: a model works without its card."""
    with suppress(OSError, ValueError):
        checkpoint.fetch(CARD_FILE)
        return read_card(checkpoint.folder / CARD_FILE)
    return ""


def inherited_metadata(checkpoint: Checkpoint) -> dict[str, Any]:
    """What passes from a model's card to those of models made from it: the licence, and our meta-training's data."""
    header, metadata = _METADATA.match(fetched_card(checkpoint)), None
    with suppress(ValueError, yaml.YAMLError):
        metadata = yaml.safe_load(header[1]) if header else None
    if not isinstance(metadata, dict):
        return {}
    keys = ["license", "license_name", "license_link", *["datasets"] * checkpoint.is_ours]
    inherited = {key: value for key, value in metadata.items() if key in keys and value}
    if "://" not in (link := str(inherited.get("license_link", "://"))):  # It names a file, which stays behind.
        del inherited["license_link"]
        if checkpoint.commit:
            inherited["license_link"] = f"{constants.ENDPOINT}/{checkpoint.name}/blob/{checkpoint.commit}/{link}"
    return inherited


def as_list(value: Any) -> list[Any]:
    """Metadata such as `tags` may be missing, one value or several."""
    return [value] if isinstance(value, str) else list(value or ())


def as_text(value: object) -> str:
    """Markdown that shows `value` as it is, also in a table's cell."""
    text = html.escape(_printable(str(value)), quote=False)
    # An underscore within a word is no markup. The dot is for "www.", which would become a link.
    return re.sub(r"[\\`*\[\]|~$:@#!]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.", r"\\\g<0>", text)


@cache
def _template() -> Any:
    """`ModelCard.from_template` compiles it for each card, and that takes longer than all the rest."""
    from jinja2 import Template

    return Template(Path(__file__).with_name("card_template.md").read_text("utf-8"))


def _printable(text: str) -> str:
    return "".join(mark if mark.isprintable() else " " if mark.isspace() else "\ufffd" for mark in text)
