"""`prep report`."""

import base64
import hashlib
import re
from argparse import Namespace
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from prep_assets.cli.terminal import inert, say
from prep_assets.errors import PrepError
from prep_assets.insight.charts import figure
from prep_assets.insight.excerpts import compact
from prep_assets.insight.report.facts import report_facts
from prep_assets.pipeline.corpus import Corpus
from prep_assets.store.files import write_bytes

_MARK = '<meta name="generator" content="prep report">'
_MARK_WITHIN_BYTES = 200


def execute(options: Namespace) -> None:
    corpus = Corpus.open(options.project)
    path = (
        Path(options.output).expanduser() if options.output else corpus.project.path.with_name("report.html")
    )
    _refuse_to_overwrite(path)  # before the work, and again after it
    page = render(report_facts(corpus))
    _refuse_to_overwrite(path)
    write_bytes(path, page.encode())
    say(str(path))


def _refuse_to_overwrite(path: Path) -> None:
    if path.is_file() and not path.is_symlink():
        with path.open("rb") as file:
            if _MARK.encode() in file.read(_MARK_WITHIN_BYTES):
                return
    if path.exists() or path.is_symlink():
        raise PrepError(f"{path} is not a report that prep wrote, so it stays. Name another file with `-o`.")


def render(facts: dict[str, Any]) -> str:
    folder = files("prep_assets.insight.report")
    style = (folder / "style.css").read_text("utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"figure": figure, "percent": _percent, "chart": _chart, "compact": compact}
    template = environment.from_string((folder / "page.html.jinja").read_text("utf-8"))
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return inert(template.render(facts, mark=_MARK, style=style, style_hash=style_hash)).lstrip() + "\n"


def _percent(part: float, whole: float = 1) -> str:
    share = part / whole if whole else 0
    return f"{share:.3%}" if 0 < share < 0.0005 else f"{share:.1%}"


def _chart(svg: str) -> Markup:
    """The charts escape their own labels. Inside HTML they need no namespace."""
    return Markup(f'<div class="chart">{re.sub(" xmlns=[^ ]*", "", svg, count=1)}</div>')
