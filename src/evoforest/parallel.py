"""One ordered map, over threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


def worker_count(n_jobs: int | None) -> int:
    """How many items a map called from here would run at once."""
    return n_jobs if n_jobs and n_jobs > 0 else os.cpu_count() or 1


def ordered_map(
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    *,
    n_jobs: int | None,
    local: bool = False,
) -> Iterator[Result]:
    """Yield `function(shared, item)` for each item, in order."""
    with ThreadPoolExecutor(worker_count(n_jobs)) as pool:
        yield from pool.map(lambda item: function(shared, item), items)
