"""The half of `EpisodicTrainer` that writes the run's card and pushes it, with no pickle and none of the texts."""

from pathlib import Path
from typing import Any

from huggingface_hub import HfApi
from transformers import Trainer
from transformers.trainer import TRAINING_ARGS_NAME
from transformers.trainer_utils import HubStrategy

from ..hub.card import as_list, measured
from ..hub.checksum import is_edited, read_card
from ..hub.filenames import CARD_FILE
from ..hub.staging import staged_file
from ..hub.upload import UploadError, open_repo, upload
from ..modeling import FewShotModel
from ..modeling.io.saving import model_card
from ..notes import notify
from .arguments import EpisodicTrainingArguments
from .episodes import Episodes


class PublishingTrainer(Trainer):
    """`Trainer` uploads all of its output folder, and replaces the card. These overrides do neither."""

    args: EpisodicTrainingArguments
    model: FewShotModel
    train_dataset: Any
    eval_dataset: Any
    hub_model_id: Any
    _evaluation: tuple[int, Episodes, dict[str, float]] | None = None  # the last one: its step, episodes and metrics

    def create_model_card(  # type: ignore[override]
        self,
        language: str | None = None,
        license: str | None = None,
        tags: str | list[str] | None = None,
        model_name: str | None = None,
        dataset_tags: str | list[str] | None = None,
        **_known_already: Any,
    ) -> None:
        """Write the run's card to `output_dir`, unless an edited one is there. The model keeps the metadata."""
        metadata = self.model.card_data
        given = {"language": language, "license": license, "model_name": model_name}
        metadata.update({key: value for key, value in given.items() if value})
        for key, more in (("tags", tags), ("datasets", dataset_tags)):
            metadata[key] = list(dict.fromkeys([*as_list(metadata.get(key)), *as_list(more)]))
        self.write_card(Path(self.args.output_dir or ""))

    def write_card(self, folder: Path) -> None:
        """Write the card with the run's settings, and with any evaluation of the weights as they now are."""
        if not self.args.should_save or is_edited(read_card(folder / CARD_FILE)):
            return
        card = model_card(self.model, folder.resolve().name, {"eval_results": self._results()}, self._settings())
        folder.mkdir(parents=True, exist_ok=True)
        with staged_file(folder / CARD_FILE) as staged:
            staged.write_text(card, "utf-8")

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        if self.is_world_process_zero():
            self.hub_model_id = open_repo(**self._destination(token, private))
            self.push_in_progress = None

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **card: Any,
    ) -> Any:
        """Save the model and upload it with its card, in one commit. `card` goes to `create_model_card`."""
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        self.save_model(_internal_call=True)
        if not self.is_world_process_zero():
            return None
        self.create_model_card(**card)
        options = self._destination(token, private)
        options |= {"revision": revision or self.args.hub_revision, "commit_message": commit_message}
        folder = Path(self.args.output_dir or "")
        return upload(folder, **options) if blocking else HfApi().run_as_future(upload, folder, **options)

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if not self.is_world_process_zero() or self.args.hub_strategy == HubStrategy.END:
            return
        self.callback_handler.on_push_begin(self.args, self.state, self.control)
        message = f"Training in progress, step {self.state.global_step}"
        try:
            upload(
                Path(checkpoint_folder), **self._destination(), revision=self.args.hub_revision, commit_message=message
            )
        except UploadError as error:
            notify("push failed", f"{error} Training goes on.")

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        super()._save(output_dir, state_dict)
        if self.args.should_save:
            folder = Path(output_dir or self.args.output_dir or "")
            (folder / TRAINING_ARGS_NAME).unlink()  # A pickle, which nothing reads, with any `hub_token` in it.
            self.write_card(folder)

    def _load_best_model(self) -> None:
        super()._load_best_model()
        logs = [log for log in self.state.log_history if log["step"] == self.state.best_global_step]
        metrics = {key: value for log in logs for key, value in log.items()}
        self._evaluation = (self.state.global_step, self.eval_dataset, _scores(metrics, "eval"))

    def _note_evaluation(self, episodes: Episodes, metrics: dict[str, float], prefix: str) -> None:
        self._evaluation = (self.state.global_step, episodes, _scores(metrics, prefix))

    def _destination(self, token: str | None = None, private: bool | None = None) -> dict[str, Any]:
        return {
            "repo_id": self.args.hub_model_id or Path(self.args.output_dir or "").resolve().name,
            "private": self.args.hub_private_repo if private is None else private,
            "token": token or self.args.hub_token,
        }

    def _results(self) -> list[Any]:
        if self._evaluation is None or self._evaluation[0] != self.state.global_step:
            return []
        _, episodes, scores = self._evaluation
        return measured(scores, f"{len(episodes)} episodes of {_task_names(episodes)}")

    def _settings(self) -> dict[str, Any] | None:
        args = self.args
        if not self.state.global_step or not isinstance(self.train_dataset, Episodes):
            return None
        return {
            "tasks": _task_names(self.train_dataset),
            "steps": self.state.global_step,
            "episodes a step": self.get_total_train_batch_size(args),
            "ways": _span(args.ways or "all"),
            "shots": _span(args.shots),
            "queries": args.queries,
            "learning rate": args.learning_rate,
            "seed": args.seed,
        }


def _scores(metrics: dict[str, Any], prefix: str) -> dict[str, float]:
    """The measures of quality: not the speeds that `Trainer` adds."""
    own = {key.removeprefix(f"{prefix}_"): value for key, value in metrics.items() if key.startswith(f"{prefix}_")}
    timings = ("runtime", "_per_second", "_time", "_delta")
    return {key: value for key, value in own.items() if isinstance(value, int | float) and not key.endswith(timings)}


def _task_names(episodes: Episodes) -> str:
    """A task may be named by its file, and the card is published: so without the folders."""
    return ", ".join(Path(str(task.name)).name for task in episodes.tasks)


def _span(setting: Any) -> str:
    return " to ".join(map(str, setting)) if isinstance(setting, list | tuple) else str(setting)
