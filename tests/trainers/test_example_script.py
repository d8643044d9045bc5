import json
import runpy
import sys
from pathlib import Path

from hf_fewshot import BertForGrad2Task

from ..tasks import task

SCRIPT = Path(__file__).parents[2] / "examples" / "run_meta_training.py"


def test_the_script_trains_both_stages_from_flags_and_from_json(encoder, tmp_path, monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [str(SCRIPT), *map(str, arguments)])
        runpy.run_path(str(SCRIPT), run_name="__main__")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr("datasets.config.HF_UPDATE_DOWNLOAD_COUNTS", False)
    task(3).rename_column("text", "body").to_csv("a.csv")
    task(2, seed=1).rename_column("text", "body").to_json("b.jsonl")
    flags = "--train_files a.csv --validation_files b.jsonl --text_column_name body --shots 1 3 --max_steps 2"
    flags += ' --eval_episodes 3 --task_sizes {"a.csv":9} --do_train --do_eval --use_cpu --output_dir one'
    run("--model_name_or_path", encoder, *flags.split())
    assert 0 <= json.loads(Path("one/eval_results.json").read_text())["eval_accuracy"] <= 1

    settings = {"method": "grad2task", "model_name_or_path": "one", "train_files": ["a.csv"], "max_steps": 2}
    settings |= {"text_column_name": "body", "shots": 2, "do_train": True, "use_cpu": True, "output_dir": "two"}
    Path("two.json").write_text(json.dumps(settings))
    run("two.json")
    assert BertForGrad2Task.from_pretrained("two").conditioning[0].maps.weight.any()
