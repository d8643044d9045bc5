"""Run a recipe's stages, each into its own folder, and go on from wherever an earlier run stopped."""

import json
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import EarlyStoppingCallback

from ..data.sources import Source
from ..hub.filenames import TRAINING_FILE
from ..hub.provenance import provenance
from ..hub.staging import check_folder_destination, staged_file
from ..modeling import METHODS
from ..modeling.devices import device_name
from .arguments import EpisodicTrainingArguments
from .recipe import Stage
from .tasks import Task, hold_out_classes, hold_out_rows
from .trainer import EpisodicTrainer

Tasks = dict[str, Dataset]
Load = Callable[[Source], tuple[Dataset, Dataset | None]]

_CHECKPOINTS, _SETTINGS_FILE = "checkpoints", "settings.json"
# These may change between the pieces of one run.
_INCIDENTAL = {"dataloader_num_workers", "disable_tqdm", "log_level", "logging_steps", "report_to", "use_cpu"}


def run_stages(stages: Sequence[Stage], data: Path, output: Path, only: str | None = None) -> list[Path]:
    """Train the stages that are not finished, or `only` that one, and return the folders of their models."""
    names = [stage.name for stage in stages]
    if only is not None and only not in names:
        raise ValueError(f"The recipe has no stage {only!r}." + (f" It has {', '.join(names)}." if names[0] else ""))
    chosen = [stage for stage in stages if only in (None, stage.name)]
    load = cache(lambda source: source.load(data))

    # Every stage's settings and data are checked before the first one trains.
    pending: list[tuple[Stage, str, tuple[Tasks, Tasks | None]]] = []
    for stage in chosen:
        if _is_finished(stage, output / stage.name):
            warnings.warn(f"{output / stage.name} is trained already.", stacklevel=2)
            continue
        start = stage.plan.after or stage.plan.model
        if stage.plan.after in names:
            start = str(output / start)
            if stage.plan.after not in [earlier.name for earlier, *_ in pending] and not _record(Path(start)):
                raise ValueError(f"The stage {stage.name} starts from {stage.plan.after}, which is not trained yet.")
        elif not Path(start).exists() and (data / start).exists():
            start = str(data / start)
        pending.append((stage, start, _tasks(stage, _arguments(stage, output), load)))
    for stage, start, tasks in pending:
        _train(stage, start, *tasks, output)
    return [output / stage.name for stage in chosen]


def _arguments(stage: Stage, output: Path) -> EpisodicTrainingArguments:
    arguments = EpisodicTrainingArguments(str(output / stage.name / _CHECKPOINTS), **stage.arguments)
    if stage.plan.early_stopping_patience and (arguments.eval_strategy == "no" or not arguments.metric_for_best_model):
        raise ValueError("early_stopping_patience needs an eval_strategy and a metric_for_best_model.")
    return arguments


def _tasks(stage: Stage, args: EpisodicTrainingArguments, load: Load) -> tuple[Tasks, Tasks | None]:
    """The tasks to train and to validate on."""
    plan, shapes = stage.plan, (args.episode_shape(training=True), args.episode_shape(training=False))
    validating = args.eval_strategy != "no" or args.eval_on_start
    train, validation = {}, {}
    for source in plan.sources(plan.tasks):
        name, (kept, held) = source.title, load(source)
        if validating and not plan.validation_tasks:
            if held is None:
                hold_out = hold_out_rows if plan.hold_out == "rows" else hold_out_classes
                kept, held = hold_out(name, kept, *shapes, args.drop_small_classes, args.seed)
            elif plan.hold_out == "classes" and set(kept.unique("label")) & set(held.unique("label")):
                raise ValueError(f"The task {name!r} has the same classes in both splits, so it needs hold_out=rows.")
            validation[f"{name} (validation)"] = held
        train[name] = kept
    for source in plan.sources(plan.validation_tasks or ()):
        validation[f"{source.title} (validation)"] = load(source)[0]
    with warnings.catch_warnings(action="ignore"):  # The trainer gives them.
        for tasks, shape in zip((train, validation), shapes, strict=True):
            for name, dataset in tasks.items():
                Task(name, dataset, shape, args.drop_small_classes)
    return train, validation or None


def _train(stage: Stage, start: str, train: Tasks, validation: Tasks | None, output: Path) -> None:
    folder, args, patience = output / stage.name, _arguments(stage, output), stage.plan.early_stopping_patience
    model = METHODS[stage.plan.method].from_pretrained(start, **stage.model_options)
    callbacks = [EarlyStoppingCallback(patience)] if patience else None
    trainer = EpisodicTrainer(model, args, train_dataset=train, eval_dataset=validation, callbacks=callbacks)
    checkpoint, origin = _last_checkpoint(folder / _CHECKPOINTS), provenance()
    if checkpoint:
        args.eval_on_start = False  # It would count against the patience.
    if args.should_save:
        _write(folder / _CHECKPOINTS / _SETTINGS_FILE, stage.settings)
    seconds = trainer.train(resume_from_checkpoint=checkpoint).metrics["train_runtime"]

    if args.should_save:
        model.save_pretrained(folder)
        state, per_step = trainer.state, trainer.get_total_train_batch_size(args)
        scores = [entry for entry in state.log_history if "eval_loss" in entry]
        record = {
            **origin,
            "device": device_name(args.device),
            "processes": args.world_size,
            "settings": {key: _without_folders(key, value) for key, value in stage.settings.items()},
            "steps": state.global_step,
            "episodes": state.global_step * per_step,
            "kept_step": (args.load_best_model_at_end and state.best_global_step) or state.global_step,
            "seconds": None if checkpoint else round(seconds),
            "validation_accuracy": {entry["step"]: round(100 * entry["eval_accuracy"], 2) for entry in scores},
            "started_from": _record(Path(start)),
        }
        _write(folder / TRAINING_FILE, record)
    trainer.accelerator.wait_for_everyone()


def _is_finished(stage: Stage, folder: Path) -> bool:
    """Whether this very stage was run to its end in `folder`. Any other work there is refused."""
    check_folder_destination(folder)
    file = folder / _CHECKPOINTS / _SETTINGS_FILE
    if file.exists():
        earlier, now = json.loads(file.read_bytes()), stage.settings
        for key in sorted((earlier.keys() | now.keys()) - _INCIDENTAL):
            if earlier.get(key) != now.get(key):
                raise ValueError(
                    f"{folder} holds a run with {key}={earlier.get(key)}, not {now.get(key)}. To go on with it, give "
                    "the same settings; to start anew, give another --output."
                )
    elif (folder / "config.json").exists() or _last_checkpoint(folder / _CHECKPOINTS):
        raise FileExistsError(f"{folder} holds a model already. Give another --output.")
    return _record(folder) is not None


def _last_checkpoint(folder: Path) -> str | None:
    """The newest whole one. Its state is written last, so a run that was killed while saving loses only that save."""
    steps = {}
    for file in folder.glob("checkpoint-*/trainer_state.json"):
        try:
            steps[json.loads(file.read_bytes())["global_step"]] = str(file.parent)
        except ValueError:
            continue
    return steps[max(steps)] if steps else None


def _without_folders(key: str, value: Any) -> Any:
    """The record is published with the model, so it names files and not where they were."""
    if isinstance(value, list):
        return [_without_folders(key, item) for item in value]
    if isinstance(value, dict):
        return {name: _without_folders(name, item) for name, item in value.items()}
    is_place = key in ("model", "after", "base_encoder", "tasks", "validation_tasks", "path") and value is not None
    return Path(value).name if is_place and (value.startswith(("~", ".")) or Path(value).is_absolute()) else value


def _record(folder: Path) -> Any:
    return json.loads((folder / TRAINING_FILE).read_bytes()) if (folder / TRAINING_FILE).is_file() else None


def _write(path: Path, content: Any) -> None:
    with staged_file(path) as staged:
        staged.write_text(json.dumps(content, indent=2) + "\n")
