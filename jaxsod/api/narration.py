"""Showing a Python caller what a command would print."""

import contextlib
import logging
from collections.abc import Iterator


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm.auto import tqdm  # slow to import

        tqdm.write(record.getMessage())


@contextlib.contextmanager
def narrating() -> Iterator[None]:
    """Unless the program has given the logger "jaxsod" a handler or a level of its own."""
    log, handler = logging.getLogger("jaxsod"), _AboveTheBar()
    if log.handlers or log.level:
        yield
        return
    log.handlers, log.propagate, before = [handler], False, log.propagate
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.handlers, log.propagate = [], before
        log.setLevel(logging.NOTSET)
