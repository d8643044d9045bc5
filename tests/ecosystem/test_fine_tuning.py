"""Every method under the stock `Trainer`, loaded and given its labels as transformers' example scripts do."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

from hf_fewshot import FewShotClassifier

from ..repeats import alike_for_all
from ..tasks import task
from ..tiny import LABELS, QUERIES, TEXTS, encode

TRAIN, TEST = task(3, size=16), task(3, size=16, seed=1)
CLASSES = sorted(set(TRAIN["label"]))


def load(folder, count, **options):
    config = AutoConfig.from_pretrained(folder, num_labels=count, finetuning_task="text-classification")
    config.problem_type = "single_label_classification"
    return AutoModelForSequenceClassification.from_pretrained(folder, config=config, **options)


def as_run_classification(folder, labels, **options):
    model = load(folder, len(labels), **options)
    model.config.label2id = {str(label): index for index, label in enumerate(labels)}
    model.config.id2label = {index: label for label, index in model.config.label2id.items()}
    return model


def as_run_glue(folder, labels, **options):
    model = load(folder, len(labels), **options)
    saved = AutoConfig.from_pretrained(folder, num_labels=len(labels))
    model.config.label2id = {label: index for index, label in enumerate(labels)}
    model.config.id2label = {index: label for label, index in saved.label2id.items()}
    return model


def trainer(model, start, folder, **settings):
    tokenizer = AutoTokenizer.from_pretrained(start)
    train, test = (
        data.map(lambda row: {**tokenizer(row["text"]), "label": CLASSES.index(row["label"])}) for data in (TRAIN, TEST)
    )
    defaults = {"max_steps": 60, "learning_rate": 1e-2, "per_device_train_batch_size": 16, "save_strategy": "no"}
    return Trainer(
        model,
        TrainingArguments(folder, disable_tqdm=True, use_cpu=True, **defaults | settings),
        train_dataset=train,
        eval_dataset=test,
        processing_class=tokenizer,
        compute_metrics=lambda result: {"accuracy": np.mean(result.predictions.argmax(1) == result.label_ids)},
    )


@pytest.mark.parametrize("fitted", [False, True])
def test_fine_tuning_starts_where_fitting_ended_and_gains_and_the_result_loads(classifier, tmp_path, fitted):
    classifier.fit(TRAIN.select(range(0, 48, 16)))
    (classifier if fitted else classifier.model).save_pretrained(tmp_path / "start")
    run = trainer(as_run_classification(tmp_path / "start", CLASSES), tmp_path / "start", tmp_path / "tuned")
    before = run.evaluate()
    if fitted:
        assert before["eval_accuracy"] == classifier.score(TEST)
    run.train()
    after = run.evaluate()
    assert after["eval_accuracy"] > max(before["eval_accuracy"], 0.7)
    assert after["eval_loss"] < before["eval_loss"] / 2

    run.save_model()
    tuned = FewShotClassifier.from_pretrained(tmp_path / "tuned")
    assert (tuned.classes_.tolist(), tuned.score(TEST)) == (CLASSES, after["eval_accuracy"])


def test_with_a_task_the_adapters_and_layer_norms_train(classifier, tmp_path):
    classifier.save_pretrained(tmp_path)
    for model in (classifier.model_, load(tmp_path, 3)):
        model(**encode(QUERIES), labels=torch.tensor([1, 2, 0, 0])).loss.backward()
        weights = dict(model.named_parameters())
        expected = {name for name in weights if any(part in name for part in ("bottleneck_", "LayerNorm", "layer_w"))}
        assert {name for name, weight in weights.items() if weight.grad is not None} == expected


@pytest.mark.parametrize("fitted", [False, True])
@alike_for_all
def test_the_stock_trainer_resumes_and_keeps_the_best_model(classifier, tmp_path, fitted):
    (classifier.fit(TRAIN) if fitted else classifier.model).save_pretrained(start := tmp_path / "start")
    settings = {"max_steps": 4, "eval_strategy": "steps", "eval_steps": 2, "save_strategy": "steps", "save_steps": 2}
    runs = []
    for resume in (None, str(tmp_path / "run/checkpoint-2")):
        runs.append(trainer(load(start, 3), start, tmp_path / "run", load_best_model_at_end=True, **settings))
        runs[-1].train(resume)
    assert_close(runs[1].model.state_dict(), runs[0].model.state_dict())
    assert runs[1].evaluate()["eval_loss"] == pytest.approx(runs[1].state.best_metric)


@pytest.mark.parametrize("script", [as_run_classification, as_run_glue])
@pytest.mark.parametrize("order", [[9, 10, 11], [10, 11, 9], ["weather", "fruit", "vehicle"]])
@alike_for_all
def test_a_script_may_put_the_classes_in_its_own_order(classifier, tmp_path, script, order):
    names = dict(zip(sorted(set(LABELS)), sorted(order), strict=True))
    classifier.fit(TEXTS, [names[label] for label in LABELS]).save_pretrained(tmp_path / "start")
    expected = classifier.predict_proba(QUERIES)
    model = script(tmp_path / "start", order)
    columns = [sorted(order).index(label) for label in order]
    np.testing.assert_allclose(model(**encode(QUERIES)).logits.softmax(1).detach(), expected[:, columns], atol=1e-4)

    model.save_pretrained(tmp_path / "tuned")
    tuned = FewShotClassifier.from_pretrained(tmp_path / "tuned", device="cpu")
    assert tuned.classes_.tolist() == sorted(order)
    np.testing.assert_allclose(tuned.predict_proba(QUERIES), expected, atol=1e-4)


def test_a_classifier_stays_right_while_its_model_is_reordered_and_in_training(classifier):
    expected, model = classifier.predict_proba(QUERIES), classifier.model_
    labels = classifier.predict(QUERIES).tolist()
    model.config.id2label = dict(enumerate(["weather", "fruit", "vehicle"]))
    model.train()(**encode([("fig", "bus")]), labels=torch.tensor([0]))
    np.testing.assert_allclose(classifier.predict_proba(QUERIES), expected)
    assert (classifier.predict(QUERIES).tolist(), model.config.id2label[0]) == (labels, "weather")
    assert len(classifier.predict([("fig", "bus")])) == 1


@alike_for_all
def test_numbers_from_a_script_stay_numbers_and_names_must_match_the_classes(model, tmp_path):
    model.save_pretrained(tmp_path)
    tuned = as_run_glue(tmp_path, [0, 2, 10])
    tuned.save_pretrained(tmp_path)
    assert FewShotClassifier.from_pretrained(tmp_path).classes_.tolist() == [0, 2, 10]
    with pytest.raises(ValueError, match="no variants"):
        tuned.save_pretrained(tmp_path, variant="fp16")
    tuned.config.id2label = {0: "no", 1: "yes"}
    with pytest.raises(ValueError, match="3 classes, but id2label names 2"):
        tuned.save_pretrained(tmp_path)


@pytest.mark.parametrize("script", [as_run_classification, as_run_glue])
def test_other_classes_need_a_fresh_task_and_get_their_names(classifier, tmp_path, script):
    classifier.save_pretrained(tmp_path / "start")
    with pytest.raises(ValueError, match="ignore_mismatched_sizes"):
        script(tmp_path / "start", ["no", "yes"])
    with pytest.warns(UserWarning, match="fresh task"):
        model = script(tmp_path / "start", ["no", "yes"], ignore_mismatched_sizes=True)
    model(**encode(QUERIES), labels=torch.tensor([0, 1, 0, 1])).loss.backward()
    assert model.task["scale"].grad != 0
    model.save_pretrained(tmp_path / "tuned")
    assert FewShotClassifier.from_pretrained(tmp_path / "tuned").classes_.tolist() == ["no", "yes"]
