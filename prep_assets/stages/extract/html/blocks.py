"""One walk over the parsed page, which cuts it into blocks. It takes two fifths of extraction's time."""

import re

from selectolax.lexbor import LexborNode

from prep_assets.stages.extract.html import code, formulas, roles
from prep_assets.stages.extract.html.head import read_head
from prep_assets.stages.extract.html.outline import CODE, FORMULA, PROSE, Block, Element, Outline
from prep_assets.stages.extract.html.roles import BLOCK, INLINE, LINK, SKIP
from prep_assets.stages.extract.html.tables import close_table
from prep_assets.stages.extract.html.tree import as_utf8, parse

_Attributes = dict[str, str | None]

_KEPT_EMPTY = frozenset({"td", "th", "tr"})
_BR = "\0"
"""Stands for `<br>` while white space is collapsed. The parser lets no NUL through."""

_HIDING_STYLE = re.compile(r"display: ?none", re.I)
_EXPONENT = re.compile(r"[-+−]?(?:\d{1,4}(?:\.\d+)?|[a-zA-Z])?(?:[-+−/]\w?)?")
_SEAM = re.compile(r"[a-z0-9:)%!?][A-Z$£€]|[a-z][0-9]")
"""Where two styled elements meet like this, the style sheet sets them apart: "Price" and "$10"."""
_ALL_CODE = re.compile(r"(?:`[^`]++`\s?)++")
_TYPESETTERS = (b"MathJax", b"mathjax", b"katex", b"KaTeX")


def read_outline(html: str | bytes, skip_furniture: bool = False) -> Outline:
    """With `skip_furniture`, menus and footers are passed over: they are much of a page's nodes."""
    data = as_utf8(html)
    body = parse(data)
    walk = _Walk(body, skip_furniture)
    walk.run()
    if skip_furniture:
        walk.outline.head = read_head(body)
    blocks = walk.outline.blocks
    delimited = [i for i, b in enumerate(blocks) if ("\\" in b.text or "[/" in b.text) and b.kind != CODE]
    if delimited and any(name in data for name in _TYPESETTERS):
        for i in delimited:
            text = formulas.with_dollars(blocks[i].text)
            alone = text.startswith("$$") and text.endswith("$$")
            blocks[i] = blocks[i]._replace(text=text, kind=FORMULA if alone else blocks[i].kind)
    return walk.outline


def _collapsed(pieces: list[str]) -> str:
    text = "".join(pieces).strip()
    # Of all white space only the space is printable, and testing is several times faster than splitting.
    return text if "  " not in text and text.isprintable() else " ".join(text.split())


def _is_code_by_line(outline: Outline, index: int) -> bool:
    """Whether an element is a listing written as a `div` of inline code for each line."""
    elements, start = outline.elements, outline.elements[index].start
    if len(outline.blocks) - start < 3 or elements[-1].parent != index or elements[index].tag != "div":
        return False
    lines = outline.blocks[start:]
    return all(elements[line.element].tag == "div" and _ALL_CODE.fullmatch(line.text) for line in lines)


class _Walk:
    def __init__(self, body: LexborNode, skip_furniture: bool) -> None:
        self.outline = Outline([], [Element("body", body, 0, False, 0, names="body")])
        # Each look into a menu that proves to be none reads its subtree, so nested ones must run out.
        self.menu_doubts_left = 100 if skip_furniture else 0
        self.current = 0
        # The block being gathered: its text, the part of that in links, and its inline class names.
        self.pieces: list[str] = []
        self.linked: list[str] = []
        self.names: list[str] = []

    def run(self) -> None:
        # Long, and with no recursion: a call costs as much as a node does, and pages nest thousands deep.
        blocks, elements = self.outline.blocks, self.outline.elements
        pieces, linked, inline_names = self.pieces, self.linked, self.names
        role_of_id, is_ordinary = roles.SPECIAL_IDS.get, roles.SPECIAL_NAMES.isdisjoint
        # By lexbor's number for each tag, since to ask a node for its name makes a new string.
        tags_met: dict[int, tuple[str, int]] = {}
        ordinary_classes: set[str] = set()
        stack: list[tuple[LexborNode, int, _Attributes]] = []
        links = 0
        # The number of pieces when an inline element last ended, and when another began right there.
        closed_at = seam_at = -1
        node = elements[0].node.first_child
        while True:
            if node is None:
                if not stack:
                    break
                node, role, attributes = stack.pop()
                if role == BLOCK:
                    self.close_element(attributes)
                    closed_at = seam_at = -1
                else:
                    closed_at = len(pieces)
                    if role == LINK:
                        links -= 1
                node = node.next
                continue

            if node.is_text_node:
                if pieces or not node.is_empty_text_node:
                    text = node.text_content or ""
                    if seam_at == len(pieces) > 0 and _SEAM.fullmatch(pieces[-1][-1:] + text[:1]):
                        pieces.append(" ")
                    pieces.append(text)
                    if links:
                        linked.append(text)
                node = node.next
                continue

            try:
                tag, role = tags_met[node.tag_id]
            except KeyError:
                tag = node.tag or ""
                tag, role = tags_met[node.tag_id] = tag, roles.ROLES.get(tag, INLINE)
            if role > BLOCK and (role == SKIP or (role := self.read_whole(node, role)) == SKIP):
                node = node.next
                continue
            child = node.first_child
            if child is None and (role != BLOCK or not (pieces or tag in _KEPT_EMPTY)):
                node = node.next
                continue

            attributes = node.attributes
            names = attributes.get("class")
            special = role_of_id(attributes.get("id") or attributes.get("role"))
            if names and names not in ordinary_classes:
                if is_ordinary(names.split()):
                    ordinary_classes.add(names)
                else:
                    special = roles.role_of_class(names)
            if special and self.read_whole(node, special) == SKIP:
                node = node.next
                continue
            hidden = "hidden" in attributes
            if style := attributes.get("style"):
                hidden = hidden or ("none" in style and _HIDING_STYLE.search(style) is not None)
                if tag == "div" and "pre" in style and code.is_styled_as_code(style):
                    self.add_code(node, roles.LISTING)
                    node = node.next
                    continue

            if role == BLOCK and not (pieces and tag == "button"):
                if pieces:
                    self.end_block()
                closed_at = seam_at = -1
                parent = self.current
                self.current = len(elements)
                hidden = hidden or elements[parent].hidden
                elements.append(Element(tag, node, parent, hidden, len(blocks)))
            elif hidden and "-" not in tag:
                node = node.next
                continue
            else:
                role = LINK if role == BLOCK or "href" in attributes else INLINE
                links += role == LINK
                if names and len(inline_names) < 3:
                    inline_names.append(names)
                if (names or role == LINK) and closed_at == len(pieces):
                    seam_at = closed_at
            stack.append((node, role, attributes))
            node = child
        self.end_block()
        elements[0].end = len(blocks)

    def close_element(self, attributes: _Attributes) -> None:
        if self.pieces:
            self.end_block()
        blocks, elements, index = self.outline.blocks, self.outline.elements, self.current
        element = elements[index]
        tag, self.current = element.tag, element.parent
        if element.start == len(blocks):
            if tag not in _KEPT_EMPTY:
                del elements[index:]
                return
        elif tag == "table":
            close_table(self.outline, index)
        elif blocks[-1].text[0] == "`" and _is_code_by_line(self.outline, index):
            del blocks[element.start :], elements[index + 1 :]
            self.current = index
            self.add_code(element.node, roles.LISTING)
            self.current = element.parent
        element.end = len(blocks)
        if attributes:
            get = attributes.get
            tag = f"{tag} {get('class', '')} {get('id', '')} {get('role', '')} {get('itemprop', '')}"[:120]
        element.names = tag

    def end_block(self) -> None:
        text = _collapsed(self.pieces)
        linked, names = 0, ""
        if self.linked:
            linked = len(text) if self.linked == self.pieces else len(_collapsed(self.linked))
            self.linked.clear()
        if self.names:
            names = " ".join(self.names)
            self.names.clear()
        self.pieces.clear()
        if _BR in text:
            lines = "\n".join(line.strip() for line in text.split(_BR))
            for part in lines.split("\n\n"):
                if paragraph := part.strip():
                    share = linked * len(paragraph) // len(lines)
                    self.outline.blocks.append(Block(paragraph, PROSE, self.current, share, names))
        elif text.strip("\u200b\ufeff"):
            self.outline.blocks.append(Block(text, PROSE, self.current, linked, names))

    def add_block(self, text: str, kind: int) -> None:
        self.end_block()
        self.outline.blocks.append(Block(text, kind, self.current, 0, ""))

    def read_whole(self, node: LexborNode, role: int) -> int:
        """Deal with an element that is not plain markup. Gives SKIP, or the role in which to enter it."""
        if role in (SKIP, roles.UNSEEN):
            return SKIP
        if role == roles.IMAGE:
            self.add_formula(formulas.image_formula(node))
        elif role == roles.BREAK:
            if self.pieces:
                self.pieces.append(_BR)
        elif role == roles.SCRIPT:
            self.add_formula(formulas.script_formula(node))
        elif role == roles.RULE:
            self.end_block()
        elif role in (roles.FURNITURE, roles.MENU):
            if not self.menu_doubts_left:
                return BLOCK
            if not roles.is_furniture(node, by_name=role == roles.MENU):
                self.menu_doubts_left -= 1
                return BLOCK
            self.end_block()
        elif role == roles.NUMBERS:
            return SKIP if code.is_gutter(node) else INLINE
        elif role == roles.MATH:
            return SKIP if self.add_formula(formulas.typeset_formula(node)) else INLINE
        elif role == roles.RAISED:
            return self.add_raised(node)
        else:
            return self.add_code(node, role)
        return SKIP

    def add_formula(self, formula: formulas.Formula | None) -> bool:
        if formula is not None and (text := formula.markdown()):
            if formula.display:
                self.add_block(text, FORMULA)
            else:
                self.pieces.append(text)
        return formula is not None

    def add_raised(self, node: LexborNode) -> int:
        """Mark exponents and indices, or 10<sup>6</sup> would read as 106."""
        child = node.first_child
        if child is None or not self.pieces or (child.first_child is not None and child.tag == "a"):
            return INLINE
        text = node.text().strip()
        follows_term = self.pieces[-1][-1:].isalnum() or self.pieces[-1].endswith(")")
        if not (text and follows_term and _EXPONENT.fullmatch(text)):
            return INLINE
        mark = "^" if node.tag == "sup" else "_"
        self.pieces.append(mark + (text if text.isalnum() else f"{{{text}}}"))
        return SKIP

    def add_code(self, node: LexborNode, role: int) -> int:
        if role == roles.MAYBE_LISTING and not code.is_listing(node):
            return INLINE
        if role == roles.INLINE_CODE:
            child = node.first_child
            if child is not None and child.next is None and "\n" not in (text := child.text_content or "\n"):
                self.pieces.append(code.inline_code(text))
                return SKIP
            if node.css_first("pre") is not None:
                return INLINE
        text = code.listing_text(node)
        if role == roles.INLINE_CODE and (
            "\n" not in text or (self.pieces and node.css_first("br, div") is None)
        ):
            self.pieces.append(code.inline_code(node.text()))
        elif text:
            self.add_block(code.fenced(text, code.language_of(node)), CODE)
        return SKIP
