import gc
import os
import threading
from pathlib import Path

import huggingface_hub
import pytest
import torch
from hypothesis import settings

from hf_fewshot import FewShotClassifier
from hf_fewshot.modeling import METHODS

from .hub.server import TOKEN, Hub
from .tiny import LABELS, MINILM, SHIPPED_SETTINGS, TEXTS, perturb, save_encoder

torch.set_num_threads(1)  # The models are tiny, and `make test` runs two processes.
os.environ["OMP_NUM_THREADS"] = "1"  # for the processes that tests start
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Every Trainer runs the garbage collector, which need not walk through the imported libraries each time."""
    gc.freeze()


def pytest_make_parametrize_id(val, argname):
    """The test processes must agree on ids, and an archive's bytes have the time in them."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session", autouse=True)
def _own_assets_cache(tmp_path_factory):
    """Graphs and embeddings that the tests keep stay out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_ASSETS_CACHE", folder := str(tmp_path_factory.mktemp("assets")))
        patch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", folder)
        yield


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny BERT."""
    return save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session", params=METHODS.values(), ids=METHODS.keys())
def method(request):
    """Each registered model class in turn."""
    return request.param


@pytest.fixture(params=[{}, SHIPPED_SETTINGS], ids=["plain", "shipped"])
def model(method, encoder, request):
    """Each method on the tiny BERT, with weights as if trained."""
    return perturb(method.from_pretrained(encoder, **request.param))


@pytest.fixture
def classifier(method, encoder):
    """Each method, fitted to the small task."""
    return FewShotClassifier(perturb(method.from_pretrained(encoder, **SHIPPED_SETTINGS)), device="cpu").fit(
        TEXTS, LABELS
    )


@pytest.fixture
def hub(tmp_path_factory, monkeypatch):
    """A loopback Hub in place of the real one, for this process and those that it starts, with an empty cache."""
    home = tmp_path_factory.mktemp("home")
    with Hub() as server, monkeypatch.context() as patch:
        server.cache = home / "hub"
        settings = {"HF_HUB_CACHE": str(server.cache), "HF_TOKEN_PATH": str(home / "token"), "HF_HUB_OFFLINE": False}
        for name, value in (settings | {"HF_HUB_DISABLE_XET": True, "HF_HUB_DISABLE_TELEMETRY": True}).items():
            patch.setenv(name, str(value))
            patch.setattr(huggingface_hub.constants, name, value)
        patch.setenv("HF_ENDPOINT", server.url)
        patch.setenv("HF_TOKEN", TOKEN)
        patch.setenv("HF_MODULES_CACHE", str(home / "modules"))
        # The libraries have read the environment already.
        template = huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(huggingface_hub.constants.ENDPOINT, "")
        patch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", server.url + template)
        patch.setattr("huggingface_hub.constants.ENDPOINT", server.url)
        patch.setattr("huggingface_hub.hf_api.api.endpoint", server.url)
        patch.setattr("transformers.utils.hub._hf_api", None, raising=False)
        patch.setattr("huggingface_hub.utils._http.time.sleep", lambda _: None)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def minilm_folder():
    """MiniLM in the real cache, in a folder that is named after its commit."""
    return Path(FewShotClassifier("tart-minilm").fit(TEXTS, LABELS).model_.base_folder)


@pytest.fixture
def hub_with_minilm(minilm_folder, hub):
    hub.add(MINILM, minilm_folder, commit=minilm_folder.name)
    return hub
