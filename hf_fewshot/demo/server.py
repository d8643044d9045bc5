"""Serve the page, with all that Gradio would send elsewhere or share among visitors turned off."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr

from ..classifier import FewShotClassifier
from ..classifier.readability import default_model
from ..hub.shipped import DEFAULT_MODEL
from ..modeling import FewShotModel
from . import limits
from .page import build_page
from .sheet import Learner

_FONT = gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700))  # It comes with Gradio.
_VISITS = 200  # Past this, the one that has been idle longest is dropped.


def load_learner(model: str | os.PathLike[str] | None) -> Learner:
    """A model is loaded once, and all fits share it. With no `model`, each takes the one for its texts' language."""

    def load(name: str | os.PathLike[str]) -> FewShotModel:
        return FewShotClassifier(name).fit(["one", "two"], [1, 2]).fitted_.model

    first, shipped = load(model or DEFAULT_MODEL), cache(load)

    def learn(texts: list[Any], labels: list[Any]) -> FewShotClassifier:
        chosen = first if model or (name := default_model(texts)) == DEFAULT_MODEL else shipped(name)
        return FewShotClassifier(chosen).fit(texts, labels)

    return learn


@contextmanager
def serving(learn: Learner, host: str, port: int | None) -> Iterator[gr.Blocks]:
    """The page, which is served at its `local_url`. Without a `port`, it takes the first free one from 7860."""
    with _private_cache():
        page = build_page(learn)
        try:
            page.launch(
                server_name=host,
                server_port=port,
                prevent_thread_lock=True,
                quiet=True,
                max_file_size=limits.MEGABYTES * 10**6,
                state_session_capacity=_VISITS,
                theme=gr.themes.Default(primary_hue="indigo", font=[_FONT, "sans-serif"]),
                css_paths=Path(__file__).with_name("page.css"),
                footer_links=[],
                share=False,
                enable_monitoring=False,
                run_history=False,
                mcp_server=False,
                ssr_mode=False,
                pwa=False,
            )
        except OSError as error:
            where = host if port is None else f"{host}, port {port}"
            raise OSError(f"Cannot listen on {where}: it is in use, or is not an address of this machine.") from error
        try:
            yield page
        finally:
            page.close(verbose=False)


def wait(page: gr.Blocks) -> None:
    """Until an interrupt. Gradio's own wait then takes seconds to stop if a tab is open."""
    while page.is_running:
        time.sleep(1)


@contextmanager
def _private_cache() -> Iterator[None]:
    """Gradio's usual folder for uploads and downloads is open to the machine's other users and Gradio apps."""
    before = os.environ.get("GRADIO_TEMP_DIR", "")
    with TemporaryDirectory(prefix="hf-fewshot-demo-") as folder:
        os.environ["GRADIO_TEMP_DIR"] = str(Path(folder).resolve())
        try:
            yield
        finally:
            os.environ["GRADIO_TEMP_DIR"] = before
