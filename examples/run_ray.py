#!/usr/bin/env python
"""Label a folder of Parquet files with Ray Data, on this machine or, with RAY_ADDRESS set, on a cluster.

    pip install "ray[data]"
    python examples/run_ray.py triage texts/ labelled/ --workers 2

Each worker loads the classifier once, so on a cluster give a Hub id or a shared folder. The rows keep their order,
and each gets its one likeliest label.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import ray


class Labeller:
    def __init__(self, name: str, backend: str, column: str) -> None:
        from hf_fewshot import FewShotClassifier

        self.classifier, self.column = FewShotClassifier.from_pretrained(name, backend=backend), column

    def __call__(self, batch: pa.Table) -> pa.Table:
        texts = [text or "" for text in batch[self.column].to_pylist()]
        blank = np.array([not text.strip() for text in texts])
        probabilities = self.classifier.predict_proba(texts)
        predictions = pa.array(self.classifier.classes_[probabilities.argmax(1)].tolist(), mask=blank)
        confidences = pa.array(probabilities.max(1), mask=blank)
        return batch.append_column("prediction", predictions).append_column("confidence", confidences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("classifier", help="the folder that `hf-fewshot fit` saved to, or a Hub id")
    parser.add_argument("texts", help="a folder of Parquet files")
    parser.add_argument("output", help="a new folder")
    parser.add_argument("--text-column", default="text")
    parser.add_argument("--backend", default="auto", choices=["auto", "torch", "onnx", "onnx-int8"])
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    name = str(Path(args.classifier).absolute()) if Path(args.classifier).is_dir() else args.classifier
    if Path(args.output).exists():
        parser.error(f"{args.output} exists, and Ray would add to it. Choose a new folder.")

    ray.init(include_dashboard=False)
    ray.data.DataContext.get_current().execution_options.preserve_order = True
    ray.data.read_parquet(args.texts).map_batches(
        Labeller,
        fn_constructor_args=(name, args.backend, args.text_column),
        batch_format="pyarrow",
        batch_size=2048,
        compute=ray.data.ActorPoolStrategy(size=args.workers),
        num_cpus=0.5,  # Each uses a core. If they reserved them all, reading and writing would wait for ever.
    ).write_parquet(args.output)


if __name__ == "__main__":
    main()
