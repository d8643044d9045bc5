import json
import random

import pytest

from hf_fewshot.benchmark.suites import SUITES, Protocol, load_problem

from ..tasks import rows, write


def drawn(problem, shots):
    """Each draw's support and queries, as pairs of text and label."""
    examples = list(zip(*problem.examples, strict=True))
    return [tuple([examples[row] for row in part] for part in draw) for draw in problem.draws[shots]]


def pairs(records):
    return [(row["text"], row["label"]) for row in records]


def test_unseen_draws_as_its_protocol_says(tmp_path):
    train, test = rows(2, 9, first=1) + rows(1, 3), rows(3, 5, seed=1)
    write(tmp_path / "tasks/t/train.jsonl", train)
    write(tmp_path / "tasks/t/test.jsonl", test)
    random.Random(0).shuffle(test)
    for seed, (support, queries) in enumerate(drawn(load_problem(Protocol("unseen", 3, 7, 32), tmp_path, "t", [4]), 4)):
        generator = random.Random(seed)
        expected = generator.sample(train[18:], 3) + generator.sample(train[:9], 4) + generator.sample(train[9:18], 4)
        assert (support, queries) == (pairs(expected), pairs(test[:7]))


def test_leopards_own_files_give_what_tables_give_and_an_empty_set_is_skipped(tmp_path):
    sets, test = {number: rows(2, 4, seed=number) for number in (10, 1, 2)}, rows(2, 6, seed=99)
    write(tmp_path / "tables/t/test.jsonl", test)
    table = [row | {"shots": 4, "split": number} for number, records in sets.items() for row in records]
    write(tmp_path / "tables/t/support.jsonl", table)
    files = {f"train_{number}_4": records for number, records in sets.items()} | {"eval": test, "train_0_4": []}
    for name, records in files.items():
        official = [{"sentence1": row["text"], "label": row["label"], "processed_sent": "[CLS]"} for row in records]
        write(tmp_path / f"json/t/t_{name}.json", [official])

    protocol = Protocol("grad2task", 2, None, 32)
    ours, official = (drawn(load_problem(protocol, tmp_path / name, "t", [4]), 4) for name in ("tables", "json"))
    assert ours == official
    assert [support for support, _ in ours] == [pairs(sets[1]), pairs(sets[2])]
    assert sorted(ours[0][1]) == sorted(pairs(test))
    with pytest.raises(ValueError, match="0 support sets of 8 shots"):
        load_problem(protocol, tmp_path / "json", "t", [8])
    with pytest.raises(ValueError, match="could be"):
        load_problem(protocol, tmp_path, "t", [4])
    (tmp_path / "json/t/t_eval.json").write_text(json.dumps([{"text": "a"}]))
    with pytest.raises(ValueError, match=r"t_eval\.json is not a JSON list of objects with 'sentence1'"):
        load_problem(protocol, tmp_path / "json", "t", [4])


@pytest.mark.parametrize(("validation", "classes"), [(False, range(20, 31)), (True, range(15, 20))])
def test_episodes_of_bao_et_als_files_are_distinct_and_of_held_out_classes(tmp_path, validation, classes):
    corpus = [{"text": ["text", f"{label}-{n}"], "label": label, "raw": "x"} for label in range(31) for n in range(20)]
    write(tmp_path / "reuters.json", corpus)
    episodes = drawn(load_problem(Protocol("tart", 50, None, None, validation), tmp_path, "reuters", [5]), 5)
    assert len(set(map(str, episodes))) == 50
    assert {label for support, _ in episodes for _, label in support} == set(classes)
    for support, queries in episodes:
        assert (len(support), len(queries), len(set(support + queries))) == (25, 75, 100)
        assert len({label for _, label in support + queries}) == 5
        assert all(text.startswith(f"text {label}-") for text, label in support + queries)

    write(tmp_path / "reuters.json", corpus[:-20])
    with pytest.raises(ValueError, match="no text with the label 30"):
        load_problem(Protocol("tart", 2, None, None), tmp_path, "reuters", [5])


def test_dev_and_unseen_share_no_task():
    assert not set(SUITES["dev"].tasks) & set(SUITES["unseen"].tasks)
