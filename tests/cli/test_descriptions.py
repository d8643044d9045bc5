"""A file of descriptions defines classes."""

from pathlib import Path

import pytest

from hf_fewshot import FewShotClassifier
from hf_fewshot.tables.descriptions import NamedClasses

from ..tiny import QUERIES
from .test_commands import CLASSIFY, rows, run, workspace  # noqa: F401


def test_descriptions_alone_are_enough(checkpoint):
    Path("classes.csv").write_text("label,description\nA,pear plum\nB,hail rain fog\n")
    flags = ("--descriptions", "classes.csv", "--model", checkpoint)
    expected = FewShotClassifier(checkpoint, descriptions={"A": "pear plum", "B": "hail rain fog"}).fit(
        [], [], ["A", "B"]
    )
    assert run("fit", "-o", "saved", *flags).exit_code == 0
    for result in (run("classify", "inbox.csv", *flags), run("predict", "saved", "inbox.csv")):
        assert [row["prediction"] for row in rows(result.stdout)[1:]] == expected.predict(QUERIES).tolist()
    assert len(rows(run("suggest", "inbox.csv", "--count", 2, *flags).stdout)) == 2


def test_described_classes_join_those_of_the_examples_wherever_these_are():
    Path("classes.csv").write_text("label,description\nFruit,fig\nboat,ship\nvehicle,van\n")
    Path("sheet.csv").write_text("text,Team\nfig,fruit\nplum,fruit\nvan,vehicle\nbus,\n")
    flags = ("--descriptions", "classes.csv", "--model", "./nowhere")
    assert "fruit (4), vehicle (3), weather (2), boat (0)." in run(*CLASSIFY, *flags).stderr
    assert "fruit (2), vehicle (1), boat (0)." in run("classify", "sheet.csv", *flags).stderr


@pytest.mark.parametrize(
    ("described", "label", "is_same"),
    [
        ("Bug_Report", "bug report", True),
        ("bugreport", "bug report", True),
        ("level 2", "level 1", False),
        ("irrelevant", "relevant", False),
        ("-1", "1", False),
    ],
)
def test_only_case_and_spacing_make_the_same_class(described, label, is_same):
    expected = label if is_same else described
    assert NamedClasses([], {described: "words"}).beside([label]) == ([expected], {expected: "words"})


@pytest.mark.parametrize(("slip", "label"), [("biling", "billing"), ("bgu", "bug"), ("bugs", "bug")])
def test_a_misspelled_label_is_a_class_only_if_that_is_meant(slip, label):
    with pytest.raises(ValueError, match=f"If it is '{label}', spell it so"):
        NamedClasses([], {slip: "words"}).beside([label])
    assert slip in NamedClasses([slip], {slip: "words"}).beside([label])[0]
    assert slip in NamedClasses([], {slip: "words", label: "others"}).beside([label])[0]
