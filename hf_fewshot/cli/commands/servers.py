"""`demo` and `serve`: the labelling page, and classifiers behind HTTP."""

import re
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...core.labelling import Labeller
from ...jobs.learner import load_fitted
from .. import options
from ..checks import check_saved
from ..exports import load_export
from ..messages import note


def demo(
    file: Annotated[Path | None, Argument(exists=True, dir_okay=False, help="A file to open in the page.")] = None,
    host: Annotated[str, Option(help="The address to listen on. 0.0.0.0 lets in the whole network.")] = "127.0.0.1",
    port: Annotated[
        int | None, Option(min=1, max=65535, help="The port to listen on.", show_default="the first free from 7860")
    ] = None,
    model: options.Model = None,
    clean_mail: options.CleanMail = None,
    work_folder: Annotated[
        Path | None, Option(file_okay=False, help="Where the work is kept.", show_default="in your data folder")
    ] = None,
) -> None:
    """Label a file in the browser: give a few labels, correct the doubtful rows, and download the result."""
    _check_can_listen(host, "demo", "fastapi", "platformdirs", "uvicorn")

    from platformdirs import user_data_path

    from ...demo.server import load_learner, serving, wait
    from ...demo.uploads import OWNER, check_limit

    if file:
        check_limit(file.name, file.stat().st_size / 1e6, OWNER.megabytes, "MB")
    folder = work_folder.expanduser() if work_folder else user_data_path("hf-fewshot", appauthor=False) / "work"
    with serving(load_learner(model, clean_mail), host, port, folder=folder, with_owner=True) as page:
        note(f"The demo is at {page.owner_url(file)} until Ctrl-C.")
        note(f"Your work is kept in {folder}.")
        wait(page)


def serve(
    classifiers: Annotated[
        list[str], Argument(help="Saved classifiers: folders or Hub ids. NAME=FOLDER gives one another name.")
    ],
    host: Annotated[
        str, Option(help="The address to listen on. 0.0.0.0 lets in a network, with a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on. 0 takes any free one.")] = 8000,
    token: Annotated[
        str | None, Option(envvar="HF_FEWSHOT_TOKEN", help="A bearer token that requests must have.")
    ] = None,
    no_token: Annotated[
        bool, Option("--no-token", help="Serve a network with no token, open to anyone who can reach it.")
    ] = False,
    max_request_bytes: Annotated[int, Option(min=1, help="A larger request gets status 413.")] = 2_000_000,
    max_request_texts: Annotated[int, Option(min=1, help="A request with more texts gets status 413.")] = 256,
    max_waiting_texts: Annotated[
        int, Option(min=1, help="If more would be waiting, a request gets status 429.")
    ] = 1024,
    device: options.Device = None,
    backend: options.Backend = "auto",
) -> None:
    """Label texts over HTTP, with any number of classifiers."""
    _check_can_listen(host, "serve", "fastapi", "uvicorn")
    _check_access(host, token, no_token)
    named = _by_name(classifiers)

    import uvicorn

    from ...serve.app import Limits, create_app
    from ...serve.listening import listen, url_of

    with listen(host, [port]) as listener:  # A port that is taken shows before the classifiers load.
        limits = Limits(max_request_bytes, min(max_request_texts, max_waiting_texts), max_waiting_texts)
        app = create_app({name: _load(source, backend, device) for name, source in named.items()}, limits, token)
        note(f"Serving {', '.join(named)} at {url_of(host, listener)} until Ctrl-C. See /docs.")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


def _check_can_listen(host: str, extra: str, *packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise ImportError(f'This needs a web server. In a clone of hf-fewshot, run: pip install ".[{extra}]"')
    if not host.strip():
        raise ValueError("--host is empty. Give an address, such as 127.0.0.1.")


def _check_access(host: str, token: str | None, no_token: bool) -> None:
    if token is None:
        if not no_token and not _is_loopback(host):
            raise ValueError(
                f"On {host}, anyone who can reach this computer could use the classifiers. Set a token in "
                "HF_FEWSHOT_TOKEN, or give --no-token if the server is open on purpose."
            )
    elif no_token:
        raise ValueError("There is a token, in --token or HF_FEWSHOT_TOKEN, and also --no-token. Give only one.")
    elif not re.fullmatch("[!-~]+", token):
        raise ValueError("The token must be made of ASCII letters, digits and punctuation, and must not be empty.")


def _is_loopback(host: str) -> bool:
    """Any other name than localhost could lead anywhere."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _by_name(classifiers: list[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for given in classifiers:
        name, _, source = given.partition("=")
        if not source or Path(given).expanduser().is_dir():
            name, source = Path(given).expanduser().resolve().name, given
        check_saved(source)
        if name in named:
            raise ValueError(f"Two classifiers are called '{name}'. Give one another name: NAME={source}")
        if not name.strip(".") or "/" in name:
            raise ValueError(f"'{name}' cannot be a classifier's name, since it is a part of an address.")
        named[name] = source
    return named


def _load(source: str, backend: str, device: str | None) -> Labeller:
    export = load_export(source, backend) if device is None else None
    return (export or load_fitted(source, device=device, backend=backend)).labeller()
