"""LoRA on top of every method, through PEFT and through transformers."""

import copy

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch.testing import assert_close
from transformers import AutoModelForSequenceClassification, Trainer, TrainingArguments, pipeline

from hf_fewshot import FewShotClassifier

from ..repeats import alike_for_all
from ..tiny import LABELS, MODEL_TYPES, QUERIES, TARGETS, TEXTS, enable_checkpointing, encode, perturb, save_encoder

CLOSE = {"atol": 1e-3, "rtol": 1e-3}
load = AutoModelForSequenceClassification.from_pretrained
pytestmark = pytest.mark.filterwarnings("error::UserWarning:peft")


@torch.no_grad()
def outputs(model):
    return model.eval()(**encode(QUERIES)).logits


def train(model):
    """On wrong labels, so that there is much to learn."""
    optimizer = torch.optim.Adam([weight for weight in model.parameters() if weight.requires_grad], 1e-2)
    for _ in range(3):
        optimizer.zero_grad()
        model(**encode(TEXTS), labels=TARGETS.argmax(1).roll(3)).loss.backward()
        optimizer.step()
    return outputs(model)


@pytest.fixture
def start(classifier, tmp_path):
    classifier.save_pretrained(tmp_path / "start")
    return str(tmp_path / "start")


@pytest.mark.parametrize(
    "settings",
    [
        {"task_type": "SEQ_CLS"},
        {"target_modules": ["query", "intermediate.dense", "base_layer"]},
        {"task_type": "SEQ_CLS", "target_modules": "all-linear"},
    ],
    ids=["default", "named", "all"],
)
def test_the_life_of_a_lora(start, tmp_path, settings):
    before = outputs(load(start))
    model = get_peft_model(load(start), LoraConfig(r=2, **settings))
    assert torch.equal(outputs(model), before)
    assert all("lora_" in name for name, weight in model.named_parameters() if weight.requires_grad)

    trained = train(model)
    assert (trained - before).abs().max() > 0.1
    with model.disable_adapter():
        assert torch.equal(outputs(model), before)
    assert torch.equal(outputs(model), trained)

    model.save_pretrained(lora := tmp_path / "lora")
    for loaded in (PeftModel.from_pretrained(load(start), lora), load(lora)):
        assert torch.equal(outputs(loaded), trained)
    assert torch.equal(outputs(copy.deepcopy(model).unload()), before)
    model.merge_and_unload().save_pretrained(tmp_path / "merged")
    assert_close(outputs(load(tmp_path / "merged")), trained, **CLOSE)


def test_add_adapter_leaves_our_adapters_on(start, tmp_path):
    model = load(start)
    before = outputs(model)
    model.add_adapter(LoraConfig(r=2), "mine")
    assert torch.equal(outputs(model), before)
    trained = train(model)
    model.disable_adapters()
    assert torch.equal(outputs(model), before)
    model.enable_adapters()

    model.save_pretrained(lora := tmp_path / "lora")
    assert not (lora / "model.safetensors").exists()
    (other := load(start)).load_adapter(lora, "theirs")
    assert torch.equal(outputs(other), trained)
    scores = pipeline("text-classification", str(lora))(QUERIES)
    assert_close(torch.tensor([row["score"] for row in scores]), trained.softmax(1).amax(1), **CLOSE)
    model.delete_adapter("mine")
    assert torch.equal(outputs(model), before)


@pytest.mark.parametrize("wrap", [get_peft_model, lambda model, config: model.add_adapter(config)])
def test_a_classifier_with_a_lora_is_saved_whole(classifier, tmp_path, wrap):
    classifier.predict(QUERIES)  # What it keeps from this must not outlive the LoRA.
    wrap(classifier.model_, LoraConfig(r=2))
    trained = train(classifier.model_)
    assert_close(torch.tensor(classifier.predict_proba(QUERIES)).float(), trained.softmax(1), **CLOSE)
    classifier.save_pretrained(tmp_path / "classifier")
    classifier.model_.save_pretrained(tmp_path / "model")
    for folder in tmp_path.iterdir():
        assert_close(outputs(FewShotClassifier.from_pretrained(folder).model_), trained, **CLOSE)
    assert torch.equal(outputs(classifier.model_), trained)


@alike_for_all
def test_a_lora_on_the_hub_loads_with_its_classifier(hub, classifier, tmp_path):
    classifier.push_to_hub("triage")
    model = get_peft_model(load("me/triage"), LoraConfig(r=2, task_type="SEQ_CLS"))
    trained = train(model)
    model.save_pretrained(tmp_path)
    hub.add("me/lora", tmp_path)
    assert torch.equal(outputs(load("me/lora")), trained)


def test_a_fresh_head_trains_and_is_saved_on_request(method, encoder, tmp_path):
    def fresh():
        return method.from_pretrained(encoder, num_labels=3)

    fresh().save_pretrained(tmp_path / "start")
    config = LoraConfig(r=2, task_type="SEQ_CLS", modules_to_save=["bound_task"])
    model = get_peft_model(load(tmp_path / "start"), config)
    trained = train(model)
    assert not torch.equal(model.task["scale"], fresh().task["scale"])
    model.save_pretrained(tmp_path / "lora")
    assert torch.equal(outputs(load(tmp_path / "lora")), trained)
    assert_close(outputs(model.merge_and_unload()), trained, **CLOSE)


def test_the_stock_trainer_resumes_a_lora_under_checkpointing(start, tmp_path):
    data = [encode(text, return_tensors=None) | {"label": index % 3} for index, text in enumerate(TEXTS)]
    args = TrainingArguments(
        tmp_path / "run", max_steps=2, save_steps=1, learning_rate=1e-2, disable_tqdm=True, use_cpu=True
    )
    results = []
    for resume in (None, str(tmp_path / "run/checkpoint-1")):
        model = get_peft_model(load(start), LoraConfig(r=2, task_type="SEQ_CLS"))
        model.enable_input_require_grads()
        enable_checkpointing(model)
        Trainer(model, args, train_dataset=data, processing_class=model.tokenizer).train(resume)
        results.append(outputs(model))
    assert_close(*results)
    assert not torch.allclose(results[0], outputs(load(start)))


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_every_encoder_has_default_targets(model_type, tmp_path):
    model = FewShotClassifier(save_encoder(tmp_path, model_type)).fit(TEXTS, LABELS).model_
    before, model = outputs(model), get_peft_model(model, LoraConfig(r=2))
    assert not torch.allclose(outputs(perturb(model)), before)


@alike_for_all
def test_what_does_not_fit_says_so(start, method, tmp_path):
    with pytest.raises(ValueError, match='put "base_layer" in target_modules'):
        get_peft_model(load(start), LoraConfig(target_modules=["dense"]))
    get_peft_model(load(start), LoraConfig(r=2)).save_pretrained(tmp_path / "lora")
    model = method.from_pretrained(save_encoder(tmp_path / "other", "modernbert"))
    with pytest.raises(OSError, match="does not fit"):
        model.load_adapter(tmp_path / "lora")
