"""The `hf-fewshot` command. Each subcommand checks its files before it imports torch, so mistakes show at once."""

import typer

from .benchmark import benchmark
from .classify import classify
from .demo import demo
from .evaluate import evaluate
from .export import export
from .fit import fit
from .messages import reporting
from .predict import predict
from .publish import publish
from .suggest import suggest
from .train import train

app = typer.Typer(
    help="Label texts from a few examples of each class.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Its imports would take a fifth of the time to answer.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (classify, fit, predict, evaluate, suggest, export, train, benchmark, publish, demo):
    app.command()(reporting()(command))
