"""`hf-fewshot demo`."""

from importlib.util import find_spec
from typing import Annotated

from typer import Option

from .. import options
from ..messages import note


def demo(
    host: Annotated[str, Option(help="The address to listen on. 0.0.0.0 lets in the whole network.")] = "127.0.0.1",
    port: Annotated[
        int | None, Option(min=1, max=65535, help="The port to listen on.", show_default="the first free from 7860")
    ] = None,
    model: options.Model = None,
) -> None:
    """Label a file in the browser: give a few labels, correct the doubtful rows, and download the result."""
    if find_spec("gradio") is None:
        raise ImportError('The demo needs Gradio. In a clone of hf-fewshot, run: pip install ".[demo]"')
    if not host.strip():
        raise ValueError("--host is empty. Give an address, such as 127.0.0.1.")

    from ...demo.server import load_learner, serving, wait

    with serving(load_learner(model), host, port) as page:
        note(f"The demo is at {page.local_url} until Ctrl-C.")
        wait(page)
