import pytest

from hf_fewshot import FewShotClassifier


@pytest.fixture(scope="session")
def checkpoint(encoder, tmp_path_factory):
    """The tiny encoder as a model of ours. Like the shipped ones it needs no PyTorch, and so loads sooner."""
    folder = tmp_path_factory.mktemp("checkpoint")
    FewShotClassifier(encoder).save_pretrained(folder)
    return folder
