import pytest
import torch
from peft import PeftModel, get_peft_model
from torch.testing import assert_close
from transformers import AutoModelForSequenceClassification, GPT2Config, GPT2Model

from hf_fewshot import BottleneckConfig
from hf_fewshot.modeling.encoder.adapter import BottleneckLayer

from ..tiny import MODEL_TYPES, TEXTS, encode, perturb, tiny_encoder


def states(model):
    return model(**encode(TEXTS, return_token_type_ids=False)).last_hidden_state


def adapters(model):
    return [module for module in model.modules() if isinstance(module, BottleneckLayer)]


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_the_life_of_a_peft_model(model_type, tmp_path):
    plain = states(tiny_encoder(model_type))
    model = get_peft_model(tiny_encoder(model_type), BottleneckConfig(bottleneck_size=4))
    count = 2 if model_type == "albert" else 2 * 2  # Its layers share their weights.
    assert len(adapters(model)) == count
    assert model.get_nb_trainable_parameters()[0] == count * (16 * 4 + 4 + 4 * 16 + 16)
    assert_close(states(model), plain)

    trained = states(perturb(model))
    assert (trained - plain).abs().max() > 0.01
    with model.disable_adapter():
        assert torch.equal(states(model), plain)

    model.save_pretrained(tmp_path)
    loaded = PeftModel.from_pretrained(tiny_encoder(model_type), tmp_path)
    assert torch.equal(states(loaded), trained)
    assert torch.equal(states(loaded.unload()), plain)


def test_a_layer_computes_houlsbys_formula():
    layer = adapters(perturb(get_peft_model(tiny_encoder(), BottleneckConfig())))[0]
    down, up, inputs = layer.bottleneck_down["default"], layer.bottleneck_up["default"], torch.randn(2, 3, 16)
    u = layer.base_layer(inputs)
    assert_close(layer(inputs), u + torch.nn.functional.gelu(u @ down.weight.T + down.bias) @ up.weight.T + up.bias)


def test_a_fresh_adapter_has_gradients_everywhere_and_its_twin_units_part():
    model = get_peft_model(tiny_encoder(), BottleneckConfig(bottleneck_size=4))
    states(model)[..., 0].sum().backward()
    for layer in adapters(model):
        down, up = layer.bottleneck_down["default"].weight.grad, layer.bottleneck_up["default"].weight.grad
        assert down.abs().min() > 0
        assert up.abs().min() > 0
        assert not torch.allclose(down[:2], down[2:])


def test_named_adapters_are_separate():
    model = perturb(get_peft_model(tiny_encoder(), BottleneckConfig()))
    first = states(model)
    model.add_adapter("second", BottleneckConfig(bottleneck_size=2))
    assert torch.equal(states(model), first)
    model.set_adapter("second")
    assert_close(states(model), states(tiny_encoder()))


def test_a_sequence_classifier_saves_its_head_too(encoder, tmp_path):
    base = AutoModelForSequenceClassification.from_pretrained(encoder)
    model = perturb(get_peft_model(base, BottleneckConfig(task_type="SEQ_CLS"))).eval()
    model.save_pretrained(tmp_path)
    loaded = PeftModel.from_pretrained(AutoModelForSequenceClassification.from_pretrained(encoder), tmp_path)
    assert torch.equal(loaded(**encode(TEXTS)).logits, model(**encode(TEXTS)).logits)


def test_what_cannot_work_says_why():
    with pytest.raises(ValueError, match=r"'gpt2' are not supported.*ModernBERT"):
        get_peft_model(GPT2Model(GPT2Config(n_layer=1, n_embd=8, n_head=2)), BottleneckConfig())
    with pytest.raises(ValueError, match="follows a linear layer"):
        get_peft_model(tiny_encoder(), BottleneckConfig(target_modules=["LayerNorm"]))
    with pytest.raises(ValueError, match="even"):
        BottleneckConfig(bottleneck_size=3)
    with pytest.raises(NotImplementedError, match="cannot be merged"):
        get_peft_model(tiny_encoder(), BottleneckConfig()).merge_and_unload()
