"""Read a recipe: one flat set of settings, and perhaps stages that each change some of them."""

import difflib
import inspect
import re
from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

import yaml
from huggingface_hub.dataclasses import type_validator
from huggingface_hub.errors import StrictDataclassError

from ..modeling import find_method
from ..tables.decoding import read_text
from ..tasks.sources import Source
from .arguments import EpisodicTrainingArguments

RECIPES = Path(__file__).with_name("recipes")
# A recipe's folder and its resuming are the command's business.
_RESERVED = ("output_dir", "resume_from_checkpoint", "save_only_model", "ignore_data_skip")
_COLUMNS = ("text_column", "pair_column", "label_column")


@dataclass
class Plan:
    """The settings that are neither a model's nor a Trainer's. docs/training.md describes them."""

    method: str
    model: str
    tasks: list[str | dict[str, str]]
    after: str | None = None
    offsets: dict[str, list[Any]] | None = None
    train: bool = True
    validation_tasks: list[str | dict[str, str]] | None = None
    hold_out: Literal["rows", "classes"] = "rows"
    text_column: str | None = None
    pair_column: str | None = None
    label_column: str | None = None
    merged_tasks: dict[str, dict[str, list[str | int | bool]]] | None = None
    derived_tasks: dict[str, list[str]] | None = None
    early_stopping_patience: int | None = None
    save_small: bool = False

    def sources(self, tasks: Iterable[str | dict[str, str]]) -> list[Source]:
        columns, sources = {name: getattr(self, name) for name in _COLUMNS}, []
        for task in tasks:
            given = {"path": task} if isinstance(task, str) else task
            if "path" not in given or given.keys() - _names(Source):
                raise ValueError(f"A task has a path, and may have {', '.join(sorted(_names(Source)))}; not {task}.")
            sources.append(Source(**columns | given))
        titles = [source.title for source in sources]
        if repeated := {title for title in titles if titles.count(title) > 1}:
            raise ValueError(f"Two tasks are called {min(repeated)!r}. Name one: {{path: ..., name: ...}}.")
        return sources


@dataclass
class _LoadingOptions:
    """What a recipe may give to `from_pretrained`, beside the settings of the config."""

    attn_implementation: str | None
    base_encoder: str | None
    dtype: Literal["float32", "bfloat16", "float16"]
    max_words: int | None
    prefix: str | None
    revision: str | None


@dataclass
class Stage:
    name: str  # empty in a recipe without stages
    settings: dict[str, Any]
    plan: Plan
    model_options: dict[str, Any]
    arguments: dict[str, Any]


class _Loader(yaml.SafeLoader):
    """YAML 1.2's numbers and booleans. In PyYAML's 1.1, `1e-3` is a string and `no` is false."""


_Loader.yaml_implicit_resolvers = {
    start: [resolver for resolver in resolvers if not resolver[0].endswith(":bool")]
    for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
_Loader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"(true|false)$", re.IGNORECASE), list("tTfF"))
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[\d.]+[eE][-+]?\d+$"), list(".0123456789"))
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"None$"), ["N"])


def read_recipe(recipe: str, overrides: Sequence[str] = ()) -> list[Stage]:
    """The stages of a shipped recipe or a YAML file. An override is `KEY=VALUE`, or `STAGE.KEY=VALUE` for one stage."""
    common, stages = _read(recipe)
    stages = stages or {"": {}}
    everywhere: dict[str, Any] = {}
    given: dict[str, dict[str, Any]] = {name: {} for name in stages}
    for override in overrides:
        target, equals, text = override.partition("=")
        name, _, key = target.rpartition(".")
        if not equals or (name and name not in stages):
            known = f" STAGE is one of {', '.join(stages)}." if len(stages) > 1 else ""
            raise ValueError(f"{override!r} is not an override: write KEY=VALUE or STAGE.KEY=VALUE.{known}")
        (given[name] if name else everywhere)[key] = text if key == "prefix" else _parse(text, repr(override))

    built = [_stage(name, common | own | everywhere | given[name]) for name, own in stages.items()]
    # A setting for all stages may be one that only some of their methods have.
    _check_known(common | everywhere, built, "this recipe")
    for stage in built:
        _check_known(own := stages[stage.name] | given[stage.name], [stage], f"the stage {stage.name}")
        if "model" in own and stage.plan.after:
            raise ValueError(f"The stage {stage.name} starts from {stage.plan.after}. Change `after`, not `model`.")
    return built


def _read(recipe: str, children: Sequence[Path] = ()) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The common settings and those of each stage, over those of the recipe that it extends."""
    shipped = {file.stem: file for file in sorted(RECIPES.glob("*.yaml"))}
    path = Path(recipe) if Path(recipe).is_file() else shipped.get(recipe)
    if path is None:
        raise ValueError(f"'{recipe}' is not a YAML file or a recipe. The recipes are {', '.join(shipped)}.")
    if not isinstance(settings := _parse(read_text(path), str(path)), dict):
        raise ValueError(f"{path} must hold `key: value` settings.")
    stages = settings.pop("stages", {})
    if not isinstance(stages, dict) or not all(isinstance(own, dict) for own in stages.values()):
        raise ValueError(f"Each of the `stages` of {path} must hold `key: value` settings.")
    if not all(isinstance(name, str) and re.fullmatch(r"\w[\w-]*", name) for name in stages):
        raise ValueError(f"{path}: a stage's name is that of a folder, so it must be a word.")
    if (parent := settings.pop("extends", None)) is None:
        return settings, stages
    if path.resolve() in children:
        raise ValueError(f"{path} extends itself, through {parent}.")
    beside = path.parent / str(parent)
    common, inherited = _read(str(beside if beside.is_file() else parent), [*children, path.resolve()])
    return common | settings, inherited | {name: inherited.get(name, {}) | own for name, own in stages.items()}


def _check_known(settings: dict[str, Any], stages: Sequence[Stage], owner: str) -> None:
    configs = [find_method(stage.plan.method).config_class for stage in stages]
    known = set().union(*map(_names, (Plan, _LoadingOptions, EpisodicTrainingArguments, *configs)))
    if unknown := [str(key) for key in settings if key not in known]:
        guess = "".join(f" Is it {name!r}?" for name in difflib.get_close_matches(unknown[0], known, 1))
        raise ValueError(f"{unknown[0]!r} is not a setting of {owner}.{guess}")


def _stage(name: str, settings: dict[str, Any]) -> Stage:
    if missing := [key for key in ("method", "model", "tasks") if not settings.get(key)]:
        raise ValueError(f"The recipe does not give {missing[0]!r}. Add it, or pass {missing[0]}=...")
    if settings.get("push_to_hub"):
        raise ValueError("A recipe does not push. When it is done, run `hf-fewshot publish` on its model's folder.")
    if reserved := [key for key in _RESERVED if key in settings]:
        raise ValueError(f"A recipe cannot set {reserved[0]}: it saves to --output, and resumes by itself.")
    plan = Plan(**_checked(Plan, settings))
    config_class, options = find_method(plan.method).config_class, _checked(_LoadingOptions, settings)
    config = {key: value for key, value in settings.items() if key in _names(config_class)}
    try:
        config_class(**config)
    except StrictDataclassError as error:
        raise ValueError(f"Bad setting for {config_class.__name__}: {error.__cause__}") from error
    return Stage(name, settings, plan, config | options, _checked(EpisodicTrainingArguments, settings))


def _checked(owner: type, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that `owner` has, each of its declared type. 1 will do for 1.0, and an item for a list of it."""
    # Not the fields' types, which `HfArgumentParser` rewrites.
    checked, types = {}, ChainMap(*map(inspect.get_annotations, owner.__mro__))
    for name in sorted(_names(owner) & settings.keys()):
        value = settings[name]
        for form in (value, float(value) if type(value) is int else value, [value]):
            try:
                type_validator(name, form, types[name])
            except TypeError:
                continue
            checked[name] = form
            break
        else:
            expected = re.sub(r"(\w+\.)+|<class '|'>", "", str(types[name]))
            raise ValueError(f"{name} must be of the type {expected}, not {value!r}.")
    return checked


def _parse(text: str, origin: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise ValueError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from error


def _names(owner: type) -> set[str]:
    return {field.name for field in fields(owner) if field.init}
