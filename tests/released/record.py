"""Write `data/` by running release 0.1.0, which is commit 21b2ce2. What it wrote is never edited to make a test pass.

Copy this folder into the `tests/` of a checkout of that commit, and there run `python -m tests.released.record`.
"""

import dataclasses
import inspect
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from safetensors.torch import load_file, save_file

import hf_fewshot
from hf_fewshot import modeling
from hf_fewshot.hub.shipped import shipped_folders
from hf_fewshot.modeling.registry import BASELINES
from hf_fewshot.trainers.recipe import RECIPES, Plan, read_recipe

from . import cases, surface
from .cases import DATA

RELEASE = Path(hf_fewshot.__file__).parents[1]
# What the release's docs and examples import, beside the names that the two packages export.
IMPORTED = [
    "hf_fewshot.modeling.base:Task",
    "hf_fewshot.modeling.prototypes:ClassStatistics",
    *(f"hf_fewshot.demo.server:{name}" for name in ("load_learner", "serving", "wait")),
]
# The release's default model is named, since later versions have another.
NAMED = {
    "FewShotClassifier()": 'FewShotClassifier("tart-minilm")',
    "FewShotClassifier(descriptions=": 'FewShotClassifier("tart-minilm", descriptions=',
    "FewShotClassifier(backend=": 'FewShotClassifier("tart-minilm", backend=',
    'pipeline("few-shot-classification")': 'pipeline("few-shot-classification", "triage")',
}


def write(name, value):
    """A line for each entry of each part."""
    parts = (
        f"{json.dumps(part)}: {{\n" + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in own.items()) + "\n}"
        for part, own in value.items()
    )
    (DATA / name).write_text("{\n" + ",\n".join(parts) + "\n}\n")


def ours(cls):
    return [each for each in cls.__mro__ if each.__module__.startswith("hf_fewshot.")]


def own_names(cls):
    """The public names that this package gives to a class, without those that it inherits from a library."""
    names = {name for each in ours(cls) for name in vars(each) if not name.startswith("_")}
    # scikit-learn makes these from the arguments of `fit` and the like.
    return {name for name in names if not re.fullmatch(r"set_\w+_request", name)}


def own_settings(cls):
    declared = {name for each in ours(cls) for name in inspect.get_annotations(each)}
    return {name: default for name, default in surface.settings(cls).items() if name in declared}


def record_surface():
    exported = [f"{module.__name__}:{name}" for module in (hf_fewshot, modeling) for name in module.__all__]
    found = {"names": {}, "members": {}, "settings": {}, "order": {}}
    for path in [*exported, *IMPORTED]:
        value = surface.find(path)
        found["names"][path] = surface.arguments(value) if inspect.isfunction(value) else None
        if not inspect.isclass(value) or path.replace(".modeling:", ":") in found["members"]:
            continue
        names = own_names(value)
        if dataclasses.is_dataclass(value):
            found["settings"][path] = own_settings(value)
            names -= found["settings"][path].keys()
            if path.endswith("Arguments") or value is hf_fewshot.BottleneckConfig:  # Configs take keywords only.
                found["order"][path] = [name for name in surface.positional(value) if name in own_settings(value)]
        elif not issubclass(value, tuple):
            names.add("__init__")
        # Only transformers and huggingface_hub use these.
        names = {name for name in names if not name.startswith(("validate", "sub_configs"))}
        found["members"][path] = {name: surface.member(value, name) for name in sorted(names)}
    found["exported"] = {module.__name__: module.__all__ for module in (hf_fewshot, modeling)}
    shared = own_settings(modeling.FewShotConfig)
    configs = {name: modeling.find_method(name).config_class for name in [*modeling.METHODS, *BASELINES]}
    found["methods"] = {name: dict(sorted(own_settings(cls).items() - shared.items())) for name, cls in configs.items()}
    found["commands"] = surface.commands()
    recipes = sorted(path.stem for path in RECIPES.glob("*.yaml"))
    found["recipes"] = {name: [stage.name for stage in read_recipe(name)] for name in recipes}
    found["other"] = {"shipped": list(shipped_folders()), "recipe settings": surface.settings(Plan)}
    write("surface.json", found)


def record_examples():
    (DATA / "examples").mkdir()
    for page in [RELEASE / "README.md", *RELEASE.glob("docs/*.md")]:
        if code := "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)):
            for old, new in NAMED.items():
                code = code.replace(old, new)
            (DATA / "examples" / f"{page.stem}.txt").write_text(code)


def record_saved(case, classifier, saved, assembled):
    """Keep what differs from the shipped folder, and check that `assemble` makes the saved one of it."""
    classifier.save_pretrained(saved, include_examples=True)
    (own := DATA / case).mkdir()
    weights = load_file(saved / "model.safetensors")
    save_file({key: value for key, value in weights.items() if key.startswith("bound_task.")}, own / "task.safetensors")
    for name in ("config.json", "fewshot_examples.jsonl", "modeling_fewshot.py"):
        shutil.copy(saved / name, own)
    cases.assemble(case, assembled)
    (saved / "README.md").unlink()
    for file in saved.iterdir():
        assert file.read_bytes() == (assembled / file.name).read_bytes(), file.name


def record_results():
    found = {}
    for case, (_, fit) in cases.SAVED.items():
        classifier = fit()
        with TemporaryDirectory() as saved, TemporaryDirectory() as assembled:
            record_saved(case, classifier, Path(saved), Path(assembled))
        found[case] = cases.results(classifier)
        found[f"{case}, added to"] = cases.results(cases.add_to(classifier))
    found["tuned"] = cases.results(cases.tuned(), cross_validate=False)
    write("results.json", found)


def record_demo():
    for name in ("examples.csv", "inbox.csv"):
        shutil.copy(RELEASE / "examples" / name, DATA)
    command = [sys.executable, "-m", "hf_fewshot", *cases.DEMO]
    done = subprocess.run(command, check=True, capture_output=True, text=True, cwd=DATA)
    (DATA / "demo.out").write_text(done.stdout)
    (DATA / "demo.err").write_text(cases.without_progress(done.stderr))


if __name__ == "__main__":
    shutil.rmtree(DATA, ignore_errors=True)
    DATA.mkdir()
    record_surface()
    record_examples()
    record_results()
    record_demo()
