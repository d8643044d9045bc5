import gzip

import pytest
import torch

from hf_fewshot import BertForGrad2Task, BertForTART, FewShotClassifier
from hf_fewshot.modeling.encoder.tokens import tokenize

from ..tasks import write_vectors
from ..tiny import LABELS, QUERIES, TEXTS, logits, perturb

CLEAN = b"3 2\nthe 1 2\ncaf\xc3\xa9 -0.5 1e-1\nn't 3 4\n"


@pytest.fixture
def vectors(tmp_path):
    return write_vectors(tmp_path / "words.vec")


def load(tmp_path, content, name="words.vec", **options):
    (tmp_path / name).write_bytes(content)
    return BertForTART.from_pretrained(tmp_path / name, **options)


def test_an_embedding_is_the_attentions_sum_of_the_vectors_whatever_the_padding(vectors):
    model = perturb(BertForTART.from_pretrained(vectors, normalize=False))
    backbone = model.encoder.backbone
    lstm = torch.nn.LSTM(12, 128, bidirectional=True)
    backwards = {f"{name}_reverse": value for name, value in backbone.backwards.state_dict().items()}
    lstm.load_state_dict(backbone.forwards.state_dict() | backwards)
    for text, embedding in zip(TEXTS, model.encoder(tokenize(model.tokenizer, TEXTS, 32)[0]), strict=True):
        words = backbone.embed_tokens.weight[model.tokenizer.encode(text)]
        weights = backbone.attention(lstm(words)[0]).flatten().softmax(0)
        torch.testing.assert_close(embedding, weights @ words)


def test_the_lstm_trains_and_the_vectors_do_not_also_after_saving(vectors, tmp_path):
    model = perturb(BertForTART.from_pretrained(vectors))
    model.save_pretrained(tmp_path / "saved")
    vectors.unlink()
    loaded = BertForTART.from_pretrained(tmp_path / "saved")
    torch.testing.assert_close(logits(loaded), logits(model))
    for each in (model, loaded):
        assert [name for name, value in each.named_parameters() if not value.requires_grad] == [
            "encoder.backbone.embed_tokens.weight"
        ]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_it_trains_under_autocast_also_in_a_dtype_that_the_cpu_lacks(vectors, dtype):
    model = perturb(BertForTART.from_pretrained(vectors))
    inputs = tokenize(model.tokenizer, TEXTS, 32)[0]
    with torch.autocast("cpu", dtype):
        embeddings = model.encoder(inputs)
    torch.testing.assert_close(embeddings, model.encoder(inputs), atol=0.05, rtol=0)
    embeddings.sum().backward()
    assert model.encoder.backbone.backwards.weight_hh_l0.grad.any()


def test_the_seed_decides_the_fresh_lstm(vectors):
    first, again, other = (logits(BertForTART.from_pretrained(vectors, seed=seed)) for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_it_classifies_also_texts_with_no_known_word(vectors, tmp_path):
    classifier = FewShotClassifier(vectors).fit(TEXTS, LABELS)
    classifier.save_pretrained(tmp_path / "fitted")
    probabilities = FewShotClassifier.from_pretrained(tmp_path / "fitted").predict_proba([*QUERIES, "zebra"])
    assert probabilities.sum(1) == pytest.approx(1)
    assert probabilities[:-1] == pytest.approx(classifier.predict_proba(QUERIES))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.vec", CLEAN),
        ("packed.VEC.gz", gzip.compress(CLEAN)),
        ("no header.vec", CLEAN[4:]),
        ("fasttext.vec", CLEAN.replace(b"\n", b" \n")),
        ("windows.vec", b"\xef\xbb\xbf" + CLEAN.replace(b"\n", b"\r\n") + b"\r\n"),
        ("tabs.vec", CLEAN.replace(b" ", b"\t").rstrip()),
        ("odd words.vec", CLEAN + b"the 9 9\n. . . 9 9\n\xc2\xa0 9 9\n\xff\xc2\x85 9 9\n[UNK] 9 9\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_as_tools_write_them_give_the_same_vectors(tmp_path, name, content):
    model = load(tmp_path, content, name)
    found = model.get_input_embeddings().weight[model.tokenizer.encode("The CAFÉ, isn\u2019t")]
    torch.testing.assert_close(found, torch.tensor([[0, 0], [1, 2], [-0.5, 0.1], [0, 0], [0, 0], [3, 4]]))


def test_a_cased_vocabulary_keeps_case_and_max_words_cuts_it(tmp_path):
    model = load(tmp_path, b"US 1 1\nus 2 2\nthem 3 3\n", max_words=2)
    assert model.tokenizer.tokenize("us US them") == ["us", "US", "[UNK]"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.vec", CLEAN + b"short 1\n", "line 5: expected a word and 2 numbers"),
        ("a.vec", CLEAN + b"odd nan 1\n", "line 5"),
        ("a.vec", CLEAN + b"long 1 2 3\n", "line 5"),
        ("a.vec", b"just words here\n", "line 1"),
        ("a.vec", b"word\n", "line 1"),
        ("a.vec", CLEAN[:-8], "cut short"),
        ("a.vec", b"", "no word vectors"),
        ("a.vec.gz", gzip.compress(CLEAN)[:-12], "damaged"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, content, name)


def test_grad2task_needs_adapters(vectors):
    with pytest.raises(ValueError, match="this encoder has none"):
        BertForGrad2Task.from_pretrained(vectors)
