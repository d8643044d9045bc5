"""What sets each baseline of TART's tables apart."""

import pytest
import torch
from sklearn.linear_model import Ridge
from torch.nn.functional import cross_entropy, normalize
from torch.testing import assert_close

from hf_fewshot.modeling import find_method
from hf_fewshot.modeling.baselines.contrastnet import alter, contrastive_loss
from hf_fewshot.modeling.baselines.heads import RidgeHead
from hf_fewshot.modeling.baselines.induction import route
from hf_fewshot.modeling.encoder.tokens import tokenize
from hf_fewshot.modeling.heads.evidence import Evidence

from ...tasks import write_vectors
from ...tiny import QUERIES, TARGETS, TEXTS, encode, logits, perturb

LABELS, QUERY_LABELS = TARGETS.argmax(1), torch.tensor([0, 1, 2, 2])


@pytest.fixture
def load(tmp_path):
    vectors = write_vectors(tmp_path / "words.vec")
    return lambda name, **settings: perturb(find_method(name).from_pretrained(vectors, **settings))


def read(model, texts):
    return tokenize(model.tokenizer, texts, 32)[0]


def adapt(model, texts=TEXTS, targets=TARGETS):
    return model.adapt(read(model, texts), targets)


def loss(model, **training):
    torch.manual_seed(0)
    support = {"support_inputs": read(model, TEXTS), "support_targets": TARGETS}
    return model(**read(model, QUERIES), labels=QUERY_LABELS, **support, **training).loss


def meet(model, *classes):
    model.prepare_training([[read(model, texts) for texts in classes]])
    return model


def test_maml_takes_plain_steps_on_the_examples(load):
    model = load("maml", inner_steps=3, inner_rate=0.5)
    network = torch.nn.Sequential(torch.nn.Linear(12, 300), torch.nn.ReLU(), torch.nn.Linear(300, 3))
    network[0].load_state_dict(model.head.hidden.state_dict())
    network[2].load_state_dict({"weight": torch.zeros(3, 300), "bias": torch.zeros(3)})
    optimizer = torch.optim.SGD(network.parameters(), lr=0.5)
    for _ in range(3):
        optimizer.zero_grad()
        cross_entropy(network(model.encoder(read(model, TEXTS))), LABELS).backward()
        optimizer.step()
    assert_close(logits(model), network(model.encoder(read(model, QUERIES))))


@pytest.mark.parametrize(("name", "start"), [("maml", "head.hidden.weight"), ("leo", "decoder.weight")])
def test_the_meta_gradient_goes_through_the_inner_steps(load, name, start):
    model = load(name, **{"code_rate": 0.01} if name == "leo" else {}).double()
    weight = model.get_parameter(start)
    (gradient,) = torch.autograd.grad(before := loss(model), weight)
    with torch.no_grad():
        weight += 1e-7 * gradient / gradient.norm()
    assert_close((loss(model) - before) / 1e-7, gradient.norm(), rtol=1e-4, atol=0)


def test_proto_reads_word_order_and_scores_by_the_distance_to_the_class_means(load):
    model = load("proto")
    support, queries = (model.mlp(model.encoder(read(model, texts))) for texts in (TEXTS, QUERIES))
    means = torch.stack([support[label == LABELS].mean(0) for label in range(3)])
    assert_close(logits(model), -torch.cdist(queries, means), atol=1e-4, rtol=1e-4)
    assert not torch.allclose(*logits(model, queries=["fig bus rain", "rain bus fig"]))


def test_leo_fits_the_examples_by_steps_in_its_latent_space(load):
    def fit(steps):
        model = load("leo", reader="cnn", code_steps=steps, code_rate=0.01, weight_steps=0)
        return model, cross_entropy(logits(model, queries=TEXTS), LABELS)

    (_, before), (model, after) = fit(0), fit(5)
    assert after < before
    decoding, offsets = model.decoder.weight[:150], (adapt(model)["vectors"] - model.decoder.bias[:150]).T
    assert_close(decoding @ torch.linalg.lstsq(decoding, offsets).solution, offsets, atol=1e-4, rtol=0)


def test_routing_turns_a_class_away_from_its_outlier():
    votes, labels = torch.tensor([[0.9, 0], [0.9, 0], [0.9, 0], [0, 0.9]]), torch.ones(4, 1)
    once, thrice = (normalize(route(votes, labels, rounds))[0] for rounds in (1, 3))
    assert_close(once, normalize(votes.mean(0), dim=0))
    assert thrice[1] < 0.7 * once[1]


def test_induction_trains_its_relation_scores_by_squared_error(load):
    model = load("induction")
    assert_close(loss(model), (logits(model).sigmoid() - torch.eye(3)[QUERY_LABELS]).square().sum() / 4)


def test_hatt_lets_a_query_choose_among_a_class_s_examples_and_a_class_among_the_features(load):
    model = load("hatt", reader="mean")
    model.keys.load_state_dict({"weight": torch.eye(12), "bias": torch.zeros(12)})
    # Both classes have the mean zero, so plain prototypes would tie.
    first, second = torch.ones(12), torch.tensor([1.0, -1] * 6) * torch.arange(12)
    support, targets = torch.stack([first, -first, second, -second]), torch.eye(2)[[0, 0, 1, 1]]
    scores = model.classify_embedded(support, targets, support)
    assert scores.argmax(1).tolist() == [0, 0, 1, 1]
    assert_close(scores.amax(1), torch.zeros(4), atol=1e-3, rtol=0)
    assert not torch.allclose(*model.fit_head(Evidence.of(support, targets)).parameters["features"])


def test_the_ridge_head_is_ridge_regression():
    examples = torch.randn(9, 20, generator=torch.Generator().manual_seed(0), dtype=torch.double)
    expected = Ridge(alpha=0.1, fit_intercept=False).fit(examples, TARGETS).coef_
    assert_close(RidgeHead().fit(examples, TARGETS.double())["head/weight"], torch.tensor(expected))


def test_ds_fsl_sees_how_words_are_distributed_and_not_what_they_mean(load):
    model = meet(load("ds-fsl", common_frequency=0.05), TEXTS[:4], TEXTS[4:])
    before, vectors = logits(model), model.get_input_embeddings().weight
    vectors.copy_(vectors @ torch.linalg.qr(torch.randn(12, 12, generator=torch.Generator().manual_seed(0))).Q)
    assert_close(logits(model), before, atol=1e-4, rtol=1e-4)
    assert not torch.allclose(logits(meet(model, QUERIES)), before, atol=1e-4)


def test_ds_fsl_counts_rarity_outside_the_episode_s_classes(load):
    model, others = load("ds-fsl", common_frequency=0.05), ["the fig and the bus", "the rain"]
    expected = loss(meet(model, others))
    meet(model, TEXTS[:4], TEXTS[4:7], TEXTS[7:], others)
    assert_close(loss(model, source_classes=torch.arange(3)), expected)
    assert loss(model) != expected


def test_mlada_s_reader_climbs_the_loss_that_its_discriminator_descends(load):
    def gradients(adversary_weight):
        model = meet(load("mlada", adversary_weight=adversary_weight), *([text] for text in TEXTS))
        weights = model.encoder.reader.attention.weight, model.discriminator[0].weight
        return torch.autograd.grad(loss(model, source_classes=torch.arange(3)) - loss(model), weights)

    (reader, discriminator), (true_reader, true_discriminator) = gradients(1), gradients(-1)
    assert_close(reader, -true_reader, atol=1e-6, rtol=0)
    assert_close(discriminator, true_discriminator)

    model = meet(load("mlada"), *([text] for text in TEXTS))
    before = loss(model, source_classes=torch.arange(3)) - loss(model)
    with torch.no_grad():
        model.encoder.reader.attention.weight -= 0.1 * reader / reader.norm()
    assert loss(model, source_classes=torch.arange(3)) - loss(model) > before


def test_lea_mixes_the_few_aspects_that_the_task_chooses(load):
    model = load("lea")
    gates = adapt(model)["gates"]
    assert (len(gates), gates.count_nonzero(), gates.sum().item()) == (150, 20, pytest.approx(1))
    assert not torch.equal(gates > 0, adapt(model, QUERIES, torch.eye(4))["gates"] > 0)
    before = logits(model)
    model.encoder.reader.dictionary.weight.data[gates == 0] = 0
    assert_close(logits(model), before)


def test_the_contrastive_loss_is_that_of_picking_each_partner_from_all_other_rows():
    rows, classes = torch.randn(5, 3, generator=torch.Generator().manual_seed(0)), torch.tensor([0, 0, 0, 1, 1])
    scores = (rows @ rows.T / 2).exp().fill_diagonal_(0)
    chances = scores / scores.sum(1, keepdim=True)
    terms = [-chances[row, (classes == classes[row]) & (torch.arange(5) != row)].log().mean() for row in range(5)]
    assert_close(contrastive_loss(rows, classes[:, None] == classes, 2), torch.stack(terms).mean())


def test_an_altered_text_keeps_its_ends_and_most_of_its_tokens():
    torch.manual_seed(0)
    inputs = encode(["apple pear plum fig lime bus tram ship bike van"] * 200 + ["fog"])
    altered = alter(inputs)
    texts = [ids[mask == 1].tolist() for ids, mask in zip(altered["input_ids"], altered["attention_mask"], strict=True)]
    assert all((text[0], text[-1], len(set(text))) == (2, 3, len(text)) for text in texts)
    assert sum(len(text) - 2 for text in texts[:-1]) / 2000 == pytest.approx(0.9, abs=0.02)
    assert 50 < sum(text[1:-1] != sorted(text[1:-1]) for text in texts) < 150


@pytest.mark.parametrize("term", ["instance_weight", "task_weight"])
def test_each_of_contrastnet_s_further_losses_needs_other_texts(encoder, term):
    model = find_method("contrastnet").from_pretrained(encoder, **{"instance_weight": 0, "task_weight": 0, term: 0.5})
    supervised = loss(model.train())
    assert loss(meet(model, *([text] for text in TEXTS))) > supervised + 0.1
