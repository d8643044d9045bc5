import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy
from transformers import EarlyStoppingCallback, Trainer, TrainerCallback, TrainingArguments

from hf_fewshot import BertForGrad2Task, BertForProtoNet, BertForTART, EpisodicTrainer, EpisodicTrainingArguments

from ..repeats import alike_for_all
from ..tasks import task, write_vectors
from ..tiny import TARGETS, TEXTS, encode, logits, perturb

TASKS = {"three": task(3), "pairs": task(2, pairs=True, first=3)}
HELD_OUT = {"three": task(3, seed=1), "pairs": task(2, seed=1, pairs=True, first=3)}
EVERY_STEP = {"eval_strategy": "steps", "eval_steps": 1, "save_strategy": "steps", "save_steps": 1}


def trainer(model, folder, callbacks=None, compute_metrics=None, **settings):
    defaults = {"max_steps": 3, "shots": [1, 3], "queries": 2, "learning_rate": 1e-2, "eval_episodes": 4}
    defaults |= {"save_strategy": "no", "disable_tqdm": True, "use_cpu": True}
    args = EpisodicTrainingArguments(folder, **defaults | settings)
    return EpisodicTrainer(model, args, None, TASKS, HELD_OUT, callbacks=callbacks, compute_metrics=compute_metrics)


def trained(method, encoder, folder, resume=None, **settings):
    run = trainer(perturb(method.from_pretrained(encoder)), folder, **settings)
    run.train(resume)
    return run.model.state_dict()


def test_they_are_real_subclasses():
    assert issubclass(EpisodicTrainer, Trainer)
    assert issubclass(EpisodicTrainingArguments, TrainingArguments)


def test_training_moves_all_that_trains_and_nothing_else_and_is_saved(model, method, tmp_path):
    before = {name: value.clone() for name, value in model.named_parameters()}
    run = trainer(model, tmp_path)
    run.train()
    for name, value in model.named_parameters():
        assert torch.equal(value, before[name]) != value.requires_grad, name
    run.save_model()
    assert torch.equal(logits(method.from_pretrained(tmp_path)), logits(model.eval()))


def test_frozen_layers_stay_as_they_are_and_can_train_afterwards(encoder, tmp_path):
    model = perturb(BertForTART.from_pretrained(encoder))
    before = {name: value.clone() for name, value in model.named_parameters() if value.requires_grad}
    trainer(model, tmp_path, frozen_layers=1).train()
    after = {name: value for name, value in model.named_parameters() if value.requires_grad}
    still = {name for name in before if torch.equal(before[name], after[name])}
    assert still == {name for name in before if ".layer.0." in name} != set()


@pytest.mark.parametrize("start", ["transformer", "vectors"])
def test_it_learns_what_carries_over_to_held_out_rows(start, encoder, tmp_path):
    model = BertForTART.from_pretrained(encoder if start == "transformer" else write_vectors(tmp_path / "words.vec"))
    run = trainer(model, tmp_path, max_steps=60, eval_episodes=20, shots=2, disable_dropout=True)
    before = run.evaluate()
    run.train()
    after = run.evaluate()
    assert after["eval_accuracy"] > before["eval_accuracy"] + 0.1
    assert after["eval_loss"] < before["eval_loss"]


@pytest.mark.parametrize("function", [None, lambda output, labels, **_: cross_entropy(output.logits, labels)])
def test_a_step_is_plain_gradient_descent_on_the_mean_loss_of_its_episodes(encoder, tmp_path, function):
    model, twin = (perturb(BertForProtoNet.from_pretrained(encoder)) for _ in range(2))
    settings = {"optim": "sgd", "max_grad_norm": 0, "disable_dropout": True, "max_steps": 1}
    run = trainer(model, tmp_path, per_device_train_batch_size=2, gradient_accumulation_steps=2, **settings)
    run.compute_loss_func = function
    torch.stack([twin(**run.train_dataset[index]["inputs"]).loss for index in range(4)]).mean().backward()
    run.train()
    for value, start in zip(model.parameters(), twin.parameters(), strict=True):
        torch.testing.assert_close(value, start - 1e-2 * start.grad if start.requires_grad else start)


@pytest.mark.parametrize(
    "settings",
    [
        {"gradient_accumulation_steps": 2},
        {"per_device_train_batch_size": 2, "activation_checkpointing": True},
        {"per_device_train_batch_size": 2, "gradient_checkpointing": True},
    ],
    ids=["accumulation", "activation_checkpointing", "gradient_checkpointing"],
)
@pytest.mark.filterwarnings("ignore:.*gradient_checkpointing")
def test_saving_memory_changes_nothing_even_with_dropout(method, encoder, tmp_path, settings):
    if not all(hasattr(TrainingArguments, name) for name in settings):
        pytest.skip("This transformers has the setting under its other name alone.")
    plain = trained(method, encoder, tmp_path, optim="sgd", per_device_train_batch_size=2)
    run = trainer(perturb(method.from_pretrained(encoder)), tmp_path, optim="sgd", **settings)
    run.train()
    torch.testing.assert_close(run.model.state_dict(), plain)
    assert run.model.base_model.encoder.layer[0].gradient_checkpointing == (len(settings) == 2)


def test_workers_that_outlive_an_epoch_give_the_same_episodes(encoder, tmp_path):
    plain = trained(BertForProtoNet, encoder, tmp_path, episodes_per_epoch=2)
    workers = {"dataloader_num_workers": 1, "dataloader_persistent_workers": True}
    torch.testing.assert_close(trained(BertForProtoNet, encoder, tmp_path, episodes_per_epoch=2, **workers), plain)


@pytest.mark.parametrize("step", [2, 3], ids=["between epochs", "within an epoch"])
def test_a_resumed_run_ends_in_the_very_same_weights(method, encoder, tmp_path, step):
    settings = EVERY_STEP | {"max_steps": 5, "episodes_per_epoch": 4, "gradient_accumulation_steps": 2}
    unbroken = trained(method, encoder, tmp_path / "a", **settings | {"eval_strategy": "no"})
    resumed = trained(method, encoder, tmp_path / "b", str(tmp_path / f"a/checkpoint-{step}"), **settings)
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


@pytest.mark.parametrize(
    "precision",
    [
        {"bf16": True},
        *(
            pytest.param(
                {name: True, "use_cpu": False}, marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
            )
            for name in ("bf16", "fp16")
        ),
    ],
    ids=["bf16", "bf16 on a GPU", "fp16 on a GPU"],
)
def test_mixed_precision_trains_float32_weights_to_nearly_the_same_loss(method, encoder, tmp_path, precision):
    model, dtypes = perturb(method.from_pretrained(encoder)), set()
    model.encoder.adapters[0].base_layer.register_forward_hook(lambda *call: dtypes.add(call[2].dtype))
    settings = {"disable_dropout": True, "learning_rate": 1e-4}
    loss = trainer(model, tmp_path, **precision, **settings).train().training_loss
    assert dtypes & {torch.bfloat16, torch.float16}
    assert all(value.dtype == torch.float32 and value.isfinite().all() for value in model.parameters())
    full = trainer(perturb(method.from_pretrained(encoder)), tmp_path, **settings).train().training_loss
    assert loss == pytest.approx(full, rel=0.1)


@pytest.mark.parametrize("batch", [1, 3])
@alike_for_all
def test_evaluation_is_the_mean_over_the_same_episodes_whatever_their_shapes(model, tmp_path, batch):
    run = trainer(model, tmp_path, eval_episodes=6, per_device_eval_batch_size=batch)
    with torch.no_grad():
        outputs = [(model(**episode["inputs"]), episode["inputs"]["labels"]) for episode in run.eval_dataset]
    assert [len(labels) for _, labels in outputs] == [6, 4] * 3  # The tasks take turns.
    accuracy = np.mean([(output.logits.argmax(1) == labels).float().mean() for output, labels in outputs])
    for metrics in (run.evaluate(), run.evaluate(HELD_OUT)):
        assert metrics["eval_accuracy"] == pytest.approx(accuracy)
        assert metrics["eval_loss"] == pytest.approx(np.mean([output.loss for output, _ in outputs]))
    prediction = run.predict(HELD_OUT)
    assert prediction.predictions.shape == (6, 6, 3)
    assert prediction.label_ids[1].tolist() == [0, 0, 1, 1, -100, -100]
    torch.testing.assert_close(torch.tensor(prediction.predictions[1, :4, :2]), outputs[1][0].logits)


def test_early_stopping_keeps_the_best_model_and_its_count_survives_a_resume(encoder, tmp_path):
    def run(scores, resume=None):
        settings = EVERY_STEP | {"max_steps": 9, "load_best_model_at_end": True, "metric_for_best_model": "score"}
        model, stopping = BertForProtoNet.from_pretrained(encoder), [EarlyStoppingCallback(2)]
        made = trainer(model, tmp_path, stopping, lambda _: {"score": scores.pop(0)}, **settings)
        made.train(resume)
        return made

    for made in (run([1, 3, 2, 2]), run([2], str(tmp_path / "checkpoint-3"))):
        assert made.state.global_step == 4
        best = BertForProtoNet.from_pretrained(tmp_path / "checkpoint-2")
        assert torch.equal(logits(made.model.eval()), logits(best))


def test_callbacks_and_logs_follow_steps_and_epochs(encoder, tmp_path):
    class Logs(TrainerCallback):
        def on_log(self, args, state, control, logs, **kwargs):
            seen.extend((state.global_step, key) for key in ("loss", "eval_accuracy") if key in logs)

    seen, settings = [], {"max_steps": -1, "num_train_epochs": 2, "eval_strategy": "epoch", "logging_steps": 4}
    # 60 texts, of which an episode takes 12 or 8: three episodes for each task.
    trainer(BertForProtoNet.from_pretrained(encoder), tmp_path, [Logs()], **settings).train()
    assert seen == [(4, "loss"), (6, "eval_accuracy"), (8, "loss"), (12, "loss"), (12, "eval_accuracy")]


def test_the_zero_control_trains_its_conditioning_and_ignores_the_task(encoder, tmp_path):
    model = BertForGrad2Task.from_pretrained(encoder, task_embedding="zero")
    before = logits(model)
    trainer(model, tmp_path).train()
    assert not torch.allclose(logits(model.eval()), before)
    assert not model.adapt(encode(TEXTS), TARGETS)["task_embeddings"].any()
    assert all(name.startswith("conditioning.") for name, value in model.named_parameters() if value.requires_grad)


def test_another_loss_replaces_the_cross_entropy_and_keeps_the_regularizer(encoder, tmp_path):
    model = BertForTART.from_pretrained(encoder, drr_weight=5)
    smoothed, custom = trainer(model, tmp_path, label_smoothing_factor=0.2), trainer(model, tmp_path)
    custom.compute_loss_func = lambda output, labels, num_items_in_batch: output.logits.sum() / num_items_in_batch
    episode = smoothed.eval_dataset[0]
    output, labels = model(**episode["inputs"]), episode["inputs"]["labels"]
    regularizer = output.loss - cross_entropy(output.logits, labels)
    assert regularizer < -0.01
    expected = [cross_entropy(output.logits, labels, label_smoothing=0.2), output.logits.sum() / len(labels)]
    for run, loss in zip((smoothed, custom), expected, strict=True):
        torch.testing.assert_close(run.compute_loss(model, {"episodes": [episode]}), loss + regularizer)


def test_model_init_and_datasets_assigned_later_work_and_dropout_comes_back(encoder, tmp_path):
    args = EpisodicTrainingArguments(tmp_path, max_steps=1, eval_episodes=2, disable_dropout=True, use_cpu=True)
    run = EpisodicTrainer(model_init=lambda: BertForProtoNet.from_pretrained(encoder), args=args)
    run.train_dataset, run.eval_dataset = TASKS, HELD_OUT
    assert run.train().global_step == 1
    assert run.evaluate()["eval_loss"] > 0
    assert {module.p for module in run.model.modules() if isinstance(module, torch.nn.Dropout)} == {0.1}


@alike_for_all
def test_mistakes_are_reported_before_training(model, tmp_path):
    with pytest.raises(ValueError, match=r"'three' a class needs 14 .* 'apple' has 12"):
        trainer(model, tmp_path, eval_shots=12)
    with pytest.raises(TypeError, match="must be EpisodicTrainingArguments"):
        EpisodicTrainer(model, TrainingArguments(tmp_path))
    with pytest.raises(ValueError, match="no data_collator"):
        EpisodicTrainer(model, EpisodicTrainingArguments(tmp_path), data_collator=list)
    with pytest.raises(ValueError, match="fitted"):
        trainer(model.bind(model.adapt(encode(TEXTS), TARGETS)), tmp_path).train()


@pytest.mark.slow
def test_each_trial_of_a_search_trains_with_its_own_shots(encoder, tmp_path):
    shapes = []

    def model_init():
        model = BertForProtoNet.from_pretrained(encoder)
        model.register_forward_pre_hook(lambda *call: shapes.append(call[2]["support_targets"].shape), with_kwargs=True)
        return model

    args = trainer(model_init(), tmp_path, max_steps=1, eval_episodes=1, eval_shots=[1]).args
    run = EpisodicTrainer(None, args, None, TASKS, HELD_OUT, model_init=model_init)
    run.hyperparameter_search(lambda trial: {"shots": trial.number + 2, "ways": [2]}, n_trials=2, backend="optuna")
    assert shapes == [(4, 2), (2, 2), (6, 2), (2, 2)]


@pytest.mark.skipif(torch.accelerator.is_available(), reason="needs a machine without a GPU")
def test_bf16_needs_no_other_setting_on_a_cpu(tmp_path):
    args = EpisodicTrainingArguments(tmp_path, bf16=True)
    assert (args.bf16, args.device.type) == (True, "cpu")
