import pytest
from hypothesis import settings

from hf_fewshot.modeling import METHODS

from .tiny import SHIPPED_SETTINGS, perturb, save_encoder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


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
