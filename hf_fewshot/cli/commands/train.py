"""`hf-fewshot train`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...tasks.splits import check_data_folder
from ..messages import note


def train(
    recipe: Annotated[
        str, Argument(help="A YAML file, or a shipped recipe such as grad2task-cpu or tart-cpu.", show_default=False)
    ],
    overrides: Annotated[
        list[str] | None, Argument(help="Settings, as KEY=VALUE or STAGE.KEY=VALUE.", show_default=False)
    ] = None,
    data: Annotated[Path, Option(help="The folder with the tasks' files.")] = Path(),
    output: Annotated[
        Path | None, Option("--output", "-o", help="The folder to save to.", show_default="runs/RECIPE")
    ] = None,
    stage: Annotated[str | None, Option(help="The one stage to run.", show_default="all")] = None,
) -> None:
    """Meta-train a model. The same command again goes on from where it stopped."""
    check_data_folder(data := data.expanduser())
    if not Path(recipe).expanduser().is_file() and Path(recipe).suffix in (".yaml", ".yml"):
        raise FileNotFoundError(f"There is no recipe file {recipe}.")

    from ...trainers.recipe import read_recipe
    from ...trainers.running import run_stages

    stages = read_recipe(recipe, overrides or ())
    with redirect_stdout(sys.stderr):  # The Trainer prints its logs.
        folder = run_stages(stages, data, (output or Path("runs", Path(recipe).stem)).expanduser(), stage)
    note(f"The model is in {folder}.")
