"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(description: str, total: int, show: bool) -> Iterator[Callable[[int], None]]:
    """Yields a function that takes how many more are done."""
    if not show:
        yield lambda count: None
        return

    from rich import console, progress

    class Rate(progress.ProgressColumn):
        def render(self, task: progress.Task) -> str:
            seconds = task.finished_time or task.elapsed
            return f"{task.completed / seconds:,.0f}/s" if seconds and task.completed else ""

    counts = progress.MofNCompleteColumn(), Rate(), progress.TimeRemainingColumn(elapsed_when_finished=True)
    columns, screen = ("{task.description:9}", progress.BarColumn(), *counts), console.Console(stderr=True)
    with progress.Progress(*columns, console=screen, redirect_stdout=False) as bar:
        job = bar.add_task(description, total=total)
        yield lambda count: bar.update(job, completed=min(total, bar.tasks[0].completed + count))
