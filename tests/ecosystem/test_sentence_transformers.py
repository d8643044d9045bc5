"""Sentence encoders come in and go out with the vectors that sentence-transformers gives."""

import json

import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.models import Dense, Normalize, Pooling, Transformer
from tokenizers import pre_tokenizers
from torch.testing import assert_close
from transformers import AutoModel, BertTokenizer, RobertaConfig, RobertaTokenizer

from hf_fewshot import BertForTART, FewShotClassifier
from hf_fewshot.modeling.encoder.tokens import tokenize
from hf_fewshot.modeling.io.sentence_transformer import save_sentence_transformer

from ..tiny import LABELS, MINILM, QUERIES, TEXTS, save_encoder, tiny_tokenizer

SENTENCES = [*QUERIES, "The Apple and a BUS", "fig van " * 40]
pytestmark = pytest.mark.filterwarnings("ignore:.*(were cut at max_length|mostly made of)")


@torch.no_grad()
def embeddings(model):
    return model.sentence_embeddings(tokenize(model.tokenizer, SENTENCES, model.config.max_length)[0])


def theirs(folder, **options):
    return SentenceTransformer(str(folder), device="cpu", **options).encode(SENTENCES, convert_to_tensor=True)


def cased_bert(folder):
    save_encoder(folder)
    BertTokenizer(vocab=tiny_tokenizer().get_vocab(), do_lower_case=False).save_pretrained(folder)


def byte_level(folder):
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(pre_tokenizers.ByteLevel.alphabet()), "Ġp", "Ġt"]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    RobertaTokenizer(vocab=vocabulary, merges=[("Ġ", "p"), ("Ġ", "t")]).save_pretrained(folder)
    shape = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}
    config = RobertaConfig(vocab_size=len(tokens), max_position_embeddings=34, initializer_range=0.2, **shape)
    AutoModel.from_config(config).save_pretrained(folder)


def save_sentence_encoder(folder, base=cased_bert, pooling=(), after=(), prompt=None, **reading):
    base(folder / "base")
    modules = [Transformer(str(folder / "base"), max_seq_length=20), Pooling(16, **dict(pooling)), *after]
    prompts = {"prompts": {"own": prompt}, "default_prompt_name": "own"} if prompt else {}
    SentenceTransformer(modules=modules, **prompts).save(str(folder / "encoder"), create_model_card=False)
    settings = folder / "encoder/sentence_bert_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | reading))
    return folder / "encoder"


CASES = {
    "the length in the tokenizer": lambda: {},
    "the length in the older place": lambda: {"max_seq_length": 12, "after": [Normalize()]},
    "lower case": lambda: {"do_lower_case": True},
    "a prompt": lambda: {"prompt": "query: "},
    "a prompt that is not pooled": lambda: {"prompt": "query: ", "pooling": {"include_prompt": False}},
    "a prompt's space": lambda: {"base": byte_level, "prompt": "query: "},
    "its space, not pooled": lambda: {"base": byte_level, "prompt": "a: ", "pooling": {"include_prompt": False}},
    "a narrow Dense": lambda: {"pooling": {"pooling_mode": "cls"}, "after": [Dense(16, 8), Normalize()]},
    "two wide Dense": lambda: {"after": [Dense(16, 40), Normalize(), Dense(40, 24, False, torch.nn.Identity())]},
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES.keys())
def test_a_sentence_encoder_embeds_as_it_does_there_also_after_saving(case, tmp_path):
    folder = save_sentence_encoder(tmp_path, **case())
    expected, classifier = theirs(folder), FewShotClassifier(folder, device="cpu").fit(TEXTS, LABELS)
    classifier.save_pretrained(tmp_path / "saved")
    loaded = FewShotClassifier.from_pretrained(tmp_path / "saved", device="cpu")
    assert classifier.model_.config.inner_layers
    for model in (BertForTART.from_pretrained(folder), classifier.model_, loaded.model_):
        assert_close(embeddings(model), expected, atol=1e-5, rtol=1e-4)


def test_a_prefix_can_be_changed_and_taken_away(tmp_path):
    folder = save_sentence_encoder(tmp_path, byte_level, {"include_prompt": False}, prompt="query: ")
    model, encoder = BertForTART.from_pretrained(folder), SentenceTransformer(str(folder), device="cpu")
    for prefix in ("a ", "", "b:"):
        model.set_prefix(prefix)
        expected = encoder.encode(["pear", "tram"], prompt=prefix, convert_to_tensor=True)
        assert_close(model.sentence_embeddings(tokenize(model.tokenizer, ["pear", "tram"], 16)[0]), expected)
    with pytest.raises(ValueError, match="The prefix has 60 tokens"):
        model.set_prefix("xy" * 30)


def test_dense_layers_come_from_the_hub_and_a_missing_one_is_an_error(hub, tmp_path):
    folder = save_sentence_encoder(tmp_path, after=[Dense(16, 8)])
    hub.add("me/encoder", folder)
    BertForTART.from_pretrained("me/encoder").save_pretrained(tmp_path / "small", include_encoder=False)
    assert_close(embeddings(BertForTART.from_pretrained(tmp_path / "small")), theirs(folder))
    (folder / "2_Dense/model.safetensors").unlink()
    with pytest.raises(OSError, match=r"2_Dense.model\.safetensors is missing"):
        BertForTART.from_pretrained(folder)


def test_a_setfit_folder_is_an_encoder_with_a_note(tmp_path):
    folder = save_sentence_encoder(tmp_path)
    (folder / "config_setfit.json").write_text('{"labels": ["no", "yes"], "normalize_embeddings": true}')
    (folder / "model_head.pkl").write_bytes(b"never read")
    with pytest.warns(UserWarning, match="is a SetFit model.*head and labels are not"):
        model = FewShotClassifier(folder).fit(TEXTS, LABELS).model_
    assert_close(embeddings(model).cpu(), torch.nn.functional.normalize(theirs(folder)))


@pytest.mark.parametrize("trust", [False, True])
def test_the_export_gives_our_embeddings_and_can_be_saved_again(classifier, tmp_path, trust):
    model = classifier.model_
    model.set_prefix("query: ")
    model.set_max_length(40, windows=2)
    save_sentence_transformer(model, tmp_path / "export")
    assert_close(theirs(tmp_path / "export", trust_remote_code=trust), expected := embeddings(model))
    assert not model.config.embedding_output

    SentenceTransformer(str(tmp_path / "export")).save(str(tmp_path / "again"), create_model_card=False)
    assert_close(theirs(tmp_path / "again"), expected)


@pytest.mark.download
def test_a_real_encoder_embeds_as_it_does_there():
    model = FewShotClassifier(MINILM, device="cpu").fit(TEXTS, LABELS).model_
    assert_close(embeddings(model), theirs(MINILM), atol=1e-5, rtol=1e-4)
