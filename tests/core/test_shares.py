"""Shares and their intervals, on piles whose true classes are known."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import binomtest

from hf_fewshot.core.arrays import softmax
from hf_fewshot.core.heads.calibration import hold_out
from hf_fewshot.core.heads.crossfitting import cross_fit
from hf_fewshot.core.heads.evidence import Evidence
from hf_fewshot.core.shares import Coding

from .test_heads import EQUAL, MEANS, METHODS, SHARES, draw, evidence_of, fit

TART = METHODS["tart"]


def simulated(size=2000, shares=(0.6, 0.3, 0.08, 0.02), skill=2.0):
    """True classes, and calibrated probabilities."""
    generator = np.random.default_rng(0)
    true = generator.choice(len(shares), size, p=shares)
    scores = skill * np.eye(len(shares))[true] + generator.normal(size=(size, len(shares)))
    return true, softmax(skill * scores + np.log(shares))


def coded(true, probabilities, drawn, others=()):
    labels = {int(row): int(true[row]) for row in [*drawn, *others]}
    return Coding.of(range(probabilities.shape[1]), probabilities, labels, drawn)


def figures(counts):
    return np.transpose(list(counts.values()))


def samples(size, count, total=2000):
    return [np.random.default_rng(seed).choice(total, size, replace=False) for seed in range(count)]


def holds(counts, true):
    _, low, high = figures(counts)
    sizes = np.bincount(true, minlength=len(low))
    return (low <= sizes) & (sizes <= high)


def test_the_figures_need_only_numpy():
    modules = "core.heads.crossfitting", "evaluation.shares_report", "evaluation.sampling"
    code = "".join(f"import hf_fewshot.{name}; " for name in modules)
    code += "import sys; sys.exit(bool({'torch', 'scipy', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


# As `ppi_mean_pointestimate` and `ppi_mean_ci(alpha=0.05)` of ppi-python 0.2.3 gave them for these arrays.
@pytest.mark.parametrize(("noise", "recorded"), [(0, [0.35945, 0.33891, 0.37999]), (0.5, [0.32774, 0.30082, 0.35467])])
def test_a_large_sample_gives_what_prediction_powered_inference_does(noise, recorded):
    rows = np.arange(20_000)
    chances = (np.sin(rows**2 % 977) / 2 + 0.5) ** 2
    true = rows * 0.6180339887 % 1 < (1 - noise) * chances + noise * 0.3
    found = np.array(coded(true, np.c_[1 - chances, chances], range(1000)).counts()[1]) / len(rows)
    assert_allclose(found, recorded, atol=0.0015)
    assert found[0] == pytest.approx(recorded[0], abs=0.0003)


@pytest.mark.parametrize("hits", [0, 1, 17, 50])
def test_a_model_that_says_nothing_leaves_the_samples_own_share_and_wilsons_interval(hits):
    true = np.arange(100_000) < hits
    found = np.array(coded(true, np.full((len(true), 2), [0.1, 0.9]), range(50)).counts()[1]) / len(true)
    assert_allclose(found, [hits / 50, *binomtest(hits, 50).proportion_ci(method="wilson")], atol=0.0005)


@pytest.mark.parametrize(
    ("model", "most_error"), [("good", 0.75), ("blind to a class", 0.85), ("confident noise", 1.05), ("reversed", 1.0)]
)
def test_intervals_hold_for_every_class_and_a_poor_model_is_no_worse_than_none(model, most_error):
    true, good = simulated(skill=2.5)
    probabilities = {
        "good": good,
        "blind to a class": good @ np.eye(4)[[0, 1, 2, 0]],
        "confident noise": good[::-1].round() @ np.eye(4)[::-1] * 0.96 + 0.01,
        "reversed": (1 - good) / 3,
    }[model]
    probabilities, sizes, drawn = probabilities / probabilities.sum(1)[:, None], np.bincount(true), samples(80, 300)
    found = [coded(true, probabilities, rows).counts() for rows in drawn]
    assert np.mean([holds(counts, true) for counts in found], 0).min() >= 0.92
    error = sum(np.abs(figures(counts)[0] - sizes).sum() for counts in found)
    assert error <= most_error * sum(np.abs(25 * np.bincount(true[rows], minlength=4) - sizes).sum() for rows in drawn)


def test_a_group_has_its_own_shares_and_with_few_checked_rows_a_wide_interval():
    true, probabilities = simulated()
    groups = np.where(np.arange(2000) < 60, "small", np.where(true == 1, "south", ["north", "south"] * 1000))
    found = [coded(true, probabilities, rows).counts_by(groups) for rows in samples(100, 150)]
    for name in ("small", "north", "south"):
        assert np.mean([holds(counts[name], true[groups == name]) for counts in found]) >= 0.92
    assert np.median([counts["north"][1].estimate for counts in found]) < 20  # The overall share would make it 200.
    assert np.median([counts["small"][0].high - counts["small"][0].low for counts in found]) > 30


def test_rows_that_were_sought_out_count_as_known_and_do_not_bend_the_estimate():
    true, probabilities = simulated(skill=1)
    sought = np.flatnonzero(true == 2)[:140]
    found = np.array([coded(true, probabilities, rows, sought).counts()[2] for rows in samples(300, 100)])
    assert found[:, 1].min() >= 140
    assert np.median(found[:, 0]) == pytest.approx((true == 2).sum(), abs=8)


def test_intervals_hold_when_the_rows_of_one_class_are_skipped():
    true, probabilities = simulated(skill=1)
    found = []
    for rows in samples(200, 60):
        coding = Coding.of(range(4), probabilities, {row: true[row] for row in rows if true[row] != 2}, rows)
        assert coding.skipped == (true[rows] == 2).sum() == 200 - coding.checked
        found.append(holds(coding.counts(), true))
    assert np.mean(found, 0).min() >= 0.92


def test_several_labels_a_row_are_counted_each_on_its_own():
    probabilities = np.random.default_rng(0).beta(0.3, [0.1, 0.3, 6], (2000, 3))
    true = np.random.default_rng(1).random((2000, 3)) < probabilities**2
    found = []
    for rows in samples(100, 200):
        labels = {row: np.flatnonzero(true[row]).tolist() for row in rows}
        found.append(figures(Coding.of(range(3), probabilities, labels, rows, 0.5).counts()))
    estimates, lows, highs = np.transpose(found, (1, 0, 2))
    assert ((lows <= true.sum(0)) & (true.sum(0) <= highs)).mean(0).min() >= 0.92
    assert_allclose(estimates.mean(0), true.sum(0), atol=15)


def test_with_no_random_rows_any_unlabelled_row_may_be_of_any_class():
    coding = Coding.of("ab", np.array([[0.9, 0.1]] * 10 + [[0.6, 0.4]] * 10), {}, [])
    assert coding.counts() == {"a": (15, 0, 20), "b": (5, 0, 20)}
    coding = Coding.of("ab", coding.probabilities, {0: "b", 1: "new"}, [])
    assert coding.counts() == {"a": (13, 0, 18), "b": (6, 1, 19), "new": (1, 1, 19)}
    assert coding.given() == {"a": 18, "b": 1, "new": 1}


@settings(max_examples=80)
@given(st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.booleans(), st.booleans()), max_size=30))
def test_counts_add_up_and_stay_between_what_is_known_and_what_is_possible(rows):
    probabilities = np.random.default_rng(len(rows)).dirichlet([0.2] * 3, len(rows))
    labels = {row: label for row, (label, labelled, _, _) in enumerate(rows) if labelled}
    coding = Coding.of(range(3), probabilities, labels, [row for row, own in enumerate(rows) if own[2]])
    for group, counts in [(None, coding.counts()), *coding.counts_by([own[3] for own in rows]).items()]:
        own = [row for row in range(len(rows)) if group in (None, rows[row][3])]
        known = [labels[row] for row in own if row in labels]
        assert sum(count.estimate for count in counts.values()) == len(own)
        for label, (estimate, low, high) in counts.items():
            assert known.count(label) <= low <= estimate <= high <= known.count(label) + len(own) - len(known)


def test_the_rows_that_it_asks_for_halve_the_intervals():
    true, probabilities = simulated(shares=(0.5, 0.5), skill=1)
    more = coded(true, probabilities, range(150)).rows_to_halve()
    widths = [
        np.mean([np.diff(coded(true, probabilities, rows).counts()[0][1:]) for rows in samples(size, 20)])
        for size in (150, 150 + more)
    ]
    assert widths[1] / widths[0] == pytest.approx(0.5, abs=0.03)


def test_what_does_not_fit_the_pile_is_refused():
    probabilities = np.full((3, 2), 0.5)
    with pytest.raises(ValueError, match="position 1 has 2 labels"):
        Coding.of("ab", probabilities, {1: ["a", "b"]}, [1])
    with pytest.raises(ValueError, match="3 texts and 2 groups"):
        Coding.of("ab", probabilities, {}, []).counts_by("xy")


def crossed(evidence, keys=None, wanted=None, prior=None):
    keys = range(len(evidence.embeddings)) if keys is None else keys
    held_out = hold_out(TART, evidence, np.arange(len(keys)) % 10)
    return cross_fit(TART, evidence, held_out, keys, wanted or set(keys), prior)


def test_cross_fitting_gives_what_a_fit_without_the_row_does():
    points, labels = draw(80, SHARES, 0)
    evidence = evidence_of(points, labels, draw(100, SHARES, 1)[0])
    (found,) = crossed(evidence, wanted={5, "no example"}).values()
    expected = softmax(TART.logits(points[5:6], fit(TART, evidence.without(np.arange(80) == 5))))[0]
    assert_allclose(found, expected, atol=0.03)  # They are calibrated on the same rows but one.


@pytest.mark.parametrize("several", [False, True])
def test_labels_that_mean_nothing_get_no_better_than_chance_even_with_copies(several):
    points, labels = draw(100, EQUAL, 0)[0][np.arange(200) // 2], np.arange(200) // 2 % 4
    evidence = replace(evidence_of(points, labels), multi_label=several)
    found = crossed(evidence, (np.arange(200) // 2).tolist())
    assert (TART.logits(points, fit(TART, evidence)).argmax(1) == labels).mean() > 0.55
    assert np.mean([own.argmax() == key % 4 for key, own in found.items()]) < 0.35


@pytest.mark.parametrize("prior", [None, dict(enumerate(EQUAL))])
def test_a_class_goes_with_its_only_example_unless_the_classes_were_listed(prior):
    def chances(labels):
        points = np.r_[MEANS[labels] + 0.01 * np.random.default_rng(0).normal(size=(len(labels), 64)), MEANS]
        evidence = Evidence.of(points, np.eye(4)[[*labels, 0, 1, 2, 3]], np.arange(len(points)) >= len(labels))
        return crossed(evidence, prior=prior)[0]

    assert chances([3] + [0, 1, 2] * 4)[3] == 0
    assert chances([3] + [0, 1] * 4).argmax() == 3


def test_one_example_of_each_of_two_classes_is_taken_for_the_other():
    found = crossed(Evidence.of(MEANS[:2], np.eye(2)))
    assert [found[0].tolist(), found[1].tolist()] == [[0, 1], [1, 0]]


def test_a_fold_that_leaves_one_example_a_class_gives_what_a_fit_to_those_does():
    points, labels = MEANS[[0, 0, 1]] + 0.1 * np.eye(3, 64), [0, 0, 1]
    found = crossed(Evidence.of(points, np.eye(2)[labels]))[0]
    assert_allclose(found, softmax(TART.logits(points[:1], fit(TART, Evidence.of(points[1:], np.eye(2)))))[0])
