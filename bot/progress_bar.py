"""A progress bar on standard error, for work that keeps a person at a terminal waiting."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


@contextmanager
def progress_bar(label: str) -> Iterator[Advance]:
    """Yields a function that takes the share done, from 0 to 1."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(label), total=1)
        yield lambda share: bar.update(task, completed=share)
