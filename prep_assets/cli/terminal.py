"""Writing to a terminal, where a document's text must not be taken for an escape sequence or for markup."""

import re
import sys
from collections.abc import Iterable, Sequence

import orjson
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Control characters, and the marks that turn the direction of the text around them.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    return _ACTIVE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def console(*, stderr: bool = False) -> Console:
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr, markup=False, highlight=False, emoji=False, width=None if is_terminal else 160
    )


def say(message: str, style: str = "", *, stderr: bool = False) -> None:
    console(stderr=stderr).print(Text(inert(message), style), soft_wrap=True)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, stderr: bool = False) -> None:
    cells = list(rows)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for number, name in enumerate(header):
        is_number = any(isinstance(row[number], int | float) for row in cells)
        table.add_column(inert(name), justify="right" if is_number else "left", overflow="fold")
    for row in cells:
        table.add_row(
            *(f"{cell:,}" if isinstance(cell, int | float) else inert(str(cell or "")) for cell in row)
        )
    console(stderr=stderr).print(table)


def reasons(dropped: dict[str, int], most: int = 4) -> str:
    shown = [f"{reason} {count:,}" for reason, count in list(dropped.items())[:most]]
    rest = sum(list(dropped.values())[most:])
    return ", ".join([*shown, f"other {rest:,}"] if rest else shown)


def note(message: str) -> None:
    """For the person watching, and no part of the result."""
    say(message, "yellow", stderr=True)


def size(count: float) -> str:
    units = ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB"))
    return next((f"{count / unit:.1f} {name}" for unit, name in units if count >= unit), f"{count:.0f} B")
