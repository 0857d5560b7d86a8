"""How much of the text of HTML manuals extraction loses, and how much of their navigation it keeps.

    python -m benchmarks.extraction_manuals FOLDER [FOLDER ...] [--every N] [--show]

Manuals need no labels: their generators mark the navigation, and all the rest is wanted. A passage is a
paragraph, list item, term or heading. It counts as kept if its letters stand unbroken in the output.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

from benchmarks.extraction import ours
from prep_assets.text.decoding import decode_bytes

_PASSAGES = "p, li, dt, dd, h1, h2, h3, h4, h5, h6, div.para"
_NAVIGATION = (
    "nav, footer, [role=navigation], .navheader, .navfooter, .docnav, .footer, #footer, #banner, .toc, #toc, "
    ".toctree-wrapper, .sphinxsidebar, .nosearch, .nav-panel, #column2, #page-header, #quickview, .toplang, "
    ".bottomlang, .list-of-tables, .list-of-examples, .list-of-figures"
)
_NOT_LETTERS = re.compile(r"[\W_]+")


def passages(html: str) -> Iterator[tuple[str, bool]]:
    """The letters of each passage, and whether it is navigation. Other links may go or stay."""
    page = LexborHTMLParser(html)
    page.strip_tags(["script", "style", "noscript", "button"])
    navigation = {inner.mem_id for node in page.css(_NAVIGATION) for inner in node.traverse()}
    for node in page.css(_PASSAGES):
        text = _NOT_LETTERS.sub("", node.text())
        if text and all(inner.mem_id == node.mem_id for inner in node.css(f"{_PASSAGES}, pre, table")):
            linked = sum(len(_NOT_LETTERS.sub("", link.text())) for link in node.css("a[href]"))
            if node.mem_id in navigation or linked * 2 <= len(text):
                yield text, node.mem_id in navigation


def measure(path: Path, show: bool) -> Counter[str]:
    html = decode_bytes(path.read_bytes(), None)
    output, found = _NOT_LETTERS.sub("", ours(html)), list(passages(html))
    wanted = [text for text, is_navigation in found if not is_navigation]
    lost = [text for text in wanted if text not in output]
    # A table of contents repeats the headings, which are rightly in the output.
    body = "\n".join(wanted)
    navigation = [text for text, is_navigation in found if is_navigation and text not in body]
    if show and lost:
        print(f"  {path.name}: {len(lost)} lost, such as {max(lost, key=len)[:70]}")
    return Counter(
        pages=1,
        harmed=sum(map(len, lost)) > 0.01 * len(body),
        wanted=sum(map(len, wanted)),
        lost=sum(map(len, lost)),
        navigation=sum(map(len, navigation)),
        kept=sum(len(text) for text in navigation if text in output),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=1, help="use every Nth page")
    parser.add_argument("--show", action="store_true", help="name each page that loses text")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        paths = sorted(path for path in folder.rglob("*.html") if path.is_file())[:: arguments.every]
        total = sum((measure(path, arguments.show) for path in paths), Counter[str]())
        print(
            f"{folder.name}: {total['lost'] / max(total['wanted'], 1):.2%} of the text lost, over 1% on "
            f"{total['harmed']} of {total['pages']} pages; "
            f"{total['kept'] / max(total['navigation'], 1):.0%} of the navigation kept"
        )


if __name__ == "__main__":
    main()
