import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from hf_fewshot.metrics import score_episodes

EPISODE = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=12)


@given(st.lists(EPISODE, min_size=1, max_size=3))
@pytest.mark.filterwarnings("ignore:.*number of unique classes")
def test_the_scores_are_scikit_learns(episodes):
    predictions, references = ([[pair[side] for pair in episode] for episode in episodes] for side in (0, 1))
    scores, pairs = score_episodes(predictions, references), list(zip(references, predictions, strict=True))
    assert scores["accuracy"] == pytest.approx([accuracy_score(*pair) for pair in pairs])
    assert scores["f1"] == pytest.approx([f1_score(*pair, average="macro") for pair in pairs])


def test_it_needs_no_network(monkeypatch):
    monkeypatch.delattr("socket.getaddrinfo")
    monkeypatch.delattr("socket.socket")
    assert score_episodes([[0, 1]], [[0, 0]])["accuracy"] == [0.5]
