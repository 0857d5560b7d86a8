"""A page as flat lists: its blocks of text in reading order, and the elements that hold them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from prep_assets.stages.extract.html.head import Head

PROSE, CODE, TABLE, FORMULA = range(4)


class Block(NamedTuple):
    text: str
    """Markdown, without the marks of the heading, list or quotation that it stands in."""
    kind: int
    element: int
    linked: int
    """How many of its characters are in links."""
    names: str
    """The class names of its first few inline elements."""


@dataclass(slots=True)
class Element:
    """A block-level element with some text in it. Its blocks are `blocks[start:end]`."""

    tag: str
    node: LexborNode
    parent: int
    hidden: bool
    start: int
    end: int = 0
    names: str = ""
    """Its tag, class, id and role, for the model."""

    def number(self, attribute: str, default: int) -> int:
        value = (self.node.attributes.get(attribute) or "").strip()
        return int(value) if value.isdecimal() and len(value) < 12 else default


@dataclass(slots=True)
class Outline:
    blocks: list[Block] = field(default_factory=list)
    elements: list[Element] = field(default_factory=list)
    """In document order. The first is the body, and is its own parent."""
    head: Head = field(default_factory=Head)
