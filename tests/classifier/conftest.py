import pytest

from hf_fewshot.modeling import METHODS

from ..tiny import SHIPPED_SETTINGS, perturb

_SETTINGS = {"plain": {}, "shipped": SHIPPED_SETTINGS}
_QUICK = {"protonet-plain", "tart-shipped", "grad2task-shipped"}
_MODELS = [
    pytest.param((method, settings), id=f"{name}-{kind}", marks=() if f"{name}-{kind}" in _QUICK else pytest.mark.slow)
    for name, method in METHODS.items()
    for kind, settings in _SETTINGS.items()
]


@pytest.fixture(params=_MODELS)
def model(encoder, request):
    """Each method on the tiny BERT, with weights as if trained. The quick tests take each with one set of settings."""
    method, settings = request.param
    return perturb(method.from_pretrained(encoder, **settings))
