"""One walk over the parsed page, which cuts it into blocks. This loop is a third of extraction's time."""

import re

from selectolax.lexbor import LexborNode

from prep_assets.stages.extract.html import code, formulas
from prep_assets.stages.extract.html.head import read_head
from prep_assets.stages.extract.html.outline import CODE, FORMULA, PROSE, Block, Element, Outline
from prep_assets.stages.extract.html.tables import close_table
from prep_assets.stages.extract.html.tree import parse

# What an element is to the walk. The first four are entered; the rest are read whole or passed over.
_INLINE, _LINK, _BLOCK, _FURNITURE, _SKIP, _BREAK, _RULE, _LISTING, _CODE, _SCRIPT, _IMAGE = range(11)
_MATH, _RAISED, _NUMBERS, _UNSEEN, _MAYBE_LISTING, _MENU = range(11, 17)

_TAGS_BY_ROLE = {
    _LINK: "a",
    _BLOCK: "address article aside blockquote button caption center dd details dialog div dl dt fieldset "
    "figcaption figure form h1 h2 h3 h4 h5 h6 header hgroup legend li main menu noscript ol p section "
    "summary table tbody td tfoot th thead tr ul",
    _FURNITURE: "nav footer",
    _SKIP: "-comment audio canvas datalist embed iframe input link map meta noembed noframes rp rt select "
    "source style svg template textarea title video xml",
    _BREAK: "br",
    _RULE: "hr",
    _LISTING: "pre xmp listing",
    _CODE: "code kbd samp tt",
    _SCRIPT: "script",
    _IMAGE: "img",
    _MATH: "math mjx-container m:math mml:math",
    _RAISED: "sup sub",
}
_ROLES = {tag: role for role, tags in _TAGS_BY_ROLE.items() for tag in tags.split()}
_KEPT_EMPTY = frozenset({"td", "th", "tr"})
_BR = "\0"
"""Stands for `<br>` while white space is collapsed. The parser lets no NUL through."""

_CLASSES_BY_ROLE = {
    _MENU: "breadcrumb breadcrumbs dropdown-menu footer mega-menu menu-item-has-children nav navbar "
    "navbar-nav site-footer site-header sub-menu submenu widget-area",
    _MAYBE_LISTING: "blockcode cm-content cnblogs_code code code-block code_block codeblock codebox codecolorer "
    "CodeMirror-code code-snippet crayon-pre fragment hljs js-file-line-container programlisting "
    "syntaxhighlighter urvanov-syntax-highlighter-pre view-lines",
    _NUMBERS: "blob-num crayon-nums gutter line-numbers line_numbers lineno linenos linenumber "
    "urvanov-syntax-highlighter-nums",
    _MATH: "arithmatex katex katex-display math math-container MathJax MathJax_CHTML MathJax_Display "
    "MathJax_MathML MathJax_Preview MathJax_SVG MathJax_SVG_Display MJXc-display mwe-math-element ztext-math",
    _UNSEEN: "anchorjs-link hash-link headerlink jammer mw-editsection screen-reader-text sr-only "
    "visually-hidden visuallyhidden",
}
_CLASS_ROLES = {name: role for role, names in _CLASSES_BY_ROLE.items() for name in names.split()}
_SPECIAL_NAMES = frozenset(_CLASS_ROLES)
_SPECIAL_IDS: dict[str | None, int] = dict.fromkeys(
    ("contentinfo", "footer", "masthead", "nav", "navbar", "navigation", "onetrust-consent-sdk"), _MENU
)
"""Values of `id` or `role`."""
_HIDING_STYLE = re.compile(r"display: ?none", re.I)
_EXPONENT = re.compile(r"[-+−]?(?:\d{1,4}(?:\.\d+)?|[a-zA-Z])?(?:[-+−/]\w?)?")
_SEAM = re.compile(r"[a-z0-9:)%!?][A-Z$£€]|[a-z][0-9]")
"""Where two styled elements meet like this, the style sheet sets them apart: "Price" and "$10"."""
_ALL_CODE = re.compile(r"(?:`[^`]++`\s?)++")
_TYPESETTER = re.compile(r"MathJax|mathjax|katex|KaTeX")


def _role_of_class(names: str) -> int:
    return next(_CLASS_ROLES[name] for name in names.split() if name in _CLASS_ROLES)


def read_outline(html: str, skip_furniture: bool = False) -> Outline:
    """With `skip_furniture`, menus and footers are passed over: they hold a third of a typical page's nodes."""
    walk = _Walk(skip_furniture)
    body = parse(html)
    walk.run(body)
    if skip_furniture:
        walk.outline.head = read_head(body)
    blocks = walk.outline.blocks
    delimited = [i for i, b in enumerate(blocks) if ("\\" in b.text or "[/" in b.text) and b.kind != CODE]
    if delimited and _TYPESETTER.search(html):
        for i in delimited:
            text = formulas.with_dollars(blocks[i].text)
            alone = text.startswith("$$") and text.endswith("$$")
            blocks[i] = blocks[i]._replace(text=text, kind=FORMULA if alone else blocks[i].kind)
    return walk.outline


def _is_furniture(node: LexborNode, by_name: bool) -> bool:
    """A menu left unclosed swallows the page, and a name is weaker evidence than a tag."""
    if not by_name:
        return node.css_first("main, article, h1") is None
    if node.css_first("a") is None or node.css_first("main, article, h1, pre") is not None:
        return False
    return node.tag != "a" and len(node.css("p, br")) <= len(node.css("a"))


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
    def __init__(self, skip_furniture: bool) -> None:
        self.outline = Outline([], [Element("body", {}, 0, False, 0)])
        self.skip_furniture = skip_furniture
        self.current = 0
        # The block being gathered: its text, the part of that in links, and its inline class names.
        self.pieces: list[str] = []
        self.linked: list[str] = []
        self.names: list[str] = []

    def run(self, body: LexborNode) -> None:
        # Long, and with no recursion: a call costs as much as a node does, and pages nest thousands deep.
        blocks, elements = self.outline.blocks, self.outline.elements
        pieces, linked, inline_names = self.pieces, self.linked, self.names
        role_of_tag, is_ordinary = _ROLES.get, _SPECIAL_NAMES.isdisjoint
        stack: list[tuple[LexborNode, int]] = []
        links = 0
        # The number of pieces when an inline element last ended, and when another began right there.
        closed_at = seam_at = -1
        node = body.first_child
        while True:
            if node is None:
                if not stack:
                    break
                node, role = stack.pop()
                if role == _BLOCK:
                    self.close_element(node)
                    closed_at = seam_at = -1
                else:
                    closed_at = len(pieces)
                    if role == _LINK:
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

            tag = node.tag or ""
            role = role_of_tag(tag, _INLINE)
            if role > _BLOCK and (role == _SKIP or (role := self.read_whole(node, role)) == _SKIP):
                node = node.next
                continue
            child = node.first_child
            if child is None and (role != _BLOCK or not (pieces or tag in _KEPT_EMPTY)):
                node = node.next
                continue

            attributes = node.attributes
            names = attributes.get("class")
            special = _SPECIAL_IDS.get(attributes.get("id") or attributes.get("role"))
            if names and not is_ordinary(names.split()):
                special = _role_of_class(names)
            if special and self.read_whole(node, special) == _SKIP:
                node = node.next
                continue
            hidden = "hidden" in attributes
            if style := attributes.get("style"):
                hidden = hidden or ("none" in style and _HIDING_STYLE.search(style) is not None)
                if tag == "div" and "pre" in style and code.is_styled_as_code(style):
                    self.add_code(node, _LISTING)
                    node = node.next
                    continue

            if role == _BLOCK and not (pieces and tag == "button"):
                if pieces:
                    self.end_block()
                closed_at = seam_at = -1
                parent = self.current
                self.current = len(elements)
                hidden = hidden or elements[parent].hidden
                elements.append(Element(tag, attributes, parent, hidden, len(blocks)))
            elif hidden and "-" not in tag:
                node = node.next
                continue
            else:
                role = _LINK if role == _BLOCK or "href" in attributes else _INLINE
                links += role == _LINK
                if names and len(inline_names) < 3:
                    inline_names.append(names)
                if (names or role == _LINK) and closed_at == len(pieces):
                    seam_at = closed_at
            stack.append((node, role))
            node = child
        self.end_block()
        elements[0].end = len(blocks)

    def close_element(self, node: LexborNode) -> None:
        if self.pieces:
            self.end_block()
        blocks, elements, index = self.outline.blocks, self.outline.elements, self.current
        element = elements[index]
        if element.start == len(blocks):
            if element.tag not in _KEPT_EMPTY:
                del elements[index:]
        elif element.tag == "table":
            close_table(self.outline, index)
        elif blocks[-1].text[0] == "`" and _is_code_by_line(self.outline, index):
            del blocks[element.start :], elements[index + 1 :]
            self.add_code(node, _LISTING)
        element.end = len(blocks)
        self.current = element.parent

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
        """Deal with an element that is not plain markup. Gives _SKIP, or the role in which to enter it."""
        if role in (_SKIP, _UNSEEN):
            return _SKIP
        if role == _IMAGE:
            self.add_formula(formulas.image_formula(node))
        elif role == _BREAK:
            if self.pieces:
                self.pieces.append(_BR)
        elif role == _SCRIPT:
            self.add_formula(formulas.script_formula(node))
        elif role == _RULE:
            self.end_block()
        elif role in (_FURNITURE, _MENU):
            if not (self.skip_furniture and _is_furniture(node, by_name=role == _MENU)):
                return _BLOCK
            self.end_block()
        elif role == _NUMBERS:
            return _SKIP if code.is_gutter(node) else _INLINE
        elif role == _MATH:
            return _SKIP if self.add_formula(formulas.typeset_formula(node)) else _INLINE
        elif role == _RAISED:
            return self.add_raised(node)
        else:
            return self.add_code(node, role)
        return _SKIP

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
            return _INLINE
        text = node.text().strip()
        follows_term = self.pieces[-1][-1:].isalnum() or self.pieces[-1].endswith(")")
        if not (text and follows_term and _EXPONENT.fullmatch(text)):
            return _INLINE
        mark = "^" if node.tag == "sup" else "_"
        self.pieces.append(mark + (text if text.isalnum() else f"{{{text}}}"))
        return _SKIP

    def add_code(self, node: LexborNode, role: int) -> int:
        if role == _MAYBE_LISTING and not code.is_listing(node):
            return _INLINE
        if role == _CODE:
            child = node.first_child
            if child is not None and child.next is None and "\n" not in (text := child.text_content or "\n"):
                self.pieces.append(code.inline_code(text))
                return _SKIP
            if node.css_first("pre") is not None:
                return _INLINE
        text = code.listing_text(node)
        if role == _CODE and ("\n" not in text or (self.pieces and node.css_first("br, div") is None)):
            self.pieces.append(code.inline_code(node.text()))
        elif text:
            self.add_block(code.fenced(text, code.language_of(node)), CODE)
        return _SKIP
