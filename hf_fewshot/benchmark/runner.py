"""Run a benchmark for several models, skipping the figures that their result files have."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from ..hub.checkpoint import Checkpoint
from ..hub.filenames import TRAINING_FILE, is_vector_file
from ..hub.provenance import provenance
from ..hub.shipped import DEFAULT_MODEL
from ..hub.staging import staged_file
from ..modeling import FewShotModel, load_model
from ..modeling.devices import device_name, find_device
from ..modeling.io.loading import opened
from ..modeling.sharing import fingerprint
from .results import Result
from .scoring import Scorer
from .suites import Protocol, load_problem
from .tables import report


def name_models(models: Sequence[str]) -> dict[str, str]:
    """Each model's location by its name, which is given as `NAME=` or else is the last part of the location."""
    named: dict[str, str] = {}
    for model in models or [DEFAULT_MODEL]:
        given = re.fullmatch(r"(\w[\w.-]*)=(.+)", model)
        words = re.findall(r"\w[\w.-]*", re.sub(r"[-_]?\{(task|shots)\}", "", model))
        name, location = given.groups() if given else (words[-1] if words else "model", model)
        if name.casefold() in map(str.casefold, named):
            raise ValueError(f"Two models are called {name!r}. Name them: --model NAME={location}")
        named[name] = location
    return named


def run_benchmark(
    protocol: Protocol,
    data: Path,
    tasks: Sequence[str],
    shots: Sequence[int],
    models: Mapping[str, str],
    output: Path,
    device: str | None,
    bf16: bool,
    note: Callable[[str], None],
) -> list[Result]:
    """Write `NAME.json` for each model into `output`, and `tables.md` for all of them."""
    problems = {task: load_problem(protocol, data, task, shots) for task in tasks}
    results = [Result.open(output / f"{name}.json", protocol._asdict()) for name in models]
    load = lru_cache(1)(lambda location: _load(location, protocol.max_length, find_device(device), bf16))
    scorer = lru_cache(1)(lambda model, task: Scorer(model, problems[task].examples, protocol.label_names))
    locations = {
        (name, task, count): models[name].replace("{task}", task).replace("{shots}", f"{count}")
        for name, task, count in product(models, tasks, shots)
    }
    for location in dict.fromkeys(locations.values()):
        if not (is_vector_file(location) and Path(location).expanduser().is_file()):
            Checkpoint(location)  # A mistyped name should not wait for the models before it.
    for result, task, count in product(results, tasks, shots):
        location = locations[result.name, task, count]
        model, digest, description = load(location)
        path, identity = output / f"{result.name}.json", {"model": digest, "data": problems[task].fingerprint(count)}
        if not result.has(task, count, identity, path):
            with torch.autocast(model.device.type, torch.bfloat16, enabled=bf16, cache_enabled=False):
                scores = scorer(model, task).score(problems[task].draws[count])
            result.add(task, count, identity, scores, description)
            result.write(path)
            note(f"{result.name}, {task}, {count}-shot: {fmean(result.scores(task, count)):.1f}")
    with staged_file(output / "tables.md") as staged:
        staged.write_text(report(results, tasks, shots) + "\n", "utf-8")
    return results


def _load(
    location: str, max_length: int | None, device: torch.device, bf16: bool
) -> tuple[FewShotModel, str, dict[str, Any]]:
    """A model, its fingerprint, and its description."""
    # On a CPU, the fused kernel's backward pass is slow in bfloat16.
    attention = "eager" if bf16 and device.type == "cpu" else None
    with opened(location, {}) as checkpoint:
        model, training = load_model(checkpoint, attn_implementation=attention), checkpoint.read_json(TRAINING_FILE)
    if model.tokenizer is None:
        raise ValueError(f"'{location}' has no tokenizer.")
    if max_length is not None:
        model.set_max_length(min(max_length, model.longest_text))
    config = model.config
    description = {
        "method": config.model_type,
        "encoder": config.base_encoder or config.encoder_config.model_type,
        "max_length": config.max_length,
        "scored_with": provenance() | {"device": device_name(device), "bf16": bf16},
        "training": training,
    }
    return model.to(device), fingerprint(model), description
