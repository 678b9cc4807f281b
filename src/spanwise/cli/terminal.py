"""What the commands show: results on stdout, progress and complaints on stderr."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from spanwise import Model


def one_line(text: object) -> str:
    """Text from a user's file, with no control character left to drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def complain(message: str) -> None:
    print(one_line(message), file=sys.stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns that are never wrapped or cut, so that they can be piped."""
    lines = [[one_line("" if cell is None else cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_frame(frame: "pd.DataFrame") -> None:
    cells = frame.round(3).astype(object)
    print_table(list(frame), cells.where(cells.notna(), None).to_numpy().tolist())


def print_model(path: Path, model: "Model") -> None:
    print_table(["model", f"{path} ({model.method.name})"], model.describe().items())


@contextmanager
def bars() -> Iterator[None]:
    """Draw a bar for each task that the library announces."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    from spanwise.records import progress

    @contextmanager
    def bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
        display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
        # Tasks inside this one stay silent: one bar at a time.
        with display, progress.listening(None):
            task = display.add_task(escape(description), total=total)
            yield lambda amount: display.advance(task, amount)

    with progress.listening(bar):
        yield
