import os
import subprocess
import sys
import threading

import pytest

from hf_fewshot import FewShotClassifier

from ..tiny import LABELS, QUERIES, TEXTS
from .server import Hub

# The client reads its endpoint when it is imported, so this runs in a process of its own.
ROUND_TRIP = f"""
import sys
from hf_fewshot import FewShotClassifier

classifier = FewShotClassifier(sys.argv[1]).fit({TEXTS}, {LABELS})
classifier.push_to_hub("me/triage", private=True, include_examples=True)
print(len(FewShotClassifier.from_pretrained("me/triage").examples_))
classifier.push_to_hub("me/triage")
print(FewShotClassifier.from_pretrained("me/triage").predict_proba({QUERIES}).tolist())
FewShotClassifier.from_pretrained("me/other")
"""


@pytest.fixture
def hub():
    with Hub() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_pushed_classifier_comes_back_the_same_and_without_its_texts(hub, encoder, tmp_path):
    settings = {"HF_ENDPOINT": hub.url, "HF_TOKEN": "hf_test", "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "0"}
    environment = os.environ | settings | {"HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, "-c", ROUND_TRIP, encoder]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)

    expected = FewShotClassifier(encoder).fit(TEXTS, LABELS).predict_proba(QUERIES).tolist()
    assert result.stdout.splitlines() == ["9", str(expected)], result.stderr
    assert "'me/other' is not a folder, and the Hugging Face Hub has no such model" in result.stderr
    assert hub.repo["visibility"] == "private"
    assert [any(TEXTS[1].encode() in data for data in files.values()) for files in hub.commits] == [True, False]
