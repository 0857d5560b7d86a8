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
from prep_assets.insight.charts import figure
from prep_assets.insight.excerpts import compact
from prep_assets.insight.report.facts import report_facts
from prep_assets.pipeline.corpus import Corpus
from prep_assets.store.files import write_bytes
from prep_assets.store.pages import generator_tag, refuse_to_overwrite


def execute(options: Namespace) -> None:
    corpus = Corpus.open(options.project)
    path = (
        Path(options.output).expanduser() if options.output else corpus.project.path.with_name("report.html")
    )
    refuse_to_overwrite(path, "report")  # before the work, and again after it
    page = render(report_facts(corpus))
    refuse_to_overwrite(path, "report")
    write_bytes(path, page.encode())
    say(str(path))


def render(facts: dict[str, Any]) -> str:
    folder = files("prep_assets.insight.report")
    style = (folder / "style.css").read_text("utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"figure": figure, "percent": _percent, "chart": _chart, "compact": compact}
    template = environment.from_string((folder / "page.html.jinja").read_text("utf-8"))
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return (
        inert(
            template.render(facts, mark=generator_tag("report"), style=style, style_hash=style_hash)
        ).lstrip()
        + "\n"
    )


def _percent(part: float, whole: float = 1) -> str:
    share = part / whole if whole else 0
    return f"{share:.3%}" if 0 < share < 0.0005 else f"{share:.1%}"


def _chart(svg: str) -> Markup:
    """The charts escape their own labels. Inside HTML they need no namespace."""
    return Markup(f'<div class="chart">{re.sub(" xmlns=[^ ]*", "", svg, count=1)}</div>')
