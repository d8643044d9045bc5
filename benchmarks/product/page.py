"""Measure the labelling page through its HTTP routes: a first run, each label after it, and a restart.

python -m benchmarks.product.page DATA

The file has 10,000 different short requests, of which 240 have labels of 30 classes. A second has the same rows ten
times over, so that it needs no more embedding, and shows what a label costs among 100,000 rows.
"""

import csv
import io
import resource
import secrets
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import numpy as np

from benchmarks.common import Row, draw, read_rows, record
from hf_fewshot.demo.server import Page, load_learner, serving

ROWS, CLASSES, SHOTS, LABELS = 10_000, 30, 8, 10
POLL_SECONDS = 0.08  # as the page's script does while it waits for guesses


class Browser:
    def __init__(self, page: Page) -> None:
        headers = {"X-Key": page.visitors.owner_key or ""}
        self.http = httpx.Client(base_url=f"{page.local_url}api/", headers=headers, timeout=600, trust_env=False)

    def ask(self, path: str, **body: Any) -> Any:
        return self.http.post(f"files/{self.file}/{path}", json=body).raise_for_status().json()

    def load(self, content: bytes) -> None:
        self.file = self.http.post("files?name=pile.csv", content=content).raise_for_status().json()["id"]
        self.wait("estimating", "ready")

    def wait(self, *stages: str) -> None:
        while (stage := self.ask("view", places=list(range(2, 27)))["progress"]["stage"]) not in stages:
            if stage == "failed":
                raise RuntimeError(self.ask("view")["progress"]["problem"])
            time.sleep(POLL_SECONDS * (5 if stage == "embedding" else 1))


def seconds(action: Callable[..., Any], /, *given: Any, **more: Any) -> np.ndarray:
    """By the clock, and of the processor. The first is larger where other programs have the core too."""
    start = time.perf_counter(), time.process_time()
    action(*given, **more)
    return np.subtract((time.perf_counter(), time.process_time()), start)


def labelling(browser: Browser, labels: dict[int, str]) -> dict[str, np.ndarray]:
    """Medians, each counted from the moment at which a label is sent."""
    times = []
    for place, label in labels.items():
        browser.wait("ready")
        saved = seconds(browser.ask, "edit", action="label", token=secrets.token_hex(), place=place, label=label)
        guessed = saved + seconds(browser.wait, "estimating", "ready")
        times.append((saved, guessed, guessed + seconds(browser.wait, "ready")))
    figures = dict(zip(("saved", "guessed", "estimated"), np.median(times, axis=0), strict=True))
    return figures | {
        "words": seconds(browser.ask, "rows", search="my card"),
        "meaning": seconds(browser.ask, "rows", search="a lost card", by="meaning"),
        "download": seconds(browser.http.post, f"files/{browser.file}/table", json={"ending": "csv"}),
    }


def as_csv(examples: list[Row], others: list[Row]) -> bytes:
    rows = [("text", "label"), *((it["text"], it["label"]) for it in examples), *((it["text"], "") for it in others)]
    csv.writer(file := io.StringIO()).writerows(rows)
    return file.getvalue().encode()


def main(data: Path) -> None:
    banking, more = (read_rows(data / "tasks" / task / "train.jsonl.gz") for task in ("banking77", "clinc150"))
    classes = dict(Counter(row["label"] for row in banking).most_common(CLASSES))
    examples = draw([row for row in banking if row["label"] in classes], lambda _: SHOTS, 0)
    taken = {row["text"] for row in examples}
    others = list({row["text"]: row for row in banking + more if row["text"] not in taken}.values())
    others = others[: ROWS - len(examples)]
    known = [(place, row["label"]) for place, row in enumerate(others, len(examples) + 2) if row["label"] in classes]
    files = {ROWS: as_csv(examples, others), 10 * ROWS: as_csv(examples, others + 9 * (examples + others))}

    learner, results = load_learner(None), {}
    with TemporaryDirectory() as folder:
        for size, content in files.items():
            with serving(learner, "127.0.0.1", 0, folder=Path(folder), with_owner=True) as page:
                first = seconds((browser := Browser(page)).load, content)
                assert browser.ask("view")["size"] == size
                figures = labelling(browser, dict(known[:: len(known) // LABELS][:LABELS]))
            with serving(learner, "127.0.0.1", 0, folder=Path(folder), with_owner=True) as page:
                figures["restart"] = seconds(Browser(page).load, content)
            if size == ROWS:
                figures |= {"first": first, "ratio": first / figures["guessed"]}
            figures["peak_gb"] = np.full(2, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
            for index, kind in enumerate(("by the clock", "of the processor")):
                results[f"{size:,} rows, {kind}"] = {
                    name: {"mean": round(it[index], 3)} for name, it in figures.items()
                }
    record("page", {"results": results})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
