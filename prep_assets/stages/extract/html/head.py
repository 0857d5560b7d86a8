"""What a page says about itself. Replies are content in a thread and boilerplate under an article."""

import re
from itertools import chain, islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

_GENRES = (
    re.compile(
        r"forum|thread|/topics?/|viewtopic|discuss|discuz|communit|/questions?/|qapage|\bbbs|/comments/|/t/"
        r"|bulletin|论坛|論壇|社区|问答|贴吧"
    ),
    re.compile(r"article|blog|news|/20\d\d/|新闻"),
    re.compile(r"product|/shop|/item"),
    re.compile(r"collection|categor|itemlist"),
    re.compile(r"\bdocs?\b|documentation|manual|reference|wiki|文档"),
)
_SCHEMA_TYPE = re.compile(r'"@type": ?"(\w+)')


class Head(NamedTuple):
    title: str = ""
    description: str = ""
    genres: tuple[bool, ...] = (False,) * len(_GENRES)
    """Whether it hints at a thread, an article, a product, a listing, a manual."""


def read_head(body: LexborNode) -> Head:
    title = description = ""
    hints = []
    # A stray element ends the head early, and what was meant for it then opens the body.
    for node in chain((body.parser.head or body).iter(), islice(body.iter(), 60)):
        tag = node.tag
        if tag == "title":
            title = title or node.text()
        elif tag == "meta":
            attributes = node.attrs
            name = attributes.get("property") or attributes.get("name")
            if name in ("description", "og:description"):
                description = attributes.get("content") or description
            elif name in ("og:type", "og:url", "generator"):
                hints.append(attributes.get("content") or "")
        elif tag == "link" and node.attrs.get("rel") == "canonical":
            hints.append(node.attrs.get("href") or "")
        elif tag == "script" and node.attrs.get("type") == "application/ld+json":
            hints += _SCHEMA_TYPE.findall(node.text(), 0, 3000)
    title = " ".join(title[:300].split())
    hinted = " ".join([title[-30:], *hints])[:1000].lower()
    genres = tuple(genre.search(hinted) is not None for genre in _GENRES)
    return Head(title, " ".join(description[:300].split()), genres)
