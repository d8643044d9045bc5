"""`hf-fewshot demo` as a Hugging Face Space."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

MODEL = None  # the default, or a shipped name or Hub id
WORK = Path(os.environ.get("WORK_FOLDER", "~/hf-fewshot-work")).expanduser()  # where visitors' work is kept

with TemporaryDirectory() as folder:
    # The package comes from the wheel beside this file. It is pure Python, so unpacking installs it.
    if len(wheels := list(Path(__file__).parent.glob("hf_fewshot-*.whl"))) != 1:
        sys.exit("Put one wheel of hf-fewshot beside app.py, as README.md says.")
    with ZipFile(wheels[0]) as wheel:
        wheel.extractall(folder)
    sys.path.insert(0, folder)

    from hf_fewshot.demo.server import load_learner, serving, wait

    # A Space says where to listen in GRADIO_SERVER_NAME. Elsewhere it is the loopback address.
    host = os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1")
    with serving(load_learner(MODEL), host, None, folder=WORK) as demo:
        print(f"The demo is at {demo.local_url}", flush=True)
        wait(demo)
