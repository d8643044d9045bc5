"""Time the command line on a messy export, a huge text, and input past each limit, under caps on memory and time.

python -m benchmarks.product.files DATA
"""

import gzip
import sys
import zipfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import MODEL, draw, read_rows, record, scratch_folder
from benchmarks.product.commands import run, write
from hf_fewshot import limits

ROWS = 100_000
_LINE = b"a" * (2**20 - 1) + b"\n"


def write_ordinary(source: Path) -> dict[str, str]:
    rows = read_rows(source / "train.jsonl.gz")
    write("examples.csv", [("text", "label"), *((row["text"], row["label"]) for row in draw(rows, lambda _: 8, 0))])
    texts = islice(cycle(row["text"].encode("cp1252", "replace").decode("cp1252") for row in rows), ROWS)
    table = [(f"{row:06}", text if row % 7 else f'Grüße;\n"{text}"') for row, text in enumerate(texts)]
    write("clean.csv", [("id", "text"), *table])
    spaced = (line for row in table for line in [row, *[("", ""), ()] * row[0].endswith("00")])
    write("messy.csv", [("Export für März",), (), ("id", "text"), *spaced], "cp1252", ";")
    write("short.csv", [("id", "text"), (1, "Where is my card?")])
    write("huge.csv", [("id", "text"), (1, "Where is my card, please? " * 200_000)])
    return {
        "clean.csv": f"{ROWS:,} rows, clean, on onnx-int8",
        "messy.csv": f"{ROWS:,} rows, messy, on onnx-int8",
        "short.csv": "one short text",
        "huge.csv": "one text of 5 MB",
    }


def write_excessive() -> dict[str, str]:
    lines = limits.UNPACKED_BYTES // len(_LINE) + 1
    Path("packed.csv.gz").write_bytes(gzip.compress(_LINE) * lines)
    with zipfile.ZipFile("packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:  # noqa: SIM117
        with book.open("xl/sharedStrings.xml", "w", force_zip64=True) as member:
            member.writelines([_LINE] * lines)
    for name, start, block, end in [
        ("cell.csv", b'text,label\n"', _LINE, b'",x\n'),
        ("line.csv", b"text,label\n", b"a" * len(_LINE), b",x\n"),
        ("document.json", b'[\n"', _LINE, b'"]'),
    ]:
        with Path(name).open("wb") as file:
            file.writelines([start, *[block] * 300, end])
    write("columns.csv", [["text", *range(100_000)]] * 2)
    write("classes.csv", [("text", "label"), *(("a text", row) for row in range(limits.CLASSES + 1))])
    write("many.csv", [("text", "label"), *(("a text", row % 2) for row in range(limits.EXAMPLES + 1))])
    return {
        "cell.csv": "a cell of 300 MB",
        "line.csv": "a line of 300 MB",
        "document.json": "a JSON document of 300 MB",
        "columns.csv": "100,001 columns",
        "packed.csv.gz": "a gzipped file past the limit",
        "packed.xlsx": "a workbook past the limit",
        "classes.csv": "one class too many",
        "many.csv": "one example too many",
    }


def main(data: Path) -> None:
    results = {}
    for name, title in write_excessive().items():
        results[f"refused: {title}"], status, notes = run("fit", name, "-o", "saved", capped=True)
        if status != 2 or "the limit" not in notes:
            sys.exit(f"{name} was not refused by its limit: {notes}")
    for name, title in write_ordinary(data / "tasks/banking77").items():
        options = ["--examples", "examples.csv", "--model", MODEL, *["--backend", "onnx-int8"] * ("rows" in title)]
        results[title], status, notes = run("classify", name, *options, "-o", f"labelled-{name}")
        if status:
            sys.exit(notes)
    if Path("labelled-clean.csv").read_bytes() != Path("labelled-messy.csv").read_bytes():
        sys.exit("The messy export gave another output than its clean twin.")
    record("files", {"results": results})


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    with scratch_folder():
        main(folder)
