import gzip
import json
import shutil

import datasets
import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

from hf_fewshot import BertForGrad2Task, BertForProtoNet, EpisodicTrainer, FewShotClassifier
from hf_fewshot.cli import app
from hf_fewshot.hub.checkpoint import Checkpoint
from hf_fewshot.trainers.recipe import RECIPES, read_recipe

from ..repeats import repeats
from ..tasks import rows, task, write, write_vectors
from ..tiny import LABELS, TEXTS

RECIPE = """
tasks: [fruit.jsonl, pairs]
shots: [1, 2]
queries: 2
max_steps: 4
learning_rate: 1e-2
eval_strategy: steps
eval_steps: 2
eval_episodes: 2
save_steps: 2
feature_rounds: 1
use_cpu: true
stages:
  one: {method: protonet}
  two: {method: grad2task, after: one, learning_rate: 1e-3}
"""
# The others run these on another encoder, or run the baselines.
QUICK_RECIPES = ("tart-e5", "grad2task-e5", "tart-cpu", "grad2task-cpu", "grad2task-paper", "tart-bilstm-paper")


@pytest.fixture
def train(encoder, tmp_path, monkeypatch):
    """Runs the command in a folder with a recipe and its two tasks."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recipe.yaml").write_text(f"model: {encoder}{RECIPE}")
    write(tmp_path / "fruit.jsonl", rows(3))
    write(tmp_path / "odd.jsonl", [{"words": "fig", "more": "bus", "label": "fruit"}])
    for seed, split in enumerate(("train", "validation")):
        write(tmp_path / f"pairs/{split}.jsonl", rows(2, seed=seed, pairs=True))
    return lambda *arguments, recipe="recipe.yaml": CliRunner().invoke(app, ["train", recipe, *arguments])


def record(folder):
    return json.loads((folder / "training.json").read_text())


def test_offsets_are_added_to_the_weights_that_they_name(train, tmp_path):
    settings = "-o", "out", "--stage", "one", "train=false", "inner_layers=[1]"
    assert (
        "no weight 'encoder.layer_weights' of the shape [1]"
        in train(*settings, "offsets={encoder.layer_weights: [1]}").stderr
    )
    assert train(*settings, "offsets={encoder.layer_weights: [0.5, 0]}").exit_code == 0
    assert BertForProtoNet.from_pretrained(tmp_path / "out/one").encoder.layer_weights.tolist() == [0.5, 0]


def test_two_stages_are_one_command_and_the_second_keeps_the_first(train, tmp_path):
    result = train()
    assert (result.exit_code, result.stdout) == (0, "")
    folder = tmp_path / "runs/recipe"
    first, second = BertForProtoNet.from_pretrained(folder / "one"), BertForGrad2Task.from_pretrained(folder / "two")
    torch.testing.assert_close(second.encoder.state_dict(), first.encoder.state_dict(), rtol=0, atol=0)
    assert second.conditioning[0].maps.weight.any()
    assert second.config.feature_rounds == 1
    assert list(record(folder / "two")["validation_accuracy"]) == ["2", "4"]
    assert record(folder / "two")["started_from"] == record(folder / "one")
    assert str(tmp_path.parent) not in (folder / "two/training.json").read_text()
    assert FewShotClassifier(folder / "two").fit(TEXTS, LABELS).score(TEXTS, LABELS) > 0.5


def test_recipes_extend_in_a_chain_and_stage_by_stage(tmp_path):
    (tmp_path / "a.yaml").write_text("{extends: grad2task-cpu, queries: 7, stages: {stage2: {max_steps: 3}, x: {}}}")
    (tmp_path / "b.yaml").write_text("{extends: a.yaml, method: tart, shots: 9}")
    stages = {stage.name: stage.settings for stage in read_recipe(str(tmp_path / "b.yaml"))}
    assert [settings["method"] for settings in stages.values()] == ["protonet", "grad2task", "tart"]
    assert {"max_length": 128, "queries": 7, "shots": 9, "max_steps": 3}.items() <= stages["stage2"].items()
    (tmp_path / "a.yaml").write_text("extends: b.yaml")
    with pytest.raises(ValueError, match="extends itself"):
        read_recipe(str(tmp_path / "b.yaml"))


def test_a_recipe_extends_another_and_saves_a_small_half_precision_model(train, encoder, tmp_path, monkeypatch):
    (tmp_path / "more.yaml").write_text(
        "extends: recipe.yaml\nmerged_tasks: {'fruit:two': {apple: [apple, pear], plum: [plum]}}\n"
        "task_weights: {'*:two': 1, '*': 0}\ninner_layers: [1]\nlearn_head: true\nnamed_share: 1\nqueries: 3\n"
        "stages: {one: {method: protonet}, two: {method: grad2task, after: one, save_small: true}}"
    )
    monkeypatch.setattr("hf_fewshot.modeling.io.saving.find_base_encoder", lambda *_: Checkpoint(encoder))
    result = train(recipe="more.yaml")
    assert result.exit_code == 0, result.stderr
    folder = tmp_path / "runs/more/two"
    weights, settings = load_file(folder / "model.safetensors"), record(folder)["settings"]
    assert {value.dtype for value in weights.values()} == {torch.float16}
    assert not any("word_embeddings" in name for name in weights)
    assert weights["estimator.rule"][2].any()  # the names' weight
    assert (settings["queries"], settings["max_steps"]) == (3, 4)
    assert BertForGrad2Task.from_pretrained(folder, base_encoder=encoder).dtype == torch.float32


def test_a_run_that_was_killed_while_saving_goes_on_to_the_same_weights(train, tmp_path, monkeypatch):
    train("-o", "whole")
    save, steps = EpisodicTrainer._save_rng_state, []

    def dying(self, folder):
        steps.append(self.state.global_step)
        if len(steps) == 4:
            raise KeyboardInterrupt
        save(self, folder)

    monkeypatch.setattr(EpisodicTrainer, "_save_rng_state", dying)
    assert train("-o", "broken").exit_code != 0
    result = train("-o", "broken", "logging_steps=1")
    assert "one is trained already" in result.stderr
    assert steps == [2, 4, 2, 4, 4]
    whole, broken = (load_file(tmp_path / name / "two/model.safetensors") for name in ("whole", "broken"))
    torch.testing.assert_close(broken, whole, rtol=0, atol=0)

    assert "holds a run with learning_rate=0.01, not 0.5" in train("-o", "broken", "learning_rate=0.5").stderr


def test_a_run_is_not_continued_on_other_data_or_from_other_weights(train, tmp_path):
    train("-o", "out", "max_steps=2")
    shutil.rmtree(tmp_path / "out/two/checkpoints")
    assert train("-o", "out", "max_steps=2").stderr.count("trained already") == 2
    shutil.rmtree(tmp_path / "out/one")
    assert "two holds a run with other starting weights" in train("-o", "out", "max_steps=2", "one.seed=1").stderr
    write(tmp_path / "fruit.jsonl", rows(3, seed=5))
    assert "one holds a run with other data" in train("-o", "out", "max_steps=2", "one.seed=1").stderr


def test_a_run_that_failed_at_once_does_not_block_the_corrected_one(train):
    tart = ["--stage", "one", "one.method=tart", "ways=2", "max_steps=1"]
    assert "exactly that many" in train(*tart, "num_references=3").stderr
    assert train(*tart, "num_references=2").exit_code == 0


def test_the_record_names_the_step_that_was_kept_and_divergence_is_an_error(train, tmp_path):
    best = ["--stage", "one", "load_best_model_at_end=true", "metric_for_best_model=loss", "greater_is_better=true"]
    train(*best, "-o", "out", "max_steps=6", "save_steps=4")
    kept = tmp_path / f"out/one/checkpoints/checkpoint-{record(tmp_path / 'out/one')['kept_step']}"
    weights = [load_file(folder / "model.safetensors") for folder in (kept, tmp_path / "out/one")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert "diverged" in train("learning_rate=1e30").stderr
    assert not (tmp_path / "runs/recipe/one/config.json").exists()


def test_a_model_in_the_way_is_kept(train, encoder, tmp_path):
    BertForProtoNet.from_pretrained(encoder).save_pretrained(tmp_path / "out/two")
    assert "holds a model or a run of something else" in train("-o", "out").stderr
    assert not (tmp_path / "out/one").exists()


def test_overrides_go_to_one_stage_or_all(train):
    overrides = ["two.max_steps=7", "max_steps=5", "learning_rate=2e-5", "eval_strategy=no", "logit_scale=None"]
    one, two = read_recipe("recipe.yaml", [*overrides, "tasks=a.csv", "shots=3", "seed=4", "prefix=query: "])
    assert (one.arguments["max_steps"], two.arguments["max_steps"]) == (5, 7)
    assert {key: two.arguments[key] for key in ("learning_rate", "eval_strategy", "shots", "seed")} == {
        "learning_rate": 2e-5,
        "eval_strategy": "no",
        "shots": [3],
        "seed": 4,
    }
    assert (one.plan.tasks, one.model_options) == (["a.csv"], {"logit_scale": None, "seed": 4, "prefix": "query: "})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["learning_rat=1"], "Is it 'learning_rate'?"),
        (["ridge=1"], "'ridge' is not a setting"),
        (["max_steps=many"], "max_steps must be of the type int, not 'many'"),
        (["max_steps"], "write KEY=VALUE"),
        (["three.max_steps=1"], "STAGE is one of one, two"),
        (["shots=[1"], "not valid YAML"),
        (["two.shots=11"], "'fruit' a class needs 26 different texts"),
        (["two.feature_rounds=0"], "feature_rounds must be at least 1"),
        (["method=reptile"], "method must be one of"),
        (["tasks=gone.csv"], "'gone.csv' is not a file in"),
        (["tasks=[pairs, pairs]"], "Two tasks are called 'pairs'"),
        (["tasks={file: x}"], "A task has a path"),
        (["tasks={path: pairs, validation_split: dev}"], "no split named 'dev'"),
        (["tasks=pairs", "hold_out=classes"], "same classes in both splits"),
        (["text_column=body"], "has no column 'body'"),
        (["tasks=odd.jsonl"], "Call it 'text', or in a recipe name it as text_column"),
        (["early_stopping_patience=2"], "metric_for_best_model must be"),
        (["metric_for_best_model=acc"], "metric_for_best_model must be"),
        (["validation_tasks=pairs", "eval_strategy=no"], "need an eval_strategy"),
        (["two.frozen_layers=2"], "frozen_layers must be"),
        (["two.max_length=9999"], "max_length must be"),
        (["one.feature_rounds=1"], "not a setting of the stage one"),
        (["two.bottleneck_size=8"], "do not fit the config"),
        (["two.model=other"], "Change `after`"),
        (["max_words=5"], "'max_words' is neither"),
        (["dtype=foo"], "dtype must be"),
        (["model=fruit.jsonl"], "is a file"),
        (["gradient_accumulation_steps=0"], "must be at least 1"),
        (["max_steps=0"], "must be at least 1"),
        (["task_sizes=abc"], "a number for each name"),
        (["batch_eval_metrics=true"], "not supported"),
        (["save_only_model=true"], "resumes by itself"),
        (["--stage", "two"], "starts from one, which is not trained yet"),
        (["--stage", "three"], "It has one, two"),
        (["--data", "gone"], "There is no folder gone"),
    ],
)
def test_a_mistake_is_one_message_before_any_training(train, tmp_path, arguments, message):
    result = train(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr.splitlines()[-1]
    assert not list(tmp_path.glob("runs/**/*.json"))


def test_every_shipped_recipe_is_valid():
    assert all(read_recipe(file.stem) for file in RECIPES.glob("*.yaml"))


def test_a_task_may_have_the_name_of_a_setting(train, tmp_path):
    task = ["tasks={path: fruit.jsonl, name: model}", "task_weights={model: 1}"]
    assert train("--stage", "one", *task, "max_steps=1").exit_code == 0
    assert record(tmp_path / "runs/recipe/one")["settings"]["task_weights"] == {"model": 1}


def test_an_unknown_recipe_lists_the_shipped_ones(train):
    assert "protonet-multilingual, tart-bert-paper" in train(recipe="none").stderr


@pytest.mark.parametrize("recipe", repeats({it.stem: it.stem for it in sorted(RECIPES.glob("*.yaml"))}, QUICK_RECIPES))
def test_every_shipped_recipe_runs(train, recipe, encoder, tmp_path):
    stages = read_recipe(recipe)
    for seed, name in enumerate("ab"):
        write(tmp_path / f"{name}.jsonl", rows(12 if "ways" in stages[0].settings else 2, 70, seed))
    model = write_vectors(tmp_path / "wiki.en.vec").name if stages[0].plan.model.endswith(".vec") else encoder
    settings = ["tasks=[a.jsonl, b.jsonl]", f"model={model}", "max_length=32", "max_steps=1", "eval_episodes=1"]
    settings += ["merged_tasks={}", "derived_tasks={}", "offsets={}", "save_small=false", "use_cpu=true"]
    layers = {"inner_layers": [1], "frozen_layers": 1}  # The tiny encoder has two.
    settings += [f"{name}={value}" for name, value in layers.items() if name in stages[0].settings]
    result = train("-o", "out", *settings, recipe=recipe)
    assert result.exit_code == 0, result.stderr
    assert [record(tmp_path / "out" / stage.name)["steps"] for stage in stages] == [s.plan.train for s in stages]


def test_a_stage_that_does_not_train_saves_its_start_under_new_settings(train, tmp_path):
    assert train("two.train=false", "two.name_weight=7").exit_code == 0
    folder = tmp_path / "runs/recipe"
    first, second = BertForProtoNet.from_pretrained(folder / "one"), BertForGrad2Task.from_pretrained(folder / "two")
    torch.testing.assert_close(second.encoder.state_dict(), first.encoder.state_dict(), rtol=0, atol=0)
    assert not second.conditioning[0].maps.weight.any()
    assert (second.config.name_weight, record(folder / "two")["steps"]) == (7, 0)


def test_tasks_come_from_the_hub_gzipped_tables_and_other_tasks_validate(train, tmp_path, monkeypatch):
    def load_dataset(*name):
        asked.append(name)
        pairs = task(2, pairs=True).rename_columns({"text": "premise", "text_pair": "hypothesis"})
        return datasets.DatasetDict(train=pairs.class_encode_column("label"))

    def remember(self, *args, **kwargs):
        seen.append([(task.name, task.size, task.dataset.column_names) for task in self.train_dataset.tasks])
        seen.append([task.name for task in self.eval_dataset.tasks])
        return run(self, *args, **kwargs)

    asked, seen, run = [], [], EpisodicTrainer.train
    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    monkeypatch.setattr(EpisodicTrainer, "train", remember)
    table = "Topic;Notes\r\n" + "".join(f"{row['label']};{row['text']}\r\n" for row in rows(2, 5))
    (tmp_path / "own.csv.gz").write_bytes(gzip.compress(table.encode("utf-16")))
    tasks = "tasks=[owner/set:nli, {path: own.csv.gz, text_column: notes}]"
    assert train("--stage", "one", tasks, "validation_tasks=fruit.jsonl").exit_code == 0
    assert asked == [("owner/set", "nli")]
    assert seen == [
        [("nli", 24, ["text", "text_pair", "label"]), ("own", 10, ["text", "label"])],
        ["fruit (validation)"],
    ]
