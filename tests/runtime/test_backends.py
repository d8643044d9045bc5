"""What a BERT runs on without transformers: float, int8, a stream for each core, and bfloat16 for a large pile."""

import asyncio
import pickle
import random
import runpy
import subprocess
import sys
import threading

import numpy as np
import onnxruntime
import pytest
from numpy._core._multiarray_umath import __cpu_features__ as features
from numpy.testing import assert_allclose, assert_array_equal

from hf_fewshot import BertForTART, EmbeddingStore, FewShotClassifier, predict_together
from hf_fewshot.classifier import auto
from hf_fewshot.classifier.bfloat16 import Bfloat16Layers
from hf_fewshot.serve.batching import Batcher

from ..tiny import LABELS, QUERIES, SHIPPED_SETTINGS, TEXTS, WORDS, perturb

PILE = [" ".join(random.Random(seed).choices(WORDS, k=8 + seed % 40)) for seed in range(320)]


@pytest.fixture(scope="module")
def checkpoint(encoder, tmp_path_factory):
    model = BertForTART.from_pretrained(encoder, prefix="query:", windows=2, max_length=54, **SHIPPED_SETTINGS)
    perturb(model).save_pretrained(folder := tmp_path_factory.mktemp("checkpoint"))
    return folder


@pytest.fixture
def fit(checkpoint):
    return lambda **params: FewShotClassifier(checkpoint, device="cpu", **params).fit(TEXTS, LABELS)


@pytest.fixture
def bfloat16(monkeypatch):
    """A processor that has it, on which the `PILE` is large and the `QUERIES` are not."""
    monkeypatch.setitem(features, "AVX512BF16", True)
    monkeypatch.setattr(auto, "_WORTH_TORCH", 1e7)


def test_a_text_gets_the_same_scores_in_any_batch_and_close_ones_in_int8(fit):
    exact, rounded = fit(backend="onnx"), fit(backend="onnx-int8")
    for classifier in (exact, rounded, pickle.loads(pickle.dumps(rounded))):
        alone = [classifier.predict_proba([text])[0] for text in PILE[:50]]
        assert_allclose(classifier.predict_proba(PILE)[:50], alone, atol=1e-5)
    assert 1e-6 < np.abs(rounded.predict_proba(PILE) - exact.predict_proba(PILE)).mean() < 0.01


@pytest.mark.parametrize("backend", ["onnx", "onnx-int8"])
def test_each_core_takes_its_own_batches_of_a_pile_and_all_share_a_few_texts(fit, backend, monkeypatch):
    classifier, run, calls = fit(backend=backend), onnxruntime.InferenceSession.run, set()
    expected = classifier.predict_proba(PILE)

    def watched(session, *arguments):
        calls.add((session.get_session_options().intra_op_num_threads, threading.current_thread()))
        return run(session, *arguments)

    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(onnxruntime.InferenceSession, "run", watched)
    assert_allclose(classifier.predict_proba(PILE), expected, atol=1e-5)
    assert [threads for threads, _ in calls] == [1, 1]
    calls.clear()
    assert_allclose(classifier.predict_proba(PILE[:9]), expected[:9], atol=1e-5)
    assert calls == {(2, threading.current_thread())}


def test_a_large_pile_is_in_bfloat16_and_keeps_its_scores(fit, bfloat16):
    exact, rounded = fit(backend="onnx").predict_proba(PILE), fit().predict_proba(PILE)
    assert 1e-4 < np.abs(rounded - exact).max() < 0.02
    assert_array_equal(fit().predict_proba(PILE), rounded)


@pytest.mark.parametrize(
    "case", ["small pile", "repeats", "no bfloat16", "NumPy does not say", "many cores", "fork", "it strays"]
)
def test_otherwise_it_is_in_float(fit, bfloat16, monkeypatch, case):
    texts = {"small pile": QUERIES, "repeats": QUERIES * 200}.get(case, PILE)
    if case == "no bfloat16":
        monkeypatch.setitem(features, "AVX512BF16", False)
        monkeypatch.setitem(features, "AVX512_SPR", False)
    elif case == "NumPy does not say":
        monkeypatch.delattr("numpy._core._multiarray_umath.__cpu_features__")
    elif case == "many cores":
        monkeypatch.setenv("OMP_NUM_THREADS", "8")
    elif case == "fork":
        monkeypatch.setattr("os.getpid", lambda: -1)
    elif case == "it strays":
        monkeypatch.setattr(Bfloat16Layers, "gelu", lambda _, values: values.relu())
    assert_allclose(fit().predict_proba(texts), fit(backend="onnx").predict_proba(texts), atol=1e-5)


def test_a_long_example_of_what_is_sought_does_not_make_a_pile_large(fit, bfloat16):
    texts, sought = (WORDS * 200)[:200], [" ".join(WORDS * 2)]
    assert_allclose(fit().find(texts, sought), fit(backend="onnx").find(texts, sought), atol=1e-5)


def test_a_fit_a_server_and_a_classifier_that_asks_for_it_stay_in_float(checkpoint, fit, bfloat16):
    labels = [text.split()[0] in WORDS[:9] for text in PILE]
    ours, exact = (FewShotClassifier(checkpoint, device="cpu", backend=it).fit(PILE, labels) for it in ("auto", "onnx"))
    assert_array_equal(ours.fitted_.task["prototypes"], exact.fitted_.task["prototypes"])

    embedder = fit().labeller().embedder
    served = asyncio.run(Batcher([embedder], len(PILE)).embed(embedder, PILE))
    assert_allclose(served, exact.embed(PILE), atol=1e-5)

    together = predict_together({"auto": fit(), "onnx": fit(backend="onnx")}, PILE)
    assert_array_equal(together["onnx"], fit(backend="onnx").predict(PILE))
    assert fit().labeller().embedder.name != fit(backend="onnx").labeller().embedder.name


def test_kept_embeddings_serve_no_run_that_is_more_precise(fit, bfloat16, tmp_path, monkeypatch):
    exact, rounded, store = fit(backend="onnx").predict_proba(PILE), fit().predict_proba(PILE), EmbeddingStore(tmp_path)
    fit(backend="onnx-int8", keep_embeddings=store).predict(PILE)
    assert_array_equal(fit(keep_embeddings=store).predict_proba(PILE), rounded)

    monkeypatch.delattr(Bfloat16Layers, "run")
    assert_array_equal(fit(keep_embeddings=store).predict_proba(PILE), rounded)
    assert_allclose(fit(keep_embeddings=store).predict_proba(PILE[:5]), exact[:5], atol=1e-5)
    assert_allclose(fit(backend="onnx", keep_embeddings=store).predict_proba(PILE), exact, atol=1e-5)
    assert_allclose(fit(keep_embeddings=store).predict_proba(PILE), exact, atol=1e-5)


def test_a_fork_uses_one_thread_even_if_it_is_the_first_to_import_the_models(monkeypatch):
    """Its parent may have started PyTorch's threads for bfloat16."""
    calls = []
    monkeypatch.setattr("os.getpid", lambda: -1)
    monkeypatch.setattr("torch.get_num_threads", lambda: 4)
    monkeypatch.setattr("torch.set_num_threads", calls.append)
    with runpy.run_module("hf_fewshot.modeling.inference")["fork_safe"]():
        assert calls == [1]


def test_int8_imports_no_torch(checkpoint):
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "onnx"]))
from hf_fewshot.classifier.base import BaseClassifier
classifier = BaseClassifier(sys.argv[1], device="cpu", backend="onnx-int8").fit({TEXTS}, {LABELS})
print(*classifier.predict({TEXTS}))
"""
    printed = subprocess.check_output([sys.executable, "-c", script, checkpoint], text=True)
    assert printed.split() == FewShotClassifier(checkpoint, device="cpu").fit(TEXTS, LABELS).predict(TEXTS).tolist()
