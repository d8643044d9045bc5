"""The whole way of `examples/round_trip.py`, with real encoders, against the loopback Hub."""

import ast
import runpy
from pathlib import Path

import pytest
from safetensors.torch import load

from hf_fewshot.hub.checkpoint import Checkpoint
from hf_fewshot.modeling import load_model

EXAMPLE = Path(__file__).parents[2] / "examples/round_trip.py"


@pytest.mark.download
@pytest.mark.parametrize("start", ["tart-e5", pytest.param("grad2task-minilm", marks=pytest.mark.slow)])
def test_load_fit_lora_push_pull_pipeline_and_embed(request, capsys, start):
    model = load_model(Checkpoint(start))  # from the real cache, before the Hub is replaced
    hub = request.getfixturevalue("hub")
    hub.add(model.config.base_encoder, model.base_folder, commit=model.config.base_revision)
    runpy.run_path(str(EXAMPLE))["main"]("triage", start)

    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith(("Fi", "Embedded"))]
    (fitted,), (tuned,), shape = (ast.literal_eval(line.partition(": ")[2]) for line in lines)
    assert (fitted["label"], tuned["label"], shape) == ("billing", "billing", (1, model.sentence_embedding_size))
    assert fitted["score"] != tuned["score"]
    repo = hub.repos["me/triage"]
    assert (repo.private, len(repo.commits)) == (True, 2)
    weights = load(repo.files()["model.safetensors"])  # Of the encoder, only what the LoRA changed.
    assert {key.split(".")[-2] for key in weights if ".self." in key} == {"query", "value"}
