"""Printing: results to standard output, all else to standard error. Users' text stays text."""

import json
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hsface.cli.hints import with_hints
from hsface.errors import logged_problem


def plain(text: str) -> str:
    """The text with anything that a terminal would act on spelt out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def print_result(line: str = "") -> None:
    print(plain(with_hints(line)), flush=True)


def print_message(message: str) -> None:
    print(plain(with_hints(message)), file=sys.stderr, flush=True)


class _MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(logged_problem(record))


_HANDLER = _MessageHandler(logging.WARNING)


def print_log_messages() -> None:
    """Print the library's warnings, which it gives through logging."""
    logging.getLogger("hsface").addHandler(_HANDLER)


def print_json(record: dict[str, Any]) -> None:
    print(json.dumps(record, allow_nan=False), flush=True)


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], note: str = "") -> None:
    """Columns as wide as their cells, never cut or wrapped, so that the table can be piped."""
    from rich.cells import cell_len, set_cell_size

    lines = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print_result(title)
    for line in lines:
        print_result("  ".join(map(set_cell_size, line, widths)).rstrip())
    if note:
        print_result(note)
    print_result()


@contextmanager
def progress_bar(total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar. The bar shows only on a terminal."""
    if total == 1 or not sys.stderr.isatty():
        yield lambda count: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    with Progress(
        *(BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as progress:
        task = progress.add_task("", total=total)
        yield lambda count: progress.advance(task, count)
