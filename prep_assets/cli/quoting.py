"""Documents and their changes, as `explain` and `diff` print them."""

import unicodedata
from collections.abc import Sequence

from prep_assets.cli.terminal import say
from prep_assets.insight.changes import Change


def heading(title: str) -> None:
    say(f"\n{title}", "bold")


def quote(text: str, lead: str = "  │ ", style: str = "") -> None:
    """Every line is marked, so that a document cannot pass its text off as ours."""
    say("\n".join(lead + line for line in text.split("\n")), style)


def print_changes(changes: Sequence[Change]) -> None:
    for change in changes:
        say(f"    line {change.line:,}", "dim")
        for sign, text, style in (("-", change.before, "red"), ("+", change.after, "green")):
            if text is not None:
                quote("\n".join(map(_visible, text.split("\n"))), f"    {sign} ", style)


def _visible(line: str) -> str:
    """Cleaning mostly changes what cannot be seen."""
    body = line.strip()
    shown = (
        char.encode("unicode_escape").decode()
        if char == "\xa0" or unicodedata.category(char)[0] == "C"
        else char
        for char in body
    )
    indent = len(line) - len(line.lstrip())
    return "·" * indent + "".join(shown) + "·" * (len(line) - len(body) - indent) or "(blank line)"
