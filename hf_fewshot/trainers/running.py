"""Run a recipe's stages, each into its own folder, and go on from wherever an earlier run stopped."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from datasets import Dataset
from transformers import EarlyStoppingCallback

from ..hub.card import as_list
from ..hub.provenance import provenance
from ..modeling import find_method
from ..modeling.devices import device_name
from ..modeling.sharing import fingerprint
from ..notes import notify
from ..tasks.sources import Source
from .arguments import EpisodicTrainingArguments
from .derived import derive_tasks, merge_classes
from .folder import StageFolder
from .recipe import Plan, Stage
from .tasks import hold_out_classes, hold_out_rows
from .trainer import EpisodicTrainer

Tasks = dict[str, Dataset]
Load = Callable[[Source], tuple[Dataset, Dataset | None]]


def run_stages(stages: Sequence[Stage], data: Path, output: Path, only: str | None = None) -> Path:
    """Train the stages that are not finished, or `only` that one, and return the folder of the last."""
    names = [stage.name for stage in stages]
    if only is not None and only not in names:
        raise ValueError(f"The recipe has no stage {only!r}." + (f" It has {', '.join(names)}." if names[0] else ""))
    chosen = [stage for stage in stages if only in (None, stage.name)]
    load = cache(lambda source: source.load(data))

    def start(plan: Plan, trained_in: Path) -> str:
        name = plan.after or plan.model
        if plan.after not in names:
            return str(data / name) if not Path(name).exists() and (data / name).exists() else name
        if not (trained_in / name / "config.json").exists():
            raise ValueError(f"A stage starts from {name}, which is not trained yet.")
        return str(trained_in / name)

    for stage in chosen:
        StageFolder(output / stage.name).check(stage.settings, {})
    if len(chosen) > 1 and _arguments(chosen[0], output).process_index == 0:
        # A rehearsal without training, so that a fault in a later stage does not wait for the earlier ones.
        with TemporaryDirectory() as drafts:
            for stage in chosen:
                draft = StageFolder(Path(drafts, stage.name))
                _trainer(stage, start(stage.plan, Path(drafts)), draft, load).model.save_pretrained(draft.path)
    for stage in chosen:
        on_hub = [name for source in stage.plan.sources(stage.plan.tasks) if (name := source.hub_id(data))]
        _run(stage, start(stage.plan, output), StageFolder(output / stage.name), load, on_hub)
    return output / chosen[-1].name


def _arguments(stage: Stage, folder: Path) -> EpisodicTrainingArguments:
    args, plan = EpisodicTrainingArguments(str(folder), **stage.arguments), stage.plan
    if args.eval_strategy == "no" and (plan.validation_tasks or plan.early_stopping_patience):
        raise ValueError("validation_tasks and early_stopping_patience need an eval_strategy, such as steps.")
    metric = args.metric_for_best_model
    if (metric or plan.early_stopping_patience) and str(metric).removeprefix("eval_") not in ("loss", "accuracy", "f1"):
        raise ValueError(f"metric_for_best_model must be loss, accuracy or f1, not {metric}.")
    return args


def _trainer(stage: Stage, start: str, folder: StageFolder, load: Load) -> EpisodicTrainer:
    patience = stage.plan.early_stopping_patience
    try:
        args = _arguments(stage, folder.checkpoints)
        train, validation = _tasks(stage.plan, args, load)
        model = find_method(stage.plan.method).from_pretrained(start, **stage.model_options)
        _add_offsets(model, stage.plan.offsets or {})
        mask = getattr(model.tokenizer, "mask_token", None) or ""
        train |= merge_classes(train, stage.plan.merged_tasks or {})
        train |= derive_tasks(train, stage.plan.derived_tasks or {}, mask, args.seed)
        callbacks = [EarlyStoppingCallback(patience)] if patience else None
        return EpisodicTrainer(model, args, train_dataset=train, eval_dataset=validation or None, callbacks=callbacks)
    except (ImportError, RuntimeError, TypeError) as error:  # how transformers refuses some settings
        raise ValueError(f"These settings cannot be used: {error}") from error


@torch.no_grad()
def _add_offsets(model: torch.nn.Module, offsets: dict[str, list[Any]]) -> None:
    weights = dict(model.named_parameters())
    for name, values in offsets.items():
        offset = torch.tensor(values)
        if name not in weights or weights[name].shape != offset.shape:
            raise ValueError(f"offsets: the model has no weight {name!r} of the shape {list(offset.shape)}.")
        weights[name].add_(offset)


def _tasks(plan: Plan, args: EpisodicTrainingArguments, load: Load) -> tuple[Tasks, Tasks]:
    """The tasks to train and to validate on."""
    shapes = args.episode_shape(training=True), args.episode_shape(training=False)
    train, validation = {}, {}
    for source in plan.sources(plan.tasks):
        name, (kept, held) = source.title, load(source)
        if (args.eval_strategy != "no" or args.eval_on_start) and not plan.validation_tasks:
            if held is None:
                hold_out = hold_out_rows if plan.hold_out == "rows" else hold_out_classes
                kept, held = hold_out(name, kept, *shapes, args.drop_small_classes, args.seed)
            elif plan.hold_out == "classes" and set(kept.unique("label")) & set(held.unique("label")):
                raise ValueError(f"The task {name!r} has the same classes in both splits, so it needs hold_out=rows.")
            validation[f"{name} (validation)"] = held
        train[name] = kept
    for source in plan.sources(plan.validation_tasks or ()):
        whole, held = load(source)
        validation[f"{source.title} (validation)"] = whole if held is None else held
    return train, validation


def _run(stage: Stage, start: str, folder: StageFolder, load: Load, hub_datasets: list[str]) -> None:
    trainer, origin = _trainer(stage, start, folder, load), provenance()
    args, model, checkpoint = trainer.args, trainer.model, folder.last_checkpoint
    fingerprints = {"data": _data_fingerprint(trainer), "starting weights": fingerprint(model)}
    folder.check(stage.settings, fingerprints)
    if folder.record is not None:
        notify("trained already", f"{folder.path} is trained already.")
        return
    model.card_data["datasets"] = [*as_list(model.card_data.get("datasets")), *hub_datasets]
    if checkpoint:
        args.eval_on_start = False  # It would count against the patience.
    if args.should_save:
        folder.begin(stage.settings, fingerprints)
    seconds = 0.0
    if stage.plan.train:
        seconds = trainer.train(resume_from_checkpoint=checkpoint).metrics["train_runtime"]
    else:
        model.prepare_training(trainer.train_dataset.sources())

    if not all(weights.isfinite().all() for weights in model.parameters()):
        raise ValueError("Training diverged, so no model is saved. Try a lower learning_rate, in another --output.")
    if args.should_save:
        if stage.plan.save_small:
            halved = {name: weights.half() for name, weights in model.state_dict().items()}
            model.save_pretrained(folder.path, include_encoder=False, state_dict=halved)
        else:
            model.save_pretrained(folder.path)
        trainer.write_card(folder.path)
        timing = {"seconds": None if checkpoint else round(seconds)}
        folder.finish(_outcome(trainer) | timing | origin | {"started_from": StageFolder(Path(start)).record})
    trainer.accelerator.wait_for_everyone()


def _outcome(trainer: EpisodicTrainer) -> dict[str, Any]:
    args, state = trainer.args, trainer.state
    best = state.best_model_checkpoint if args.load_best_model_at_end else None
    kept = int(best.rpartition("-")[2]) if best else state.global_step
    accuracy = {
        log["step"]: round(100 * log["eval_accuracy"], 2) for log in state.log_history if "eval_accuracy" in log
    }
    if accuracy.get(kept, 100) < accuracy.get(0, 0):
        notify("accuracy lowered", f"Training lowered the validation accuracy, from {accuracy[0]} to {accuracy[kept]}.")
    return {
        "steps": state.global_step,
        "episodes": state.global_step * trainer.get_total_train_batch_size(args),
        "kept_step": kept,
        "validation_accuracy": accuracy,
        "device": device_name(args.device),
        "processes": args.world_size,
    }


def _data_fingerprint(trainer: EpisodicTrainer) -> str:
    digest = hashlib.sha256()
    for episodes in filter(None, (trainer.train_dataset, trainer.eval_dataset)):
        for task in episodes.tasks:
            digest.update(json.dumps(task.dataset[:], default=str).encode())
    return digest.hexdigest()[:12]
