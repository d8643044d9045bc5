"""The one list of methods, and their places in transformers' own lists."""

from importlib import import_module
from typing import Any

from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification
from transformers.pipelines import PIPELINE_REGISTRY

from ..hub.checkpoint import Checkpoint
from ..hub.shipped import DEFAULT_MODEL, FOLDER
from .base import FewShotModel
from .encoder.backbones import LORA_TARGETS, find_backbone
from .grad2task import BertForGrad2Task
from .interface import features_pipeline_by_model
from .io.loading import load
from .io.settings import encoder_config
from .protonet import BertForProtoNet
from .tart import BertForTART

METHODS: dict[str, type[FewShotModel]] = {
    method.config_class.model_type: method for method in (BertForProtoNet, BertForGrad2Task, BertForTART)
}
# For research. Each is imported from `baselines/` when it is first asked for.
BASELINES = {
    "contrastnet": "contrastnet.ContrastNet",
    "ds-fsl": "ds_fsl.DSFSL",
    "fine-tuning": "fine_tuning.FineTuning",
    "grad2task-ablation": "ablations.Grad2TaskAblation",
    "hatt": "hatt.HATT",
    "induction": "induction.Induction",
    "lea": "lea.LEA",
    "leo": "leo.LEO",
    "leopard": "leopard.Leopard",
    "maml": "maml.MAML",
    "mlada": "mlada.MLADA",
    "multi-task": "multi_task.MultiTask",
    "proto": "proto.Proto",
}


def find_method(name: str) -> type[FewShotModel]:
    """The class of a method or a baseline, which transformers' Auto classes know from then on."""
    if name in BASELINES:
        module, _, class_name = BASELINES[name].partition(".")
        method = getattr(import_module(f".baselines.{module}", __package__), class_name)
    elif (method := METHODS.get(name)) is None:
        raise ValueError(f"method must be one of {', '.join([*METHODS, *BASELINES])}, not {name!r}.")
    AutoConfig.register(name, method.config_class, exist_ok=True)
    AutoModel.register(method.config_class, method, exist_ok=True)
    AutoModelForSequenceClassification.register(method.config_class, method, exist_ok=True)
    TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING[name] = LORA_TARGETS
    return method


def load_model(checkpoint: Checkpoint, **options: Any) -> FewShotModel:
    """Load a checkpoint as the method that saved it, and a plain encoder as a ProtoNet."""
    name = checkpoint.config["model_type"]
    return load(find_method(name) if name in (*METHODS, *BASELINES) else BertForProtoNet, checkpoint, **options)


def untrained_head(checkpoint: Checkpoint) -> dict[str, Any]:
    """For a plain transformer, the settings of the shipped heads that help with no training."""
    if checkpoint.is_ours or not find_backbone(checkpoint.config["model_type"]).adapter_sites:
        return {}
    depth = encoder_config(checkpoint.config).num_hidden_layers
    inner_layers = sorted({depth // 2, depth - 2, depth - 1} - {-1, 0})
    return {"inner_layers": inner_layers, "whitening": 25, "embed_inner_layers": False}


class _PipelineTask(dict[str, Any]):
    """Its `impl` is imported on first use. `register_pipeline` would have that source copied into checkpoints."""

    def __missing__(self, key: str) -> Any:
        if key != "impl":
            raise KeyError(key)
        return import_module("hf_fewshot.classifier.pipeline").FewShotClassificationPipeline


for _name in METHODS:
    find_method(_name)

_features = PIPELINE_REGISTRY.supported_tasks["feature-extraction"]
_features["impl"] = features_pipeline_by_model(_features["impl"])
PIPELINE_REGISTRY.supported_tasks["few-shot-classification"] = _PipelineTask(
    pt=(AutoModelForSequenceClassification,), default={"model": (str(FOLDER / DEFAULT_MODEL), "main")}, type="text"
)
