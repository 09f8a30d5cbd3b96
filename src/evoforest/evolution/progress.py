"""A progress bar for a search, on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from evoforest.evolution.loop import Callback, Record

_WIDTH = 20


@contextmanager
def progress_bar(generations: int) -> Iterator[Callback]:
    """Give a callback that advances the bar. It shows no fitness, which is not performance."""
    start = time.monotonic()

    def advance(record: Record) -> None:
        done = int(record["generation"])
        bar = "#" * (_WIDTH * done // max(done, generations))
        # Plain text, because in a notebook Rich's bar needs ipywidgets and otherwise only warns.
        sys.stderr.write(
            f"\r[{bar:{_WIDTH}}] generation {done} of at most {generations}, "
            f"{record['evaluations']:,} candidates, {time.monotonic() - start:.0f} s"
        )
        sys.stderr.flush()

    try:
        yield advance
    finally:
        sys.stderr.write("\n")
