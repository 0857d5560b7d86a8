"""The one Markdown writer. Prose is written as it stands, without backslash escapes."""

from collections.abc import Iterable
from typing import NamedTuple

from prep_assets.stages.extract.html.blocks import read_outline
from prep_assets.stages.extract.html.outline import CODE, PROSE, Element, Outline

_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_MAX_NESTING = 12
"""Lists and quotations deeper than this are not indented further, so that output stays linear in size."""


class _Place(NamedTuple):
    containers: tuple[int, ...] = ()
    """The list items and quotations around an element, outermost first."""
    heading: str = ""
    outer_list: int = -1


def html_to_markdown(html: str) -> str:
    """All the visible text of a document or fragment. Raises `Dropped` past the parser's limits."""
    outline = read_outline(html)
    return write_markdown(outline, visible_blocks(outline))


def visible_blocks(outline: Outline) -> list[int]:
    return [i for i, block in enumerate(outline.blocks) if not outline.elements[block.element].hidden]


def write_markdown(outline: Outline, chosen: Iterable[int]) -> str:
    elements = outline.elements
    places = {0: _Place()}
    indents: dict[int, str] = {}
    next_numbers: dict[int, int] = {}
    parts: list[str] = []
    previous, previous_kind = _Place(), PROSE
    for index in chosen:
        text, kind, element, _, _ = outline.blocks[index]
        place = places.get(element) or _find_place(elements, element, places)
        if place.heading and kind == PROSE:
            text = place.heading + text.replace("\n", " ")
        gap = "\n\n"
        # A fence stays at the margin even inside a list, since indenting it would change the code's bytes.
        if place.containers and kind != CODE:
            first = rest = shared = ""
            opens_item = False
            for container in place.containers:
                if container in indents:
                    first += indents[container]
                    shared = first
                else:
                    marker = _marker(elements, container, next_numbers)
                    opens_item = opens_item or marker != "> "
                    indents[container] = marker if marker == "> " else " " * len(marker)
                    first += marker
                rest += indents[container]
            text = first + text.replace("\n", "\n" + rest)
            if opens_item and place.outer_list == previous.outer_list and previous_kind == PROSE:
                gap = "\n"
            elif previous_kind != CODE:
                gap = f"\n{shared.rstrip()}\n"
        parts += (gap, text)
        previous, previous_kind = place, kind
    return "".join(parts[1:])


def _find_place(elements: list[Element], index: int, places: dict[int, _Place]) -> _Place:
    path = []
    while index not in places:
        path.append(index)
        index = elements[index].parent
    place = places[index]
    for index in reversed(path):
        tag = elements[index].tag
        if tag in _HEADINGS:
            place = _Place(place.containers, _HEADINGS[tag], place.outer_list)
        elif tag in ("li", "blockquote") and len(place.containers) < _MAX_NESTING:
            outer = elements[index].parent if tag == "li" and place.outer_list < 0 else place.outer_list
            place = _Place((*place.containers, index), "", outer)
        elif tag == "p" and place.heading and elements[index].start > elements[elements[index].parent].start:
            place = place._replace(heading="")  # after a heading that was never closed
        elif tag in ("ul", "ol") and (item := _item_before(elements, index)) and len(place.containers) < 4:
            outer = elements[index].parent if place.outer_list < 0 else place.outer_list
            place = _Place((*place.containers, item), "", outer)
        places[index] = place
    return place


def _item_before(elements: list[Element], index: int) -> int:
    """Editors nest a list by putting it after its item, not in it. Gives that item, or 0."""
    parent = elements[index].parent
    if elements[parent].tag not in ("ul", "ol"):
        return 0
    item = index - 1
    while item > parent and elements[item].parent != parent:
        item = elements[item].parent
    return item if item > parent and elements[item].tag == "li" else 0


def _marker(elements: list[Element], index: int, next_numbers: dict[int, int]) -> str:
    item = elements[index]
    if item.tag == "blockquote":
        return "> "
    owner = elements[item.parent]
    if owner.tag != "ol":
        return "- "
    number = item.number("value", next_numbers.get(item.parent, owner.number("start", 1)))
    next_numbers[item.parent] = number + 1
    return f"{number}. "
