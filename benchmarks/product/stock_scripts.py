"""Fine-tune each method with transformers' own run_classification.py and run_glue.py, unchanged.

    python -m benchmarks.product.stock_scripts DATA TRANSFORMERS/examples/pytorch/text-classification [--short]

With --short it checks the default model alone, on a fifth of the rows.
Finished runs are kept in runs/stock-scripts, so the same command goes on from where it stopped.
"""

import json
import random
import subprocess
import sys
from pathlib import Path

from benchmarks.common import ENCODER, Row, draw, read_rows, record
from hf_fewshot import FewShotClassifier
from hf_fewshot.hub.checkpoint import Checkpoint
from hf_fewshot.hub.shipped import DEFAULT_MODEL
from hf_fewshot.modeling import load_model

WORK = Path("runs/stock-scripts").absolute()
MODELS = {
    "tart-minilm": "tart-minilm",
    "grad2task-minilm": "grad2task-minilm",
    "untrained ProtoNet": ENCODER,
}
SCRIPTS = {"run_classification": ("tasks/tweet_emotion", "--text_column_names text"), "run_glue": ("glue/qqp", "")}
FLAGS = (
    "--trust_remote_code true --train_file train.json --validation_file validation.json --do_train --do_eval "
    "--learning_rate 1e-3 --num_train_epochs 2 --per_device_train_batch_size 16 --pad_to_max_length false "
    "--eval_on_start --eval_strategy epoch --save_strategy no"
)
ROWS, SHORT_ROWS, SHOTS = (2000, 500), (400, 100), 8  # for training and for validation
# The scripts' `evaluate.load("accuracy")` looks in a folder of that name before it asks the Hub.
METRIC = """import datasets
import evaluate
class Accuracy(evaluate.Metric):
    def _info(self):
        features = datasets.Features({name: datasets.Value("int32") for name in ("predictions", "references")})
        return evaluate.MetricInfo(description="", citation="", features=features)
    def _compute(self, predictions, references):
        return {"accuracy": sum(a == b for a, b in zip(predictions, references)) / len(references)}
"""


def prepare(source: Path, folder: Path, sizes: tuple[int, int]) -> tuple[list[Row], list[Row]]:
    """Both parts come from the task's training split."""
    rows = random.Random(0).sample(read_rows(source / "train.jsonl.gz"), sum(sizes))
    parts = rows[: sizes[0]], rows[sizes[0] :]
    (folder / "accuracy").mkdir(parents=True, exist_ok=True)
    (folder / "accuracy/accuracy.py").write_text(METRIC)
    for name, part in zip(("train", "validation"), parts, strict=True):
        (folder / f"{name}.json").write_text("".join(json.dumps(row) + "\n" for row in part))
    return parts


def columns(rows: list[Row]) -> tuple[list[object], list[str]]:
    texts = [(row["text"], row["text_pair"]) if "text_pair" in row else row["text"] for row in rows]
    return list(texts), [row["label"] for row in rows]


def main(data: Path, scripts: Path, short: bool) -> None:
    results = {}
    models, sizes = ({DEFAULT_MODEL: DEFAULT_MODEL}, SHORT_ROWS) if short else (MODELS, ROWS)
    for script, (task, flags) in SCRIPTS.items():
        train, validation = prepare(data / task, WORK / script, sizes)
        for name, model in models.items():
            for fitted in (False, True):
                row, classifier = (
                    f"{name}, fitted" if fitted else name,
                    FewShotClassifier(load_model(Checkpoint(model))),
                )
                start, output = WORK / script / row / "start", WORK / script / row / "tuned"
                figures = {}
                if fitted:
                    classifier.fit(*columns(draw(train, lambda _: SHOTS, seed=0)))
                    figures["classifier"] = classifier.score(*columns(validation))
                if not (output / "eval_results.json").exists():
                    classifier.save_pretrained(start)
                    places = ["--model_name_or_path", str(start), "--output_dir", str(output)]
                    command = [sys.executable, str(scripts / f"{script}.py"), *places, *f"{FLAGS} {flags}".split()]
                    subprocess.run(command, cwd=WORK / script, check=True)
                logs = json.loads((output / "trainer_state.json").read_text())["log_history"]
                figures |= {f"epoch {log['epoch']:.0f}": log["eval_accuracy"] for log in logs if "eval_accuracy" in log}
                figures["reloaded"] = FewShotClassifier.from_pretrained(output).score(*columns(validation))
                results[f"{script}.py: {row}"] = {key: {"mean": 100 * value} for key, value in figures.items()}
    record("stock_scripts_short" if short else "stock_scripts", {"flags": FLAGS, "rows": sizes, "results": results})


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute(), short=sys.argv[3:] == ["--short"])
