"""Progress, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn


class Bar:
    def __init__(self, progress: Progress, title: str) -> None:
        self.progress, self.title = progress, title
        self.task = progress.add_task(title, total=1)
        self.tenths = 0

    def advance(self, done: float) -> None:
        self.progress.update(self.task, completed=done)
        # A log cannot redraw a bar, so it gets a line for each tenth.
        if self.progress.disable and int(10 * done) != self.tenths:
            self.tenths = int(10 * done)
            self.say(f"{self.title}: {min(done, 1):.0%}")

    def say(self, message: str) -> None:
        self.progress.console.print(message, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Bar]:
    console = Console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=3600,
    ) as progress:
        yield Bar(progress, title)
