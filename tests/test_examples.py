"""The scripts in examples/."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from datasets import ClassLabel
from huggingface_hub import ModelCard

from hf_fewshot import BertForGrad2Task, FewShotClassifier

from .repeats import alike_for_all, model_fixture
from .tasks import task

EXAMPLES = Path(__file__).parents[1] / "examples"
model = model_fixture()


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(script, *arguments):
        path = str(EXAMPLES / script)
        monkeypatch.setattr(sys, "argv", [path, *map(str, arguments)])
        runpy.run_path(path, run_name="__main__")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    return run


def test_meta_training_runs_both_stages_from_flags_and_from_json(run, encoder):
    task(3).rename_column("text", "body").to_csv("a.csv")
    task(2, seed=1).rename_column("text", "body").to_json("b.jsonl")
    flags = "--train_files a.csv --validation_files b.jsonl --text_column_name body --shots 1 3 --max_steps 2"
    flags += ' --eval_episodes 3 --task_sizes {"a.csv":9} --do_train --do_eval --use_cpu --output_dir one'
    run("run_meta_training.py", "--model_name_or_path", encoder, *flags.split())
    assert 0 <= json.loads(Path("one/eval_results.json").read_text())["eval_accuracy"] <= 1

    settings = {"method": "grad2task", "model_name_or_path": "one", "train_files": ["a.csv"], "max_steps": 2}
    settings |= {"text_column_name": "body", "shots": 2, "do_train": True, "use_cpu": True, "output_dir": "two"}
    Path("two.json").write_text(json.dumps(settings))
    run("run_meta_training.py", "two.json")
    assert BertForGrad2Task.from_pretrained("two").conditioning[0].maps.weight.any()


@alike_for_all
def test_run_fewshot_fits_scores_labels_fine_tunes_and_pushes(run, hub, model):
    model.save_pretrained("start")
    train, test = task(3, size=16), task(3, size=16, seed=1)
    for name, data in {"train": train, "test": test}.items():
        data.cast_column("label", ClassLabel(names=["plum", "apple", "pear"])).to_parquet(f"{name}.parquet")
    test.remove_columns("label").to_csv("new.csv")
    flags = "--model_name_or_path start --train_file train.parquet --validation_file test.parquet --do_eval --shots 1"

    run("run_fewshot.py", *flags.split(), "--output_dir", "fitted", "--do_predict", "--test_file", "new.csv")
    fitted = FewShotClassifier.from_pretrained("fitted")
    assert json.loads(Path("fitted/eval_results.json").read_text())["eval_accuracy"] == fitted.score(test)
    predictions = [json.loads(line)["prediction"] for line in Path("fitted/predictions.jsonl").read_text().splitlines()]
    assert predictions == fitted.predict(test).tolist()

    flags += " --output_dir tuned --do_train --max_steps 60 --learning_rate 3e-3"
    flags += " --eval_strategy steps --eval_steps 30 --push_to_hub"
    run("run_fewshot.py", *flags.split())
    accuracy = FewShotClassifier.from_pretrained("me/tuned").score(test)
    assert accuracy > fitted.score(test)
    assert ModelCard.load("me/tuned").data.eval_results[0].metric_value == pytest.approx(accuracy, abs=1e-4)
    assert not any(name.endswith(".bin") for name in hub.repos["me/tuned"].files())


@pytest.mark.slow
def test_ray_labels_a_folder_of_parquet_files_as_one_process_does(encoder, tmp_path):
    classifier, frame = FewShotClassifier(encoder).fit(task(3)), task(3, size=40, seed=1).to_pandas()
    classifier.save_pretrained(tmp_path / "triage")
    (tmp_path / "texts").mkdir()
    for part in range(4):
        frame[30 * part : 30 * (part + 1)].to_parquet(tmp_path / f"texts/{part}.parquet", index=False)
    # Without this file Ray asks the clouds' metadata addresses where it is. The last setting keeps it on loopback.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    local = {
        "HOME": str(tmp_path),
        "RAY_ADDRESS": "local",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    command = [sys.executable, EXAMPLES / "run_ray.py", "triage", "texts", "labelled"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | local, check=True, timeout=240)

    labelled = pd.read_parquet(tmp_path / "labelled")
    assert labelled["text"].tolist() == frame["text"].tolist()
    assert labelled["prediction"].tolist() == classifier.predict(frame).tolist()
    assert labelled["confidence"].tolist() == pytest.approx(classifier.predict_proba(frame).max(1), abs=1e-4)
