"""Running a function over many files on all cores, in order and in bounded memory."""

import collections
import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import loky


@functools.cache
def core_count() -> int:
    """Within the process's affinity, its container's quota, and Windows's limit on workers."""
    return loky.cpu_count()


def ordered_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], executor: Executor, ahead: int
) -> Iterator[Result]:
    """Like `executor.map`, but with at most `ahead` results waiting."""
    pending: collections.deque[Future[Result]] = collections.deque()
    for item in items:
        pending.append(executor.submit(function, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], most_threads: int = 16
) -> Iterator[Result]:
    threads = min(core_count(), most_threads)
    with ThreadPoolExecutor(threads) as executor:
        yield from ordered_map(function, items, executor, ahead=threads)


def is_watched() -> bool:
    """Whether output goes to a terminal or a notebook, and not to a log file."""
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def progress[Item](items: Iterable[Item], title: str, total: int) -> Iterable[Item]:
    if not is_watched():
        return items
    from tqdm.auto import tqdm  # slow to import

    return tqdm(items, desc=title, total=total, leave=False, unit="image")
