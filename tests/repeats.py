"""Many tests repeat for each method. `make test` runs the repeats that differ most, and `make slow` the others."""

import pytest

from hf_fewshot.modeling import METHODS

from .tiny import SHIPPED_SETTINGS, perturb


def repeats(cases, quick):
    """Parameters from `cases` by their names. Those that are not `quick` are marked slow."""
    return [pytest.param(it, id=name, marks=[pytest.mark.slow] * (name not in quick)) for name, it in cases.items()]


def method_fixture(*quick):
    """To take the place of `method`, in a module or in a folder's conftest.py."""

    @pytest.fixture(scope="session", params=repeats(METHODS, quick))
    def method(request):
        return request.param

    return method


def model_fixture():
    """The same for `model`, with the shipped settings alone in the quick set."""

    @pytest.fixture(params=repeats({"plain": {}, "shipped": SHIPPED_SETTINGS}, ["shipped"]))
    def model(method, encoder, request):
        return perturb(method.from_pretrained(encoder, **request.param))

    return model


# For a test of what all methods do with the same code.
alike_for_all = pytest.mark.parametrize("method", repeats(METHODS, ["tart"]), indirect=True)
