"""The `hf-fewshot` command. Each subcommand checks its files before it loads a model, so mistakes show at once."""

import typer

from .commands.labelling import classify, predict
from .commands.picking import find, suggest
from .commands.reports import evaluate, report
from .commands.research import benchmark, train
from .commands.saving import cache, expire_embeddings, export, fit, publish
from .commands.servers import demo, serve
from .groups import with_groups
from .messages import reporting
from .options import CommandWithHeadings

app = typer.Typer(
    help="Label texts from a few examples of each class.",
    callback=reporting()(expire_embeddings),
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Its imports would take a fifth of the time to answer.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_FOR_TABLES = classify, suggest, report, demo, find, evaluate, fit, predict
for command in (*_FOR_TABLES, export, serve, publish, train, benchmark, cache):
    app.command(cls=CommandWithHeadings, short_help=command.__doc__)(reporting()(with_groups(command)))
