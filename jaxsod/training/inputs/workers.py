"""Making batches in other processes."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cloudpickle
import cv2
import loky

from jaxsod.parallel import core_count, ordered_map

_MOST_WORKERS = 16


def process_map(function: Callable[[int], Any], positions: Iterable[int]) -> Iterator[Any]:
    """In order. Unlike Grain's workers, loky's do not run the user's script again as they start."""
    workers = min(max(core_count() - 2, 1), _MOST_WORKERS)
    # As bytes, so that no worker waits for the imports of the one before.
    start = cloudpickle.dumps(function), os.getpid()
    with loky.ProcessPoolExecutor(workers, initializer=_start, initargs=start) as pool:
        yield from ordered_map(_call, positions, pool, ahead=2 * workers)


def _start(function: bytes, parent: int) -> None:
    global _function
    for number in (signal.SIGINT, signal.SIGTERM):  # the parent answers these, by saving first
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    cv2.setNumThreads(0)  # the workers already fill the cores
    _function = pickle.loads(function)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _call(position: int) -> Any:
    return _function(position)


_function: Callable[[int], Any]
