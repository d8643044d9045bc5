"""The most that is taken. Past a limit, input is refused before it can use up the memory or the time."""

CELL_CHARACTERS = 16_000_000
LINE_CHARACTERS = 32_000_000
COLUMNS = 16_384  # as in Excel
SHEET_ROWS, SHEET_CELL_CHARACTERS = 1_048_576, 32_767  # the most that Excel holds
UNPACKED_BYTES = 2 * 10**9  # of a workbook, a Parquet file or a gzipped file
DOCUMENT_CHARACTERS = 250_000_000  # of JSON that is not JSON Lines, since that is parsed whole
CLASSES = 5_000
EXAMPLES = 250_000
WINDOWS = 16  # in which one text is read


def check_task_size(examples: int, classes: int) -> None:
    if examples > EXAMPLES:
        raise ValueError(f"There are more than {EXAMPLES:,} examples, which is the limit. Use a sample of them.")
    if classes > CLASSES:
        raise ValueError(f"There are more than {CLASSES:,} classes, which is the limit. Are these really the labels?")
