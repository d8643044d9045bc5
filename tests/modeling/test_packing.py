import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from hf_fewshot import BertForProtoNet
from hf_fewshot.modeling.encoder.packing import pack

from ..tiny import MODEL_TYPES, SHIPPED_SETTINGS, TEXTS, encode, perturb, save_encoder


@given(st.lists(st.integers(1, 30), min_size=1, max_size=20))
def test_every_token_has_a_place_of_its_own_and_sees_its_own_text(lengths):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    owners = torch.arange(1, len(lengths) + 1)[:, None] * mask
    packed, places = pack({"input_ids": owners, "attention_mask": mask.long()}, 2, torch.float32)
    ids = packed["input_ids"]
    assert torch.equal(ids.take(places)[mask], owners[mask])
    assert torch.equal(packed["position_ids"].take(places)[mask], 2 + mask.nonzero()[:, 1])
    assert torch.equal(packed["attention_mask"][:, 0] == 0, ids[:, :, None] == ids[:, None, :])
    assert (2 * ids.count_nonzero(1) <= max(lengths)).sum() <= 1  # Two rows that are half empty would be one.


@pytest.mark.parametrize("model_type", MODEL_TYPES)
@pytest.mark.parametrize(
    "settings", [{"pooling": "cls"}, {"prefix": "query:", **SHIPPED_SETTINGS}], ids=["cls", "mean"]
)
def test_training_gets_the_embeddings_and_gradients_of_a_padded_batch(tmp_path, model_type, settings):
    encoder = perturb(BertForProtoNet.from_pretrained(save_encoder(tmp_path, model_type), **settings)).encoder
    inputs, weights = encode([*TEXTS, " ".join(TEXTS[:4])]), [it for it in encoder.parameters() if it.requires_grad]
    results = encoder.embed_all(inputs), encoder(inputs)
    assert_close(*results, atol=1e-5, rtol=1e-4)
    gradients = (torch.autograd.grad(result.sin().sum(), weights, materialize_grads=True) for result in results)
    assert_close(*gradients, atol=1e-4, rtol=1e-3)
