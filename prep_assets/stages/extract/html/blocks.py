"""One walk over the parsed page, which cuts it into blocks. This loop is a third of extraction's time."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborNode

from prep_assets.stages.extract.html import code, formulas
from prep_assets.stages.extract.html.outline import CODE, FORMULA, PROSE, Block, Element, Outline
from prep_assets.stages.extract.html.tables import close_table
from prep_assets.stages.extract.html.tree import parse

# What an element is to the walk. The first four are entered; the rest are read whole or passed over.
_INLINE, _LINK, _BLOCK, _FURNITURE, _SKIP, _BREAK, _RULE, _LISTING, _CODE, _SCRIPT, _IMAGE = range(11)
_MATH, _RAISED, _NUMBERS, _UNSEEN, _MAYBE_LISTING = range(11, 16)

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

_LISTING_CLASS = (
    r"syntaxhighlighter|crayon-pre|highlighter-pre|CodeMirror-code|cm-content|view-lines|js-file-line-container"
    r"|code(?:[-_]?(?:block|box|snippet))?|blockcode|cnblogs_code|codecolorer|fragment|programlisting|hljs"
)
_UNSEEN_CLASS = (
    r"sr-only|visually-?hidden|screen-reader-text|headerlink|hash-link|mw-editsection|jammer|anchorjs-link"
)
_SPECIAL_CLASS = re.compile(rf"(?:^| )(?:({_LISTING_CLASS})|({_UNSEEN_CLASS}))(?: |$)")
_HIDING_STYLE = re.compile(r"display: ?none", re.I)
_EXPONENT = re.compile(r"[-+−]?(?:\d{1,4}(?:\.\d+)?|[a-zA-Z])?(?:[-+−/]\w?)?")
_TYPESETTER = re.compile(r"MathJax|mathjax|katex|KaTeX")


@lru_cache(maxsize=4096)
def _role_of_class(names: str) -> int:
    if special := _SPECIAL_CLASS.search(names):
        return _MAYBE_LISTING if special[1] else _UNSEEN
    if formulas.TYPESET.search(names):
        return _MATH
    return _NUMBERS if code.GUTTER.search(names) else _INLINE


def read_outline(html: str, skip_furniture: bool = False) -> Outline:
    """With `skip_furniture`, menus and footers are passed over: they hold a third of a typical page's nodes."""
    walk = _Walk(skip_furniture)
    walk.run(parse(html))
    blocks = walk.outline.blocks
    delimited = [i for i, b in enumerate(blocks) if "\\" in b.text and b.kind != CODE]
    if delimited and _TYPESETTER.search(html):
        for i in delimited:
            blocks[i] = blocks[i]._replace(text=formulas.with_dollars(blocks[i].text))
    return walk.outline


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
        blocks, elements = self.outline.blocks, self.outline.elements
        pieces, linked, inline_names = self.pieces, self.linked, self.names
        role_of_tag = _ROLES.get
        stack: list[tuple[LexborNode | None, int]] = []
        links = 0
        node = body.first_child
        while True:
            if node is None:
                if not stack:
                    break
                node, role = stack.pop()
                if role == _BLOCK:
                    if pieces:
                        self.end_block()
                    element = elements[self.current]
                    if element.start == len(blocks) and element.tag not in _KEPT_EMPTY:
                        del elements[self.current :]
                    elif element.tag == "table":
                        close_table(self.outline, self.current)
                    element.end = len(blocks)
                    self.current = element.parent
                elif role == _LINK:
                    links -= 1
                continue

            tag: str = node.tag  # type: ignore[assignment]
            if tag == "-text":
                if pieces or not node.is_empty_text_node:
                    text = node.text_content or ""
                    pieces.append(text)
                    if links:
                        linked.append(text)
                node = node.next
                continue

            role = role_of_tag(tag, _INLINE)
            if role > _BLOCK:
                role = self.read_whole(node, role)
                if role == _SKIP:
                    node = node.next
                    continue
            child = node.first_child
            if child is None and role != _BLOCK:
                node = node.next
                continue

            attributes = node.attributes
            hidden = False
            if attributes:
                names = attributes.get("class")
                if names and (special := _role_of_class(names)) and self.read_whole(node, special) == _SKIP:
                    node = node.next
                    continue
                style = attributes.get("style")
                hidden = "hidden" in attributes or (style is not None and bool(_HIDING_STYLE.search(style)))
                if role != _BLOCK:
                    if hidden and "-" not in tag:
                        node = node.next
                        continue
                    if names and len(inline_names) < 3:
                        inline_names.append(names)
            if role == _BLOCK and tag == "button" and pieces:
                role = _LINK  # within a sentence
            if role == _BLOCK:
                if pieces:
                    self.end_block()
                parent = self.current
                self.current = len(elements)
                elements.append(
                    Element(tag, attributes, parent, hidden or elements[parent].hidden, len(blocks))
                )
            elif role == _LINK:
                if "href" in attributes or tag == "button":
                    links += 1
                else:
                    role = _INLINE
            stack.append((node.next, role))
            node = child
        self.end_block()
        elements[0].end = len(blocks)

    def end_block(self) -> None:
        text = " ".join("".join(self.pieces).split())
        linked = len(" ".join("".join(self.linked).split())) if self.linked else 0
        names = " ".join(self.names)
        if _BR in text:
            lines = "\n".join(line.strip() for line in text.split(_BR))
            for part in lines.split("\n\n"):
                if paragraph := part.strip():
                    share = linked * len(paragraph) // len(lines)
                    self.outline.blocks.append(Block(paragraph, PROSE, self.current, share, names))
        elif text.strip("\u200b\ufeff"):
            self.outline.blocks.append(Block(text, PROSE, self.current, linked, names))
        self.pieces.clear()
        self.linked.clear()
        self.names.clear()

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
        elif role == _FURNITURE:
            # A menu left unclosed swallows the page.
            if not self.skip_furniture or node.css_first("main, article, h1") is not None:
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
        if role == _CODE and node.css_first("pre") is not None:
            return _INLINE
        text = code.listing_text(node)
        if role == _CODE and ("\n" not in text or (self.pieces and node.css_first("br, div") is None)):
            self.pieces.append(code.inline_code(node.text()))
        elif text:
            self.add_block(code.fenced(text, code.language_of(node)), CODE)
        return _SKIP
