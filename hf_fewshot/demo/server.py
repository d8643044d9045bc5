"""Serve the page."""

import asyncio
import mimetypes
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from ..jobs.learner import Learner
from ..serve.listening import SizeLimit, listen, url_of
from .routes import refusal, routes
from .visitors import Visitors

_PORTS = range(7860, 7960)
_SWEEP_SECONDS = 600
_BODY_BYTES = 1_000_000  # enough for a codebook
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; object-src 'none'"


class Page:
    """A server that runs in a thread of its own."""

    def __init__(self, visitors: Visitors, listener: socket.socket) -> None:
        host = listener.getsockname()[0]
        self.local_url = url_of({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), listener) + "/"
        self.visitors = visitors
        policy = f"{_POLICY}; frame-ancestors 'self'" if visitors.owner_key else _POLICY  # A Space has it in a frame.
        headers = {"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
        settings = uvicorn.Config(
            _app(visitors),
            headers=list(headers.items()),
            log_config=None,
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=3,
            callback_notify=self._sweep,
            timeout_notify=_SWEEP_SECONDS,
        )
        self._server = uvicorn.Server(settings)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        while self.is_running and not self._server.started:
            time.sleep(0.01)

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def owner_url(self, file: Path | None = None) -> str:
        """The address with the owner's key. With a `file`, that is loaded, and the address opens it."""
        key = self.visitors.owner_key
        if not key:
            raise ValueError("This page has no owner.")
        opened = f"&file={self.visitors.add(self.visitors.find(key), file.name, file.read_bytes())}" if file else ""
        return f"{self.local_url}#key={key}{opened}"

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()
        self.visitors.close()

    async def _sweep(self) -> None:
        """At the start, and then now and again."""
        with suppress(OSError):  # The next one tries again.
            await asyncio.to_thread(self.visitors.expire)


def _app(visitors: Visitors) -> FastAPI:
    app = FastAPI(
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys((ValueError, OSError, RequestValidationError), refusal),
    )
    app.state.visitors = visitors
    app.add_middleware(SizeLimit, most=_BODY_BYTES, exempt="/api/files")  # An upload has the visitor's own limit.
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which no browser runs as a module.
    app.include_router(routes)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def load_learner(model: str | os.PathLike[str] | None, clean_mail: bool | None = None) -> Learner:
    """A model is loaded once, and all fits share it. With no `model`, each file gets the one for its language."""
    return Learner(model, clean_mail=clean_mail).load()


@contextmanager
def serving(
    learner: Learner, host: str, port: int | None, *, folder: Path | None = None, with_owner: bool = False
) -> Iterator[Page]:
    """The page, which is served at its `local_url`.

    Args:
        learner: From `load_learner`.
        port: By default, the first free one from 7860.
        folder: Where the work is kept. By default it is deleted when the server stops.
        with_owner: Whether the page's `owner_url` gives higher limits, and work that does not expire.
    """
    with ExitStack() as stack:
        listener = stack.enter_context(listen(host, _PORTS if port is None else [port]))
        folder = folder or Path(stack.enter_context(TemporaryDirectory(prefix="hf-fewshot-demo-")))
        yield stack.enter_context(closing(Page(Visitors(folder.absolute(), learner, with_owner), listener)))


def wait(page: Page) -> None:
    """Until an interrupt."""
    while page.is_running:
        time.sleep(0.5)
