"""The one list of methods, and their places in transformers' own lists."""

from typing import Any

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification
from transformers.pipelines import PIPELINE_REGISTRY

from ..hub.checkpoint import Checkpoint
from ..hub.shipped import DEFAULT_MODEL, FOLDER
from .base import FewShotModel
from .grad2task import BertForGrad2Task
from .loading import load
from .protonet import BertForProtoNet
from .tart import BertForTART

METHODS: dict[str, type[FewShotModel]] = {
    method.config_class.model_type: method for method in (BertForProtoNet, BertForGrad2Task, BertForTART)
}

for model_type, method in METHODS.items():
    AutoConfig.register(model_type, method.config_class)
    AutoModel.register(method.config_class, method)
    AutoModelForSequenceClassification.register(method.config_class, method)

# By name, so that it is imported on first use. `register_pipeline` would have its source copied into checkpoints.
PIPELINE_REGISTRY.supported_tasks["few-shot-classification"] = {
    "impl": "hf_fewshot.classifier.pipeline.FewShotClassificationPipeline",
    "pt": (AutoModelForSequenceClassification,),
    "default": {"model": (str(FOLDER / DEFAULT_MODEL), "main")},
    "type": "text",
}


def load_model(checkpoint: Checkpoint, **options: Any) -> FewShotModel:
    """Load a checkpoint as the method that saved it, and a plain encoder as a ProtoNet."""
    return load(METHODS.get(checkpoint.config["model_type"], BertForProtoNet), checkpoint, **options)
