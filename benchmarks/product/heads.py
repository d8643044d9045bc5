"""Compare heads on one encoder, on the dev suite with label names. Each text is embedded once for all of them.

python -m benchmarks.product.heads DATA MODEL OUTPUT

A checkpoint gets ProtoNet's head and TART's. A plain encoder gets each part of the head that needs no training.
"""

import sys
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import normalize

from hf_fewshot import BertForProtoNet, BertForTART
from hf_fewshot.benchmark.results import Result
from hf_fewshot.benchmark.scoring import Scorer
from hf_fewshot.benchmark.suites import SUITES, Protocol, load_problem
from hf_fewshot.hub.checkpoint import Checkpoint
from hf_fewshot.hub.provenance import provenance
from hf_fewshot.modeling.registry import untrained_head

PROTOCOL, SHOTS = Protocol("dev", 5, 400, 128, label_names=True), (1, 8)


def variants(name: str) -> dict[str, Any]:
    """The first has all the layers that any has."""
    if settings := untrained_head(Checkpoint(name)):
        parts = {
            "both": settings,
            "layers": settings | {"whitening": 0},
            "whitening": settings | {"inner_layers": None},
        }
        parts["frozen"] = {}
        return {key: BertForProtoNet.from_pretrained(name, normalize=True, **own) for key, own in parts.items()}
    tarts = {f"tart-{weight}": BertForTART.from_pretrained(name, name_weight=weight) for weight in (3, 4.5, 6)}
    return {"protonet": BertForProtoNet.from_pretrained(name), **tarts}


@torch.no_grad()
def main(data: Path, name: str, output: Path) -> None:
    models, description = variants(name), {"scored_with": provenance()}
    results = {key: Result.open(output / f"{key}.json", PROTOCOL._asdict()) for key in models}
    for task in SUITES["dev"].tasks:
        problem, stored = load_problem(PROTOCOL, data, task, SHOTS), dict[int, torch.Tensor]()
        for key, model in models.items():
            model.set_max_length(128)
            scorer, path = Scorer(model, problem.examples, label_names=True), output / f"{key}.json"
            last_layer = {row: normalize(own[-model.encoder.width :], dim=0) for row, own in stored.items()}
            scorer.embeddings = stored if model.config.inner_layers else last_layer
            for shots in SHOTS:
                identity = {"model": key, "data": problem.fingerprint(shots)}
                if not results[key].has(task, shots, identity, path):
                    results[key].add(task, shots, identity, scorer.score(problem.draws[shots]), description)
                    results[key].write(path)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
