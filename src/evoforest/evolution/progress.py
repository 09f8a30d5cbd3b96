"""A progress bar for a search, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from evoforest.evolution.loop import Callback, Record


@contextmanager
def progress_bar(generations: int) -> Iterator[Callback]:
    """Give a callback that advances the bar. It shows no fitness, which is not performance."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    with Progress(
        "Searching",
        BarColumn(),
        "generation {task.completed:.0f} of at most {task.total:.0f},",
        "{task.fields[evaluations]} candidates",
        TimeElapsedColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=generations, evaluations=0)

        def advance(record: Record) -> None:
            bar.update(task, completed=record["generation"], evaluations=record["evaluations"])

        yield advance
