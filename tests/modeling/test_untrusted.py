"""A stranger's checkpoint runs no code, and leads to no file outside it."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from hf_fewshot import BertForProtoNet, FewShotClassifier

from ..tiny import LABELS, QUERIES, TEXTS, logits, save_encoder

REMOTE = {"auto_map": dict.fromkeys(["AutoConfig", "AutoModel"], "trap.Trap"), "trust_remote_code": True}
KERNEL = dict.fromkeys(["attn_implementation", "_attn_implementation", "_attn_implementation_internal"], "acme/kernel")


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def edit(file, **changes):
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | changes))


@pytest.fixture(autouse=True)
def _nothing_runs(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not Path("ran").exists()
    assert not [path for path in hub.requests if "kernel" in path or path.endswith(".py")]


@pytest.fixture
def base(encoder):
    return shutil.copytree(encoder, Path("base"))


@pytest.fixture
def saved(hub, base):
    """A small checkpoint, whose encoder on the Hub has code of its own."""
    (base / "trap.py").write_text("open('ran', 'w')")
    edit(base / "config.json", **REMOTE, **KERNEL)
    hub.add("acme/base", base)
    FewShotClassifier("acme/base").fit(TEXTS, LABELS).save_pretrained("saved")
    return Path("saved")


def test_no_code_of_the_checkpoint_or_its_encoder_runs(hub, saved, encoder):
    for name in ("trap.py", "modeling_fewshot.py"):
        (saved / name).write_text("open('ran', 'w')")
    inner = json.loads((saved / "config.json").read_text())["encoder_config"]
    edit(saved / "config.json", **REMOTE, **KERNEL, encoder_config=inner | REMOTE | KERNEL)
    edit(saved / "tokenizer_config.json", auto_map={"AutoTokenizer": ["trap.Trap", None]}, trust_remote_code=True)
    hub.add("acme/saved", saved)
    expected = FewShotClassifier(encoder).fit(TEXTS, LABELS).predict_proba(QUERIES)
    for name in ("saved", "acme/saved"):
        assert FewShotClassifier.from_pretrained(name).predict_proba(QUERIES) == pytest.approx(expected)
        assert BertForProtoNet.from_pretrained(name, trust_remote_code=True).task


def test_a_pickle_is_never_run(saved, base):
    for folder in (saved, base):
        (folder / "model.safetensors").unlink()
        torch.save({"weight": Trap()}, folder / "pytorch_model.bin")
        with pytest.raises(OSError, match="damaged or incomplete"):
            FewShotClassifier.from_pretrained(folder)


@pytest.mark.parametrize("name", ["base", "./base", "../base", "ABSOLUTE", "acme/local"])
def test_a_base_encoder_is_never_a_path(saved, base, name):
    shutil.copytree(base, "acme/local")
    edit(saved / "config.json", base_encoder=name.replace("ABSOLUTE", str(base.absolute())), base_revision=None)
    with pytest.raises(OSError, match="Hub"):
        FewShotClassifier.from_pretrained(saved)
    assert BertForProtoNet.from_pretrained(saved, base_encoder=base).task


def test_an_encoder_loads_its_own_weights_whatever_it_points_to(base, encoder):
    other = save_encoder(Path("other"), seed=1).absolute()
    edit(base / "config.json", transformers_weights=str(other / "model.safetensors"))
    edit(base / "adapter_config.json", base_model_name_or_path=str(other), peft_type="LORA")
    edit(base / "model.safetensors.index.json", metadata={}, weight_map={"a": "../other/model.safetensors"})
    assert torch.equal(*(logits(BertForProtoNet.from_pretrained(folder)) for folder in (base, encoder)))
    (base / "model.safetensors").unlink()
    with pytest.raises(OSError, match="incomplete"):
        BertForProtoNet.from_pretrained(base)


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("tokenizer_config.json", {"vocab": "secret"}, "names the file"),
        ("tokenizer_config.json", {"init_inputs": ["secret"]}, "names the file"),
        ("tokenizer_config.json", {"fast_tokenizer_files": ["../secret"]}, "names the file"),
        ("special_tokens_map.json", {"tokenizer_file": "secret"}, "names the file"),
        ("config.json", {"base_revision": "../../../secret"}, "not a commit"),
        ("config.json", {"encoder_config": {"model_type": "timm_wrapper"}}, "not supported"),
    ],
)
def test_a_setting_that_leads_elsewhere_is_refused(saved, file, changes, message):
    Path("secret").write_text("mine")
    edit(saved / file, **changes)
    with pytest.raises(ValueError, match=message):
        FewShotClassifier.from_pretrained(saved)


def test_pooling_and_links_stay_in_the_folder_except_in_the_hubs_cache(hub, saved, base):
    assert BertForProtoNet.from_pretrained(next(hub.cache.glob("*base/snapshots/*"))).tokenizer
    Path("secret").write_text('{"text": "mine", "label": "x"}')
    (saved / "fewshot_examples.jsonl").symlink_to(Path("secret").absolute())
    with pytest.raises(OSError, match="links to a file outside"):
        FewShotClassifier.from_pretrained(saved)
    (base / "modules.json").write_text('[{"type": "Pooling", "path": "../saved"}]')
    with pytest.raises(OSError, match="not in its own"):
        BertForProtoNet.from_pretrained(base)
