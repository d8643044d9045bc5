"""The commands, the page and Python share one fit."""

import csv
import io
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from hf_fewshot import FewShotClassifier
from hf_fewshot.demo.server import load_learner, serving
from hf_fewshot.jobs.guesses import label_rows
from hf_fewshot.jobs.job import Job
from hf_fewshot.jobs.learner import Learner
from hf_fewshot.jobs.reading import read_pile
from hf_fewshot.tables.columns import Columns
from hf_fewshot.tables.descriptions import NamedClasses
from hf_fewshot.tables.outputs import read_output

from ..cli.test_commands import run, workspace  # noqa: F401
from ..cli.test_piles import PILE, write
from ..demo.client import Client
from ..tiny import LABELS, TEXTS

LONG = "fig pear plum " * 30 + "bus"
UNLABELLED = [*PILE, LONG]


def test_the_command_the_page_and_python_give_the_same_scores(encoder):
    write("sheet.csv", text=TEXTS + UNLABELLED, label=LABELS + [""] * len(UNLABELLED))
    written = run("classify", "sheet.csv", "--model", encoder).stdout
    with serving(load_learner(encoder), "127.0.0.1", 0) as page:
        client = Client(page.local_url, "a" * 32).load("sheet.csv", Path("sheet.csv").read_bytes())
        downloaded = client.download("table", ending="csv").decode("utf-8-sig")
    classifier = FewShotClassifier(encoder).fit(TEXTS, LABELS, unlabelled=TEXTS + UNLABELLED)
    with pytest.warns(UserWarning, match="were cut"):
        probabilities = classifier.predict_proba(UNLABELLED)
    for output in (written, downloaded):
        rows = list(csv.DictReader(io.StringIO(output)))
        assert list(rows[0]) == ["text", "label", "prediction", "confidence", "fewshot_record"]
        assert [row["prediction"] for row in rows] == [*LABELS, *classifier.classes_[probabilities.argmax(1)]]
        assert_allclose([float(row["confidence"]) for row in rows[len(TEXTS) :]], probabilities.max(1), atol=1e-4)


@pytest.mark.parametrize("labels", [LABELS, [[label] for label in LABELS[:-1]] + [["fruit", "weather"]]])
def test_a_fit_on_embeddings_is_the_same_with_descriptions_and_several_labels(encoder, labels):
    write("pile.csv", text=TEXTS + PILE)
    pile = read_pile(read_output("pile.csv", Columns()), Columns())
    job = Job(pile.corrections, pile.texts, dict(enumerate(labels)), named=NamedClasses([], {"Fruit": "apple and fig"}))
    learner = Learner(encoder)
    embeddings = learner.embedder().embed(TEXTS + PILE)
    python = FewShotClassifier(encoder, descriptions={"fruit": "apple and fig"})
    expected = python.fit(TEXTS, labels, unlabelled=TEXTS + PILE).predict_proba(TEXTS + PILE)
    for given in (None, embeddings):
        assert_allclose(label_rows(job, job.fit(learner, given), embeddings=given).probabilities, expected, atol=1e-4)
