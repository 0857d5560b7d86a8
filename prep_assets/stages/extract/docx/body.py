"""The body of a Word document and its notes. Headers, footers, comments and deleted text are left out."""

import posixpath
import re
from collections.abc import Iterator
from html import escape
from itertools import groupby
from operator import itemgetter

from prep_assets.errors import Dropped
from prep_assets.stages.extract.archive import Archive, Node, attribute
from prep_assets.stages.extract.docx.equations import omml_to_tex
from prep_assets.stages.extract.docx.styles import (
    MONOSPACE,
    Numbering,
    Style,
    integer,
    read_styles,
    with_properties,
)
from prep_assets.stages.extract.html.markdown import html_to_markdown
from prep_assets.stages.extract.lists import ListNesting

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_UNSEEN = frozenset({"pPr", "rPr", "sdtPr", "del", "moveFrom", "Fallback", "rt", "instrText"})
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_TYPED_BULLET = re.compile(r"\s*[•●▪\uf0b7]\s+")
_CODE_SIGNS = re.compile(r"[=;{}<>_*#$]|\w\(|^\s{2,}\S.{0,40}$")
_LONGEST_HEADING = 200

Piece = tuple[str, str]
"""How some text is set (`""`, `code`, `sup`, `sub`, or `html` for ready markup), and that text."""


def docx_to_markdown(content: bytes) -> str:
    if content.startswith(_COMPOUND_FILE):
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise Dropped("password_protected", "the DOCX file needs a password")
        raise Dropped("unsupported_format", "a Word 97-2003 file; save it as DOCX")
    return html_to_markdown(_Document(Archive(content, "DOCX")).html())


class _Document:
    def __init__(self, archive: Archive) -> None:
        main = _related(archive, "").get("officeDocument", "word/document.xml")
        parts = _related(archive, main)

        def part(kind: str) -> Node | None:
            name = parts.get(kind, f"word/{kind}.xml")
            return archive.xml(name) if name in archive else None

        self.body = archive.xml(main).find("body")
        if self.body is None:
            raise archive.corrupt("it holds no Word document")
        self.styles, self.numbering = read_styles(part("styles")), Numbering(part("numbering"))
        self.notes = {
            (kind, attribute(note, "id")): note
            for kind in ("footnote", "endnote")
            if (root := part(kind + "s")) is not None
            for note in root.iter(kind)
        }
        self.cited: list[Node] = []
        self.text_boxes: list[Node] = []
        # Where everything is typed in Courier, the font says nothing about code.
        runs = [run for run in self.body.iter("r") if run.find("t") is not None][:2000]
        fixed = sum(self.is_monospace(run, self.style_of(run.getparent())) for run in runs)
        self.font_marks_code = fixed < 0.9 * len(runs)
        # Many writers never use a heading style, and set their headings in bold instead.
        self.bold_marks_headings = not any(self.style_of(node).heading for node in self.body.iter("p"))

    def html(self) -> str:
        blocks = [self.blocks(self.body)]
        for number, note in enumerate(self.cited, 1):
            blocks.append(self.blocks(note).replace("<p>", f"<p>[^{number}]: ", 1))
        return "".join(blocks)

    def style_of(self, paragraph: Node) -> Style:
        properties = paragraph.find("pPr")
        if properties is None:
            return Style()
        return with_properties(self.styles.get(attribute(properties.find("pStyle")), Style()), properties)

    def is_monospace(self, run: Node, style: Style) -> bool:
        properties = run.find("rPr")
        if properties is None:
            return style.monospace
        if font := attribute(properties.find("rFonts"), "ascii"):
            return bool(MONOSPACE.search(font))
        own = self.styles.get(attribute(properties.find("rStyle")), style)
        return own.code or own.monospace or style.monospace

    def blocks(self, parent: Node, in_cell: bool = False) -> str:
        out: list[str] = []
        lists, listing = ListNesting(), False
        for node in _children(parent, ("p", "tbl")):
            style = self.style_of(node)
            pieces = list(self.pieces(node, style)) if node.tag == "p" else [("html", self.table(node))]
            text = "".join(text for _, text in pieces)
            fixed = all(kind == "code" for kind, text in pieces if text.strip())
            is_code = (style.code and all(kind != "html" for kind, _ in pieces)) or (
                fixed and not style.heading and (listing or bool(_CODE_SIGNS.search(text)))
            )
            if is_code != listing:
                out.append(lists.close() + "<pre>" if is_code else "</pre>")
            listing = is_code
            if is_code:
                out.append(escape(text) + "\n")
            elif node.tag == "tbl":
                out.append(lists.close() + text)
            elif text.strip() and not style.contents:
                if self.bold_marks_headings and _is_bold_title(node, text):
                    style = style._replace(heading=2)
                if fixed and len(text.split()) > 3:  # prose in a typewriter face
                    pieces = [("", text)]
                out.append(self.paragraph(pieces, style, lists, in_cell))
            boxes, self.text_boxes = self.text_boxes, []
            out += (lists.close() + self.blocks(box, in_cell) for box in boxes if not listing)
            self.text_boxes = boxes if listing else []
        return "".join(out) + "</pre>" * listing + lists.close()

    def paragraph(self, pieces: list[Piece], style: Style, lists: ListNesting, in_cell: bool) -> str:
        html = "".join(
            _inline(kind, "".join(map(itemgetter(1), run))) for kind, run in groupby(pieces, itemgetter(0))
        )
        label = self.numbering.next_label(style.list_id, style.depth)
        if not label and (bullet := _TYPED_BULLET.match(html)):
            label, html = "-", html[bullet.end() :]
        labelled = f"{escape(label)} {html}" if label else html
        if style.heading and not in_cell and sum(len(text) for _, text in pieces) < _LONGEST_HEADING:
            level = min(style.heading, 6)
            return f"{lists.close()}<h{level}>{html if label == '-' else labelled}</h{level}>"
        if label and not in_cell:
            if label == "-":
                return lists.item(style.depth) + html
            if re.fullmatch("[0-9]{1,6}[.)]?", label):
                return lists.item(style.depth, int(label.rstrip(".)"))) + html
            # Markdown has no such marker, and the text may refer to "(b)" or to "第三条".
            if style.depth and lists.open:
                return lists.item(style.depth) + labelled
        tag = "blockquote" if style.quote else "p"
        return f"{lists.close()}<{tag}>{labelled}</{tag}>"

    def pieces(self, parent: Node, style: Style, kind: str = "") -> Iterator[Piece]:
        for node in parent:
            tag = node.tag
            if tag == "t":
                yield kind, node.text or ""
            elif tag == "r":
                if (setting := self.setting(node, style)) is not None:
                    yield from self.pieces(node, style, setting)
            elif tag in _CHARACTERS:
                yield kind, _CHARACTERS[tag]
            elif tag == "oMath":
                alone = parent.tag == "oMathPara" or (parent.tag == "p" and not _has_words(parent))
                display = "block" if alone else "inline"
                if tex := omml_to_tex(node).strip():
                    yield "html", f'<math display="{display}" alttext="{escape(tex)}">.</math>'
            elif tag == "txbxContent":
                self.text_boxes.append(node)
            elif tag in ("footnoteReference", "endnoteReference"):
                note = self.notes.pop((tag.removesuffix("Reference"), attribute(node, "id")), None)
                if note is not None:
                    self.cited.append(note)
                    yield "", f"[^{len(self.cited)}]"
            elif tag not in _UNSEEN:
                yield from self.pieces(node, style, kind)

    def setting(self, run: Node, style: Style) -> str | None:
        """How a run is set, or None if it is hidden."""
        if (properties := run.find("rPr")) is not None:
            for node in properties.iterchildren("vanish", "vertAlign"):
                if node.tag == "vanish" and attribute(node) not in ("0", "false"):
                    return None
                if attribute(node) in ("superscript", "subscript"):
                    return attribute(node)[:3]
        return "code" if self.font_marks_code and self.is_monospace(run, style) else ""

    def table(self, table: Node) -> str:
        rows: list[str] = []
        for row in _children(table, ("tr",)):
            tag = "td" if rows else "th"
            cells = [f"<{tag}></{tag}>"] * min(integer(attribute(row.find("trPr/gridBefore"))), 63)
            for cell in _children(row, ("tc",)):
                span = integer(attribute(cell.find("tcPr/gridSpan")), 1)
                cells.append(f'<{tag} colspan="{span}">{self.blocks(cell, in_cell=True)}</{tag}>')
            rows.append(f"<tr>{''.join(cells)}</tr>")
        return f"<table>{''.join(rows)}</table>"


def _is_bold_title(paragraph: Node, text: str) -> bool:
    if len(text) > 80 or "\n" in text or text.rstrip()[-1] in ".,;:!。，；：！":
        return False
    runs = [run for run in paragraph.iter("r") if (run.findtext("t") or "").strip()]
    marks = [run.find("rPr/b") for run in runs]
    return bool(marks) and all(mark is not None and attribute(mark) not in ("0", "false") for mark in marks)


def _inline(kind: str, text: str) -> str:
    if kind == "html":
        return text.replace("</math><math", "</math> <math")  # or their dollars would pair up wrongly
    if kind == "code" and not text.isascii():
        kind = ""  # Word names the Latin font even in a run of Chinese
    lines = map(escape, text.split("\n"))
    return "<br>".join(f"<{kind}>{line}</{kind}>" if kind else line for line in lines)


def _has_words(paragraph: Node) -> bool:
    return any((text.text or "").strip() for text in paragraph.iterfind("r/t"))


def _children(parent: Node, tags: tuple[str, ...]) -> Iterator[Node]:
    """Also those wrapped in content controls, tracked insertions and the like."""
    for node in parent:
        if node.tag in tags:
            yield node
        elif node.tag not in _UNSEEN:
            yield from _children(node, tags)


def _related(archive: Archive, part: str) -> dict[str, str]:
    """The names of the parts that a part refers to, by the last word of their type."""
    folder, name = posixpath.split(part)
    index = posixpath.join(folder, "_rels", name + ".rels")
    return {
        posixpath.basename(link.get("Type", "")): posixpath.normpath(
            posixpath.join(folder, link.get("Target", ""))
        ).lstrip("/")
        for link in (archive.xml(index).iter("Relationship") if index in archive else ())
    }
