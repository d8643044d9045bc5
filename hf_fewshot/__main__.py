"""`python -m hf_fewshot`, which is how `accelerate launch` and `torchrun` start the command."""

from .cli import app

app(prog_name="hf-fewshot")
