"""`train` and `benchmark`: meta-train a model, and score it against others."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from ...hub.shipped import DEFAULT_MODEL
from ...hub.staging import check_folder_destination
from ...tasks.splits import check_data_folder
from .. import options
from ..messages import note

_SUITE = "the suite's"


def train(
    recipe: Annotated[str, Argument(help="A YAML file, or a shipped recipe such as grad2task-cpu or tart-cpu.")],
    overrides: Annotated[list[str] | None, Argument(help="Settings, as KEY=VALUE or STAGE.KEY=VALUE.")] = None,
    data: Annotated[Path, Option(help="The folder with the tasks' files.")] = Path(),
    output: Annotated[Path | None, options.output(help="The folder to save to.", show_default="runs/RECIPE")] = None,
    stage: Annotated[str | None, Option(help="The one stage to run.", show_default="all")] = None,
) -> None:
    """Meta-train a model. The same command again goes on from where it stopped."""
    data = data.expanduser()
    check_data_folder(data)
    if not Path(recipe).expanduser().is_file() and Path(recipe).suffix in (".yaml", ".yml"):
        raise FileNotFoundError(f"There is no recipe file {recipe}.")

    from ...trainers.recipe import read_recipe
    from ...trainers.running import run_stages

    stages = read_recipe(recipe, overrides or ())
    with redirect_stdout(sys.stderr):  # The Trainer prints its logs.
        folder = run_stages(stages, data, (output or Path("runs", Path(recipe).stem)).expanduser(), stage)
    note(f"The model is in {folder}.")


def benchmark(
    suite: Literal["grad2task", "tart", "dev", "unseen", "multilingual"],
    data: Annotated[Path, Option(help="The folder with the suite's tasks.")],
    model: Annotated[
        list[str] | None,
        Option(
            help="A model's name, folder or .vec file, or NAME= one. It may hold {task} and {shots}. Repeatable.",
            show_default=DEFAULT_MODEL,
        ),
    ] = None,
    output: Annotated[
        Path | None, options.output(help="The folder of the result files.", show_default="results/SUITE")
    ] = None,
    task: Annotated[list[str] | None, Option(help="A task to run. Repeat it for more.", show_default=_SUITE)] = None,
    shots: Annotated[
        list[int] | None, Option(min=1, help="Examples a class. Repeat it for more.", show_default=_SUITE)
    ] = None,
    draws: Annotated[int | None, Option(min=2, help="Support sets for each figure.", show_default=_SUITE)] = None,
    test_rows: Annotated[
        int | None, Option(min=1, help="The most test texts of a task; in tart, of a class.", show_default=_SUITE)
    ] = None,
    max_length: Annotated[
        int | None, Option(help="The tokens of each text that are read.", show_default="128; in tart, the model's")
    ] = None,
    validation: Annotated[bool, Option("--validation", help="In tart, score the validation classes.")] = False,
    label_names: Annotated[bool, Option("--label-names", help="Show the models the classes' names.")] = False,
    device: options.Device = None,
    bf16: Annotated[bool, Option("--bf16", help="Run the encoder in bfloat16, where that is faster.")] = False,
) -> None:
    """Score models on the same draws. The same command again goes on from where it stopped."""
    data, output = data.expanduser(), (output or Path("results", suite)).expanduser()
    check_data_folder(data)
    check_folder_destination(output)

    from ...benchmark.runner import name_models, run_benchmark
    from ...benchmark.suites import SUITES, Protocol
    from ...benchmark.tables import report

    chosen, models = SUITES[suite], name_models(model or ())
    protocol = Protocol(
        suite,
        draws or chosen.draws,
        test_rows or chosen.test_rows,
        chosen.max_length if max_length is None else max_length,
        validation,
        label_names,
    )
    tasks, counts = list(dict.fromkeys(task or chosen.tasks)), sorted(set(shots or chosen.shots))
    results = run_benchmark(protocol, data, tasks, counts, models, output, device, bf16, note)
    print(report(results, tasks, counts))
    note(f"The results and these tables are in {output}.")
