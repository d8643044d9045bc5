import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn.functional import normalize
from torch.testing import assert_close
from transformers import AutoModel, BertForMaskedLM, ErnieConfig, GPT2Config

from hf_fewshot import BertForGrad2Task, BertForProtoNet, BertForTART
from hf_fewshot.modeling import register_encoder
from hf_fewshot.modeling.encoder.backbones import BACKBONES

from ..tiny import TEXTS, encode, logits, perturb, save_encoder, tiny_encoder


def write_json(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def edit_config(folder, **changes):
    write_json(folder / "config.json", json.loads((folder / "config.json").read_text()) | changes)


def sentence_encoder(folder, pooling, *modules):
    save_encoder(folder)
    kinds = enumerate(["Transformer", "Pooling", *modules])
    write_json(folder / "modules.json", [{"type": f"st.{kind}", "path": f"{index}_{kind}"} for index, kind in kinds])
    write_json(folder / "1_Pooling/config.json", pooling)
    return folder


@pytest.fixture
def saved(encoder, tmp_path):
    perturb(BertForProtoNet.from_pretrained(encoder)).save_pretrained(tmp_path / "saved")
    return tmp_path / "saved"


@pytest.mark.parametrize("unit_length", [True, False])
@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_mean_tokens": True}, lambda states: states.mean(0)),
        ({"pooling_mode": "max"}, lambda states: states.amax(0)),
    ],
)
def test_a_sentence_encoder_keeps_its_own_pooling(tmp_path, pooling, pool, unit_length):
    folder = sentence_encoder(tmp_path, pooling, *["Normalize"] * unit_length)
    plain = AutoModel.from_pretrained(folder)
    expected = torch.stack([pool(plain(**encode([text])).last_hidden_state[0]) for text in TEXTS])
    embeddings = BertForProtoNet.from_pretrained(folder).encoder.embed_all(encode(TEXTS))
    assert_close(embeddings, normalize(expected) if unit_length else expected)


def test_what_a_sentence_encoder_does_beyond_us_is_told(tmp_path):
    with pytest.warns(UserWarning, match="without its LayerNorm"):
        BertForProtoNet.from_pretrained(sentence_encoder(tmp_path / "norm", {"pooling_mode": "cls"}, "LayerNorm"))
    folder = sentence_encoder(tmp_path / "last", {"pooling_mode_lasttoken": True})
    with pytest.raises(ValueError, match="lasttoken"):
        BertForProtoNet.from_pretrained(folder)
    assert BertForProtoNet.from_pretrained(folder, pooling="mean").config.pooling == "mean"


def test_e5_gets_its_prefix_also_after_saving(tmp_path):
    folder = save_encoder(tmp_path / "e5-small-v2")
    BertForProtoNet.from_pretrained(folder).save_pretrained(tmp_path / "saved")
    model, bare = (
        BertForProtoNet.from_pretrained(tmp_path / "saved"),
        BertForProtoNet.from_pretrained(folder, prefix=""),
    )
    assert_close(model.encoder(encode(TEXTS)), bare.encoder(encode([f"query: {text}" for text in TEXTS])))
    assert logits(model, queries=["fig " * 100]).isfinite().all()


def test_e5_is_known_by_its_card_or_its_place_in_the_cache(tmp_path):
    (save_encoder(tmp_path / "copy") / "README.md").write_text('# Each input text should start with "query: " or ...')
    cached = save_encoder(tmp_path / "models--intfloat--e5-small-v2/snapshots/abc")
    for folder, tokens in {tmp_path / "copy": 2, cached: 2, save_encoder(tmp_path / "e5-small/other"): 0}.items():
        assert len(BertForProtoNet.from_pretrained(folder).config.prefix_ids or ()) == tokens


def test_another_encoder_can_be_registered(tmp_path, monkeypatch):
    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}
    (plain := AutoModel.from_config(ErnieConfig(vocab_size=30, **shape)).eval()).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="register_encoder"):
        BertForProtoNet.from_pretrained(tmp_path)
    monkeypatch.setitem(BACKBONES, "ernie", None)  # So that the test leaves no trace.
    register_encoder("ernie", ["output.dens"])
    with pytest.raises(ValueError, match=r"'output\.dens' is none"):
        BertForProtoNet.from_pretrained(tmp_path)
    register_encoder("ernie", ["output.dense"])
    model = BertForProtoNet.from_pretrained(tmp_path, inner_layers=[1])
    assert len(model.encoder.adapters) == 4
    assert_close(model.base_model(**encode(TEXTS))[0], plain(**encode(TEXTS))[0])


@pytest.mark.parametrize("model_type", ["bert", "albert", "deberta-v2"])
def test_inner_layers_are_those_that_transformers_reports(model_type, tmp_path):
    model = BertForProtoNet.from_pretrained(save_encoder(tmp_path, model_type), inner_layers=[1])
    states = AutoModel.from_pretrained(tmp_path)(**encode(TEXTS[:1]), output_hidden_states=True).hidden_states
    expected = torch.cat([normalize(layer.mean(1)) for layer in states[1:]], dim=1)
    assert_close(model.encoder(encode(TEXTS[:1])), normalize(expected))


def test_a_masked_language_model_loads_quietly_and_has_no_pooler(tmp_path, capfd, caplog):
    BertForMaskedLM(tiny_encoder().config).save_pretrained(tmp_path)
    capfd.readouterr()
    model = BertForProtoNet.from_pretrained(tmp_path)
    assert (capfd.readouterr().err, caplog.text) == ("", "")
    assert (model.encoder.backbone.pooler, model.tokenizer) == (None, None)
    with pytest.raises(ValueError, match="trained pooler"):
        BertForProtoNet.from_pretrained(tmp_path, pooling="pooler")


def test_an_encoder_in_pytorchs_old_format_loads(encoder, tmp_path):
    folder = Path(shutil.copytree(encoder, tmp_path / "old", ignore=shutil.ignore_patterns("*.safetensors")))
    torch.save(load_file(encoder / "model.safetensors"), folder / "pytorch_model.bin")
    assert torch.equal(
        logits(BertForProtoNet.from_pretrained(folder)), logits(BertForProtoNet.from_pretrained(encoder))
    )


def test_fresh_weights_follow_the_seed_setting_alone(encoder):
    def weights(caller_seed, **settings):
        state = torch.manual_seed(caller_seed).get_state()
        model = BertForProtoNet.from_pretrained(encoder, **settings)
        assert torch.equal(torch.get_rng_state(), state)
        return model.encoder.adapters[0].bottleneck_down["default"].weight

    assert torch.equal(weights(1), weights(2))
    assert not torch.equal(weights(1), weights(1, seed=1))


def test_a_small_checkpoint_keeps_what_was_trained_and_then_frozen(encoder, tmp_path):
    model = BertForProtoNet.from_pretrained(encoder)
    model.get_input_embeddings().weight.data[5:] *= -1
    model.save_pretrained(tmp_path, include_encoder=False)
    assert torch.equal(logits(BertForProtoNet.from_pretrained(tmp_path, base_encoder=encoder)), logits(model))


def test_a_small_checkpoint_never_names_a_folder(encoder, tmp_path):
    BertForProtoNet.from_pretrained(encoder).save_pretrained(tmp_path, include_encoder=False)
    assert str(encoder) not in "".join(file.read_text() for file in tmp_path.glob("*.json"))
    with pytest.raises(OSError, match="as base_encoder"):
        BertForProtoNet.from_pretrained(tmp_path)
    edit_config(tmp_path, base_encoder=str(encoder))
    with pytest.raises(OSError, match="not a Hub id"):
        BertForProtoNet.from_pretrained(tmp_path)


def test_transformers_options_are_obeyed(saved):
    options = {"subfolder": saved.name, "device_map": "cpu", "attn_implementation": "eager", "torch_dtype": "float64"}
    model = BertForProtoNet.from_pretrained(saved.parent, **options)
    assert model.encoder.backbone.config._attn_implementation == "eager"
    assert_close(logits(model), logits(BertForProtoNet.from_pretrained(saved)).double(), atol=1e-3, rtol=0)


def test_a_fitted_models_config_brings_no_task_to_a_plain_encoder(encoder):
    fitted = BertForProtoNet.from_pretrained(encoder, pooling="max")
    fitted.bind(fitted.adapt(encode(TEXTS[:2]), torch.eye(2)))
    model = BertForProtoNet.from_pretrained(encoder, config=fitted.config)
    assert (model.config.pooling, model.task) == ("max", None)


def test_shards_load_and_replace_a_single_file(saved):
    model = perturb(BertForProtoNet.from_pretrained(saved))
    model.save_pretrained(saved, max_shard_size="10KB")
    assert not (saved / "model.safetensors").exists()
    assert torch.equal(logits(BertForProtoNet.from_pretrained(saved)), logits(model))


@pytest.mark.parametrize("part", ["bottleneck_up", "word_embeddings", "log_scale"])
def test_a_missing_weight_is_an_error_and_never_random(saved, part):
    weights = load_file(saved / "model.safetensors")
    save_file({key: value.clone() for key, value in weights.items() if part not in key}, saved / "model.safetensors")
    with pytest.raises(OSError, match=f"do not fit.*{part}"):
        BertForProtoNet.from_pretrained(saved)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: edit_config(folder, format_version=99), "format_version 99.*Upgrade"),
        (lambda folder: edit_config(folder, bottleneck_size=4), "do not fit"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no weights"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "damaged"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "config.json").write_text("{"), "not valid JSON"),
        (lambda folder: (folder / "tokenizer.json").write_text("{"), "tokenizer"),
        (shutil.rmtree, "not a folder"),
    ],
)
def test_a_damaged_checkpoint_is_named(saved, damage, message):
    damage(saved)
    with pytest.raises(OSError, match=message):
        BertForProtoNet.from_pretrained(saved)


def test_wrong_models_and_settings_are_named(saved, encoder, tmp_path):
    BertForTART.from_pretrained(saved).save_pretrained(tmp_path / "tart")
    with pytest.raises(OSError, match="tart model, which BertForProtoNet cannot load"):
        BertForProtoNet.from_pretrained(tmp_path / "tart")
    assert BertForGrad2Task.from_pretrained(tmp_path / "tart").config.model_type == "grad2task"
    GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=r"'gpt2' are not supported.*RoBERTa"):
        BertForTART.from_pretrained(tmp_path)
    with pytest.raises(TypeError, match="'rigde'"):
        BertForTART.from_pretrained(encoder, rigde=0)
    with pytest.raises(ValueError, match="ridge must not be negative"):
        BertForTART.from_pretrained(encoder, ridge=-1)
    with pytest.raises(ValueError, match="from 8 to 34"):
        BertForTART.from_pretrained(encoder, max_length=35)


def test_saving_never_replaces_another_kind_of_model(tmp_path):
    model = BertForProtoNet.from_pretrained(save_encoder(tmp_path))
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(FileExistsError, match="not part of an hf-fewshot model"):
        model.save_pretrained(tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_the_tokenizer_may_be_saved_first_and_all_files_are_equally_readable(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    model = BertForProtoNet.from_pretrained(encoder)
    model.tokenizer.save_pretrained(tmp_path / "run")
    model.save_pretrained("~/run")
    assert torch.equal(logits(BertForProtoNet.from_pretrained("~/run")), logits(model))
    assert len({file.stat().st_mode for file in (tmp_path / "run").iterdir()}) == 1
