"""Render each shipped checkpoint's card from its result files. model_cards/ has a link to it."""

import json
from pathlib import Path

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from benchmarks.render.comparisons import FOLDER, SHOTS, TRAINING, languages, mean, peers, read
from hf_fewshot.benchmark.tables import table
from hf_fewshot.hub.checksum import with_checksum
from hf_fewshot.hub.filenames import CARD_FILE, TRAINING_FILE, WEIGHTS_FILE
from hf_fewshot.hub.shipped import MULTILINGUAL_MODEL, shipped_folders

METHODS = {
    "tart": "TART (Lei, Zhang, He, Chen and Lu, ACL 2023)",
    "grad2task": "Grad2Task (Wang, Wang, Rudzicz and Brudno, NeurIPS 2021)",
}
LANGUAGE_ROWS = ["its encoder alone=multilingual/plain", "with no model given=multilingual/default"]


def card(folder: Path) -> str:
    name = folder.name
    config, final = (json.loads((folder / file).read_text()) for file in ("config.json", TRAINING_FILE))
    rows = ["SetFit on MiniLM=peers/setfit", "logistic regression on MiniLM=peers/logistic", f"{name}=peers/{name}"]
    multilingual = name == MULTILINGUAL_MODEL
    result = read(rows)[name]
    stages = [final["started_from"], final]
    tasks = list(dict.fromkeys(task for stage in stages for task in stage["settings"]["tasks"]))
    trained_kinds = {TRAINING["sets"][task][0] for task in tasks}
    metadata = ModelCardData(
        language="multilingual" if multilingual else "en",
        license="apache-2.0",
        library_name="hf-fewshot",
        pipeline_tag="text-classification",
        base_model=config["base_encoder"],
        datasets=sorted({TRAINING["hub_ids"].get(task) for task in tasks} - {None}),
        tags=["few-shot", "meta-learning", config["model_type"]],
        model_name=name,
        eval_results=[
            EvalResult(
                task_type="text-classification",
                dataset_type=task,
                dataset_name=task,
                metric_type="accuracy",
                metric_name=f"accuracy, {SHOTS} shots, with label names",
                metric_value=round(mean(result, SHOTS, tasks=[task])["mean"], 1),
            )
            for task in result.cells
        ],
    )
    sets = [[task, *TRAINING["sets"][task]] for task in tasks]
    return with_checksum(
        ModelCard.from_template(
            metadata,
            template_path=str(FOLDER / "card_template.md"),
            name=name,
            config=config,
            method=METHODS[config["model_type"]],
            megabytes=f"{(folder / WEIGHTS_FILE).stat().st_size / 1e6:.1f}",
            stages=stages,
            sets=table(["set", "kind", "made and labelled by", "terms"], sets),
            results=peers(*rows),
            calibration_error=f"{mean(result, SHOTS, 'calibration_error')['mean']:.2f}",
            familiar=sum(TRAINING["kinds"][task] in trained_kinds for task in result.cells),
            languages=multilingual and languages(*LANGUAGE_ROWS),
        ).content
    )


if __name__ == "__main__":
    for shipped in shipped_folders().values():
        (shipped / CARD_FILE).write_text(card(shipped), "utf-8")
