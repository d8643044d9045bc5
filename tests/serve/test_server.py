"""`hf-fewshot serve`, and the handler for Inference Endpoints."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fastapi.testclient import TestClient

from hf_fewshot import BertForTART, FewShotClassifier
from hf_fewshot.classifier.inference import Embedder
from hf_fewshot.serve.app import Limits, create_app

from ..tiny import LABELS, QUERIES, SHIPPED_SETTINGS, TEXTS, perturb

LIMITS = Limits(request_bytes=2000, request_texts=4, waiting_texts=6)


@pytest.fixture(scope="module")
def classifiers(encoder):
    model = perturb(BertForTART.from_pretrained(encoder, **SHIPPED_SETTINGS))
    return {
        "topic": FewShotClassifier(model).fit(TEXTS, LABELS),
        "tags": FewShotClassifier(model).fit(TEXTS, [[len(label)] for label in LABELS]),
        "pairs": FewShotClassifier(model).fit([(text, "the") for text in TEXTS], LABELS),
    }


@pytest.fixture
def client(classifiers):
    labellers = {name: own.fitted_.labeller("auto") for name, own in classifiers.items()}
    with TestClient(create_app(labellers, LIMITS, "key"), headers={"Authorization": "Bearer key"}) as client:
        yield client


def assert_scores(answer, classifier, texts):
    for row, expected in zip(answer, classifier.predict_proba(texts), strict=True):
        assert [item["score"] for item in row] == pytest.approx(sorted(expected, reverse=True), abs=1e-4)
        by_label = dict(zip(map(str, classifier.classes_), expected, strict=True))
        assert {item["label"]: item["score"] for item in row} == pytest.approx(by_label, abs=1e-4)


def test_texts_pairs_and_batches_get_the_classifiers_scores(client, classifiers):
    def post(route, inputs, **more):
        return client.post(route, json={"inputs": inputs, **more}).json()

    assert_scores([post("/predict", "fig", truncate=True), post("/predict", [""])], classifiers["topic"], ["fig", ""])
    assert_scores(post("/predict/tags", [[text] for text in QUERIES]), classifiers["tags"], QUERIES)
    assert_scores([post("/predict/pairs", ["fig", "bus"])], classifiers["pairs"], [("fig", "bus")])
    odds = np.exp([item["score"] for item in post("/predict", "fig", raw_scores=True)])
    assert odds / odds.sum() == pytest.approx([item["score"] for item in post("/predict", "fig")])
    assert client.get("/info").json()["classifiers"]["tags"] == {
        "labels": ["5", "7"],
        "multi_label": True,
        "text_pairs": False,
    }
    assert {"/predict", "/predict/{name}"} < client.get("/openapi.json").json()["paths"].keys()


def test_a_wrong_request_gets_its_status_and_no_text_back(client):
    cases = [
        ("/predict", {"json": {"inputs": []}}, 400),
        ("/predict", {"json": {"inputs": "secret"}, "headers": {"Authorization": "Bearer wrong"}}, 401),
        ("/predict", {"json": {"inputs": "secret"}, "headers": {"Authorization": ""}}, 401),
        ("/predict/nobody", {"json": {"inputs": "secret"}}, 404),
        ("/predict", {"json": {"inputs": [["secret"]] * 5}}, 413),
        ("/predict", {"json": {"inputs": "secret" * 400}}, 413),
        ("/predict", {"content": iter([b"secret" * 100] * 4)}, 413),
        ("/predict", {"content": b"{secret", "headers": {"Content-Type": "application/json"}}, 422),
        ("/predict/pairs", {"json": {"inputs": "secret"}}, 422),
        *(
            ("/predict", {"json": {"inputs": it}}, 422)
            for it in (["secret", 1], ["secret", "b"], [["secret"], []], None)
        ),
    ]
    for route, request, status in cases:
        answer = client.post(route, **request)
        assert (answer.status_code, set(answer.json()), "secret" in answer.text) == (
            status,
            {"error", "error_type"},
            False,
        )
    assert [client.get(it, headers={"Authorization": ""}).status_code for it in ("/health", "/docs", "/info")] == [
        200,
        200,
        401,
    ]


def test_waiting_requests_share_a_batch_until_the_queue_is_full(client, classifiers, monkeypatch):
    batches, busy, go_on, encode = [], threading.Event(), threading.Event(), Embedder.encode

    def held(embedder, inputs):
        batches.append(len(inputs["input_ids"]))
        busy.set()
        go_on.wait(30)
        return encode(embedder, inputs)

    def post(name, text):
        return client.post(f"/predict/{name}", json={"inputs": text})

    monkeypatch.setattr(Embedder, "encode", held)
    asked = list(zip(["topic", "tags"] * 4, TEXTS, strict=False))
    with ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(post, *asked[0])]
        busy.wait(30)
        futures += [pool.submit(post, *request) for request in asked[1:]]
        while sum(future.done() for future in futures) < 2:
            time.sleep(0.01)
        assert client.get("/health").is_success
        go_on.set()
    answers = [future.result() for future in futures]
    assert (batches, sorted(answer.status_code for answer in answers)) == ([1, 5], [200] * 6 + [429] * 2)
    for (name, text), answer in zip(asked, answers, strict=True):
        if answer.is_success:
            assert_scores([answer.json()], classifiers[name], [text])


def test_a_failure_ends_only_its_own_batch(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Embedder, "encode", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            client.post("/predict", json={"inputs": [["fig"]] * 4})
    assert client.post("/predict", json={"inputs": [["fig"]] * 4}).is_success
