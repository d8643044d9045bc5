"""Run an example from the docs."""

import io
import re
from functools import partial


def run_example(code):
    """The lines that it prints, and those that the comments after its `print` calls promise."""
    printed = io.StringIO()  # by the example itself, without the Trainer's logs
    exec(code, {"print": partial(print, file=printed)})
    return printed.getvalue().splitlines(), re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)
