"""The Gradio page: its controls, and what each does to the visit."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from ..tables.columns import Columns
from . import limits
from .messages import message
from .sheet import Learner, Reading
from .view import render
from .visit import FORMATS, SAMPLE, Visit

_HEADERS = {"automatic": None, "a header": True, "data": False}
_KEPT_SECONDS = 3600
_SAVE = "file => { if (file) Object.assign(document.createElement('a'), {href: file.url, download: ''}).click() }"
_TITLE = "<h1>hf-fewshot</h1><p>Label a few texts, and get the rest labelled.</p>"


def build_page(learn: Learner) -> gr.Blocks:
    with gr.Blocks(title="hf-fewshot", analytics_enabled=False, delete_cache=(600, _KEPT_SECONDS)) as page:
        state = gr.State(Visit())  # Each tab of a browser gets its own copy.
        gr.HTML(_TITLE, elem_id="title", apply_default_css=False)
        with gr.Row():
            with gr.Column(scale=0, min_width=240, elem_id="steps"):
                _step("1. Load")
                upload = gr.UploadButton("Load a file", size="md")
                sample = gr.Button("Try the sample", size="md")
                with gr.Accordion("Reading options", open=False):
                    options = _reading_options()
                    again = gr.Button("Read again", size="md")
                _step("2. Label")
                run = gr.Button("Label the rest", variant="primary", size="md")
                _step("3. Download")
                ending = gr.Dropdown(FORMATS, label="Format", container=False, filterable=False)
                save_table = gr.Button("Download the table", size="md")
                save_classifier = gr.Button("Download the classifier", size="md")
                with_examples = gr.Checkbox(label="Include the examples' texts", container=False, elem_id="texts")
                download = gr.DownloadButton(visible="hidden")
            with gr.Column(min_width=280):
                view = gr.HTML(
                    render(Visit()),
                    js_on_load=Path(__file__).with_name("view.js").read_text("utf-8"),
                    elem_id="sheet",
                    apply_default_css=False,
                    largest=limits.MEGABYTES * 10**6,
                )

        def shown(visit: Visit) -> dict[Any, Any]:
            """The sample's button goes once it could replace a visitor's work."""
            return {state: visit, view: render(visit), sample: gr.update(visible=visit.sheet is None)}

        def on_control(listen: Callable[..., Any], action: Callable[..., Path | None], *inputs: Any) -> None:
            """The action waits for the labels that are on their way. If it gives a file, the browser saves it."""

            def act(visit: Visit, *values: Any) -> dict[Any, Any]:
                file = action(visit, *values)
                return shown(visit) | {download: file and str(file)}

            outputs = [state, view, sample, download]
            waited = listen(lambda: None, concurrency_id="view", api_visibility="private")
            acted = waited.then(act, [state, *inputs], outputs, show_progress_on=view, api_visibility="private")
            acted.success(None, download, js=_SAVE)

        def on_view(listen: Callable[..., Any], action: Callable[[Visit, gr.EventData], None]) -> None:
            """These are quick, so each click counts, even while an earlier one is on its way."""

            def act(visit: Visit, event: gr.EventData) -> dict[Any, Any]:
                action(visit, event)
                return shown(visit)

            settings = {"trigger_mode": "multiple", "show_progress": "hidden", "api_visibility": "private"}
            listen(act, state, [state, view, sample], concurrency_id="view", **settings)

        on_control(upload.upload, lambda visit, path, *own: visit.load(Path(path), _reading(*own)), upload, *options)
        on_control(sample.click, lambda visit: visit.load(SAMPLE, Reading()))
        on_control(again.click, lambda visit, *own: visit.read(_reading(*own)), *options)
        on_control(run.click, lambda visit: visit.run(learn))
        on_control(save_table.click, Visit.save_table, ending)
        on_control(save_classifier.click, lambda visit, texts: visit.save_classifier(learn, texts), with_examples)
        on_view(view.edit, lambda visit, event: visit.label(int(event.row), str(event.label)))
        on_view(view.select, lambda visit, event: visit.show(event.tab))
        on_view(view.next, lambda visit, event: visit.turn(int(event.pages)))
        on_view(view.cancel, _refuse_file)
    return page


def _step(title: str) -> None:
    gr.HTML(f"<h2>{title}</h2>", elem_classes="step", apply_default_css=False)


def _reading_options() -> list[Any]:
    """The inputs of `_reading`."""
    names = ("Text column", "Label column", "Sheet", "Encoding")
    return [
        *(gr.Textbox(label=name, placeholder="automatic", max_lines=1) for name in names),
        gr.Radio(list(_HEADERS), value="automatic", label="First row"),
        gr.Checkbox(True, label="Use the file's labels"),
    ]


def _reading(text: str, label: str, sheet: str, encoding: str, header: str, with_labels: bool) -> Reading:
    columns = Columns((text,) if text else (), None, (label,) if label else (), _HEADERS[header], encoding or None)
    return Reading(columns, sheet or None, with_labels)


def _refuse_file(visit: Visit, event: gr.EventData) -> None:
    visit.messages = [message("error", limits.too_large(event.name))]
