"""`hf-fewshot serve`, and the handler for Inference Endpoints."""

import copy
import json
import os
import re
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient
from huggingface_hub import HfApi, InferenceClient, snapshot_download
from typer.testing import CliRunner

import hf_fewshot
from hf_fewshot import BertForTART, FewShotClassifier, Predictor
from hf_fewshot.classifier.endpoint import EndpointHandler
from hf_fewshot.cli import app
from hf_fewshot.core.embedding import Embedder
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
    labellers = {name: own.labeller() for name, own in classifiers.items()}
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

    assert_scores(
        [post("/predict", "fig", truncate=True), post("/predict", ["bus"])], classifiers["topic"], ["fig", "bus"]
    )
    assert_scores(post("/predict/tags", [[text] for text in QUERIES]), classifiers["tags"], QUERIES)
    assert_scores([post("/predict/pairs", ["fig", "bus"])], classifiers["pairs"], [("fig", "bus")])
    assert client.get("/info").json()["classifiers"]["tags"] == {
        "labels": ["5", "7"],
        "multi_label": True,
        "text_pairs": False,
    }
    assert {"/predict", "/predict/{name}"} < client.get("/openapi.json").json()["paths"].keys()


@pytest.fixture(scope="module")
def handler(classifiers, tmp_path_factory):
    classifiers["topic"].save_pretrained(folder := tmp_path_factory.mktemp("topic"))
    return EndpointHandler(str(folder))


@pytest.fixture(params=["server", "handler"])
def ask(request, client, handler):
    """The answers of either for some texts, or a `ValueError` with its message."""

    def server(texts, **options):
        answer = client.post("/", json={"inputs": [[text] for text in texts], **options})
        if answer.status_code == 422:
            raise ValueError(answer.json()["error"])
        return answer.json()

    return server if request.param == "server" else lambda texts, **options: handler({"inputs": texts, **options})


def test_an_empty_text_gets_no_label_and_the_others_keep_their_places(ask, client, classifiers):
    empty, fig, spaces, bus = ask(["", "fig", " \n", "bus"])
    assert_scores([fig, bus], classifiers["topic"], ["fig", "bus"])
    assert [empty, spaces, *ask([""], max_novelty=0.5)] == [[], [], []]
    for name, inputs in (("topic", ""), ("tags", " "), ("pairs", ["", " "])):
        assert client.post(f"/predict/{name}", json={"inputs": inputs}).json() == []


def test_options_are_obeyed_beside_the_inputs_and_in_parameters(ask, classifiers):
    classifier, texts = classifiers["topic"], ["fig", "bus van", "rain fig", "the"]
    plain = ask(texts)
    measures = {"min_confidence": classifier.predict_proba(texts).max(1), "max_novelty": classifier.novelty(texts)}
    for name, values in measures.items():
        option = {name: (values.min() + values.max()) / 2}
        labels = classifier.predict(texts, **option).tolist()
        assert 0 < labels.count(None) < len(texts)
        expected = [row if label else [] for row, label in zip(plain, labels, strict=True)]
        assert ask(texts, **option) == ask(texts, parameters=option) == expected
    assert ask(texts, top_k=2) == [row[:2] for row in plain]
    assert ask(texts, truncate=True, top_k=None, parameters={"function_to_apply": "softmax"}) == plain
    assert ask(texts, parameters={"function_to_apply": "none"}) == ask(texts, raw_scores=True) != plain


def test_any_other_option_is_refused_by_its_name(ask):
    wrong = [("threshold", 0.5), ("top_k", 0), ("top_k", True), ("min_confidence", 80), ("max_novelty", "0.5")]
    for name, value in [*wrong, ("truncate", False), ("raw_scores", "no"), ("function_to_apply", "sigmoid")]:
        for options in ({name: value}, {"parameters": {name: value}}):
            with pytest.raises(ValueError, match=name):
                ask(["fig"], **options)
    for message, options in {
        "must be an object": {"parameters": []},
        "given twice": {"top_k": 1, "parameters": {"top_k": 2}},
        "different scores": {"raw_scores": True, "function_to_apply": "softmax"},
    }.items():
        with pytest.raises(ValueError, match=message):
            ask(["fig"], **options)


@pytest.mark.parametrize("name", ["topic", "tags"])
def test_raw_scores_are_the_logits_of_the_transformers_model(name, classifiers, tmp_path):
    copy.deepcopy(classifiers[name]).set_params(backend="onnx").save_pretrained(tmp_path)
    model = BertForTART.from_pretrained(tmp_path)
    logits = model(**model.tokenizer("fig", return_tensors="pt")).logits[0].tolist()
    expected = {model.config.id2label[column]: logit for column, logit in enumerate(logits)}
    labellers = {"saved": classifiers[name].labeller(), "export": Predictor(tmp_path).labeller()}
    with TestClient(create_app(labellers, LIMITS)) as client:
        for kind in labellers:
            answer = client.post(f"/predict/{kind}", json={"inputs": "fig", "raw_scores": True}).json()
            assert {item["label"]: item["score"] for item in answer} == pytest.approx(expected, rel=1e-3, abs=1e-3)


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
        ("/predict?min_confidence=0.9", {"json": {"inputs": "secret"}}, 422),
        ("/predict", {"json": {"inputs": "fig", "min_confidence": "secret"}}, 422),
        *((it, {"json": {"inputs": "secret"}, "headers": {"Authorization": ""}}, 401) for it in ("/", "/models/tags")),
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
    asked = list(zip(["topic", "tags"] * 4, [f"{text} fig" for text in TEXTS], strict=False))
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


def test_the_command_serves_exports_on_the_loopback_without_torch_and_logs_no_text(classifiers, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)  # It would stop `InferenceClient`.
    for name in ("topic", "tags"):
        classifiers[name].set_params(backend="onnx").save_pretrained(tmp_path / name)
    script = "import sys; sys.modules['torch'] = None; from hf_fewshot.cli import app; app()"
    command = [sys.executable, "-c", script, "serve", tmp_path / "topic", f"other={tmp_path / 'tags'}", "--port", "0"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": os.environ | {"HF_FEWSHOT_TOKEN": "key"}}
    with subprocess.Popen(command, text=True, **options) as server:
        try:
            (address,) = re.findall(r"Serving topic, other at (http://127.0.0.1:\d+)", server.stdout.readline())
            with httpx.Client(base_url=address, trust_env=False, timeout=30) as client:
                assert client.post("/predict?snow", json={"inputs": "snow"}).status_code == 401
                answer = client.post("/predict/other", json={"inputs": "snow"}, headers={"Authorization": "Bearer key"})
            for route, name in (("", "topic"), ("/models/other", "tags")):
                labels = InferenceClient(address + route, token="key").text_classification("snow", top_k=9)
                assert_scores([labels], classifiers[name], ["snow"])
        finally:
            server.send_signal(signal.SIGINT)
        assert server.stdout.read().strip() == ""
    assert_scores([answer.json()], classifiers["tags"], ["snow"])


def test_the_commands_mistakes_are_named_before_anything_loads(tmp_path):
    (tmp_path / "config.json").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in [
            ([tmp_path], "Two classifiers are called"),
            (["--token", ""], "must not be empty"),
            (["--port", taken.getsockname()[1]], "Cannot listen on 127.0.0.1"),
        ]:
            result = CliRunner().invoke(app, list(map(str, ["serve", tmp_path, *arguments])))
            assert (result.exit_code, message in result.stderr) == (2, True)


def test_it_listens_beyond_the_loopback_only_with_a_token_or_on_purpose(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(0, "it got as far as listening")

    monkeypatch.setattr(socket, "create_server", refuse)  # So nothing is ever bound.
    monkeypatch.delenv("HF_FEWSHOT_TOKEN", raising=False)
    (tmp_path / "config.json").touch()
    refused = [[host] for host in ("0.0.0.0", "::", "0", "192.0.2.1", "localhost.example")]
    allowed = [["127.0.0.1"], ["::1"], ["localhost"], ["0.0.0.0", "--token", "key"], ["0.0.0.0", "--no-token"]]
    both = [["0.0.0.0", "--token", "key", "--no-token"]]
    for cases, message in ((refused, "open on purpose"), (allowed, "as far as listening"), (both, "Give only one")):
        for arguments in cases:
            result = CliRunner().invoke(app, ["serve", str(tmp_path), "--host", *arguments])
            assert (result.exit_code, message in result.stderr) == (2, True), arguments


@pytest.mark.slow
def test_a_pushed_classifier_runs_as_inference_endpoints_runs_it(hub, classifiers, tmp_path):
    classifiers["topic"].push_to_hub("topic")
    folder = snapshot_download("me/topic", local_dir=tmp_path / "repository")
    environment = os.environ | {"HF_MODEL_DIR": str(folder)}
    install = [
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-compile",
        "--target",
        "installed",
        "-r",
        "repository/requirements.txt",
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], cwd=tmp_path, env=environment, check=True)
    installed, package = tmp_path / "installed/hf_fewshot", Path(hf_fewshot.__path__[0])
    for module in (path.relative_to(package) for path in package.rglob("*.py") if "checkpoints" not in path.parts):
        assert (installed / module).read_bytes() == (package / module).read_bytes()

    handler = runpy.run_path(f"{folder}/handler.py")["EndpointHandler"](str(folder))
    requests = [{"inputs": "fig"}, {"inputs": QUERIES}, {"inputs": {"text": "fig"}, "parameters": {"top_k": 1}}]
    (one,), many, (best,) = json.loads(json.dumps(list(map(handler, requests))))
    assert_scores([one, *many], classifiers["topic"], ["fig", *QUERIES])
    assert best == one[:1]

    HfApi().upload_file(path_or_fileobj=b"# mine", path_in_repo="handler.py", repo_id="me/topic")
    classifiers["tags"].push_to_hub("topic")
    snapshot_download("me/topic", local_dir=tmp_path / "again")
    assert (tmp_path / "again/handler.py").read_text() == "# mine"
