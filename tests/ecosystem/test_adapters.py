"""Every method's adapters alone, in PEFT's format."""

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch.testing import assert_close
from transformers import AutoModel

from ..repeats import alike_for_all
from ..tiny import TEXTS, encode


def states(backbone):
    return backbone(**encode(TEXTS)).last_hidden_state


def test_adapters_go_to_peft_and_come_back(method, model, encoder, tmp_path):
    expected = states(model.encoder.backbone)
    model.save_adapter(tmp_path / "ours")
    assert {file.name for file in (tmp_path / "ours").iterdir()} == {"adapter_config.json", "adapter_model.safetensors"}
    plain = PeftModel.from_pretrained(AutoModel.from_pretrained(encoder), tmp_path / "ours")
    assert_close(states(plain), expected)

    plain.save_pretrained(tmp_path / "theirs")
    for folder in ("ours", "theirs"):
        fresh = method.from_pretrained(encoder)
        assert not torch.allclose(states(fresh.encoder.backbone), expected)
        fresh.load_adapter(tmp_path / folder)
        assert_close(states(fresh.encoder.backbone), expected)


@alike_for_all
def test_an_adapter_that_does_not_fit_is_named_and_changes_nothing(method, model, encoder, tmp_path):
    expected = states(model.encoder.backbone)
    method.from_pretrained(encoder, bottleneck_size=4).save_adapter(tmp_path / "does not fit")
    get_peft_model(AutoModel.from_pretrained(encoder), LoraConfig()).save_pretrained(tmp_path / "not a bottleneck")
    model.save_adapter(tmp_path / "damaged")
    (tmp_path / "damaged/adapter_model.safetensors").write_bytes(b"cut")
    for folder in tmp_path.iterdir():
        with pytest.raises(OSError, match=f"(does|is|are) {folder.name.removeprefix('does ')}"):
            model.load_adapter(folder)
    assert torch.equal(states(model.encoder.backbone), expected)
    with pytest.raises(FileExistsError, match="holds a model"):
        model.save_adapter(encoder)
