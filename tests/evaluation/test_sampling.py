"""The random sample among a person's other labels."""

import tracemalloc
from hashlib import blake2b

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hf_fewshot.evaluation.sampling import mix, next_random, random_order, random_sample

TEXTS = [f"text {number}" for number in range(300)]
ORDER = np.arange(100)


def test_the_order_never_changes_and_survives_sorting_and_filtering():
    order = [TEXTS[row] for row in random_order(TEXTS)]
    assert random_order(TEXTS)[:5].tolist() == [238, 1, 3, 171, 204]
    others = sorted(TEXTS[::2], reverse=True)
    assert [others[row] for row in random_order(others)] == [text for text in order if text in others]
    assert len(random_order([])) == 0


@given(st.lists(st.sampled_from(["fig", "FIG ", "bus", "", "\ud83d"])))
def test_a_text_is_ranked_by_its_spelling_and_the_copies_above_it(texts):
    plain = [text.strip().lower() for text in texts]
    names = [f"{plain[: row + 1].count(text)} {text}".encode(errors="replace") for row, text in enumerate(plain)]
    ranks = [blake2b(name, digest_size=8).digest() for name in names]
    assert random_order(texts).tolist() == sorted(range(len(texts)), key=ranks.__getitem__)


def test_the_order_is_found_without_holding_the_texts():
    class Pile:
        def __iter__(self):
            return (f"{row} {'long' * 500}" for row in range(2000))

    tracemalloc.start()
    random_order(Pile())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2000 * 200


def test_copies_of_a_text_are_drawn_in_proportion():
    assert (random_order(["same"] * 300 + TEXTS)[:200] < 300).mean() == pytest.approx(0.5, abs=0.1)


def test_a_row_that_was_labelled_out_of_turn_joins_when_its_turn_comes():
    labelled = {*range(12), 13, 14, 60}
    assert random_sample(ORDER, labelled) == list(range(12))
    assert next_random(ORDER, labelled, 2) == [12, 15]
    assert random_sample(ORDER, labelled | {12}) == list(range(15))
    assert random_sample(ORDER, {0, 1, 2, *range(4, 90)}) == []


def test_a_skipped_row_stays_in_the_sample_but_the_blank_end_of_a_sheet_does_not():
    labelled = {*range(20), 20, 35} - {11}
    assert random_sample(ORDER, labelled, shown={*range(40)} - {20, 35}) == list(range(21))
    assert random_sample(ORDER, labelled) == list(range(11))


def test_searching_and_preferring_one_class_do_not_bend_the_sample():
    shares = []
    for seed in range(200):
        order, labelled = random_order(f"{seed} {text}" for text in TEXTS), set(range(60))  # The class has 90 rows.
        while len(labelled) < 110:
            labelled |= {proposal.row for proposal in mix(order, range(300), labelled, 1)}
        shares.append(np.mean(np.array(random_sample(order, labelled)) < 90))
    assert np.mean(shares) == pytest.approx(0.3, abs=0.02)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 19), unique=True), st.sets(st.integers(0, 19)), st.integers(0, 25))
def test_proposals_are_new_rows_and_the_random_ones_leave_no_gap(doubtful, answered, count):
    proposals = mix(np.arange(20), doubtful, answered, count)
    rows, drawn = {it.row for it in proposals}, [it.row for it in proposals if it.is_random]
    assert len(rows - answered) == len(proposals) == min(count, 20 - len(answered))
    assert set(range(max(drawn, default=0))) <= rows | answered
    chosen = [it.row for it in proposals if not it.is_random]
    assert chosen == [row for row in doubtful if row not in {*answered, *drawn}][: len(chosen)]
