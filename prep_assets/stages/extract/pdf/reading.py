"""Words and ruled lines out of PDFium, and the reasons why a file may have none to give."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from prep_assets.errors import Dropped
from prep_assets.stages.extract.pdf import glyphs
from prep_assets.stages.extract.pdf.page import RIGHT_TO_LEFT, UNSPACED, WRAP_MARKS, Page, Rule, Span, Word

# A mathematical letter stands alone, since what follows it is often raised or lowered.
_WORD = re.compile(r"\ud835.|[^\s\x02\ud835]+\x02?|\x02")
_TYPED = re.compile("[ -~‘’“”]+")
"""What a fixed-width font marks as code. TeX curls the quotes in it."""
_SPAN_GAP = 0.9
"""In ems. The spaces of justified text are nearly always narrower, and gutters wider."""
_FEWEST_CHARACTERS_A_PAGE = 40
_MOST_OBJECTS = 20_000
"""A page with more is a map or a plot, whose lines rule no table."""
_RULE_THICKNESS = 3
_FEWEST_OUTLINES = 500
"""So many shapes on a page without text are its letters, drawn as curves."""


def read_pages(content: bytes) -> list[Page]:
    pages, pictured, unmapped = [], 0, 0
    try:
        with closing(pdfium.PdfDocument(content)) as document:
            for source in document:
                with closing(source), closing(source.get_textpage()) as layer:
                    turns = _quarter_turns(layer)
                    _, _, top, bottom = _turn_box(source.get_bbox(), turns)
                    words, lost = _words(layer, turns, top, bottom)
                    rules, has_picture = _drawings(source, turns)
                    pages.append(
                        Page(list(_spans(words)), rules, top, bottom, _is_scan(source, words, top, bottom))
                    )
                    pictured += (
                        has_picture and sum(len(word.text) for word in words) < _FEWEST_CHARACTERS_A_PAGE
                    )
                    unmapped += lost
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Dropped("password_protected", "the PDF file needs a password") from error
        raise Dropped("corrupt_file", f"not a readable PDF file: {error}") from error
    characters = sum(len(span.text) for page in pages for span in page.spans)
    if unmapped > 0.25 * characters:
        raise Dropped("unmapped_glyphs", f"its fonts give no character for {unmapped:,} glyphs; it needs OCR")
    scans = sum(page.is_scan for page in pages)
    is_bare = pictured > 0.9 * len(pages) or characters < _FEWEST_CHARACTERS_A_PAGE * len(pages)
    if 2 * scans > len(pages) or (pictured and is_bare):
        detail = f"{max(scans, pictured)} of {len(pages)} pages are pictures without text; it needs OCR"
        raise Dropped("scanned_pdf", detail)
    return pages


def _is_scan(page: pdfium.PdfPage, words: list[Word], top: float, bottom: float) -> bool:
    """Text at the head or foot does not count, since scanners and archives stamp theirs there."""
    margin = 0.1 * (bottom - top)
    body = (word for word in words if top + margin < word.baseline < bottom - margin)
    if sum(len(word.text) for word in islice(body, _FEWEST_CHARACTERS_A_PAGE)) >= _FEWEST_CHARACTERS_A_PAGE:
        return False
    if raw.FPDFPage_CountObjects(page) >= _FEWEST_OUTLINES:
        return True
    pictures = page.get_objects((raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM), max_depth=1)
    boxes = (_turn_box(picture.get_bounds(), 0) for picture in pictures)
    covered = sum((box.right - box.left) * (box.bottom - box.top) for box in boxes)  # some scan in strips
    return bool(covered > 0.5 * page.get_width() * page.get_height())


def _quarter_turns(layer: pdfium.PdfTextPage) -> int:
    """The direction of most text. What runs aslant is a stamp, a watermark or the label of an axis."""
    count = layer.count_chars()
    angles = (raw.FPDFText_GetCharAngle(layer, index) for index in range(0, count, count // 40 + 1))
    return Counter(round(angle / (math.pi / 2)) % 4 for angle in angles).most_common(1)[0][0] if count else 0


def _turn(x: float, y: float, turns: int) -> tuple[float, float]:
    return ((x, -y), (-y, -x), (-x, y), (y, x))[turns]


def _turn_box(edges: Iterable[float], turns: int) -> Rule:
    left, bottom, right, top = edges
    (x0, y0), (x1, y1) = _turn(left, bottom, turns), _turn(right, top, turns)
    return Rule(min(x0, x1), max(x0, x1), min(y0, y1), max(y0, y1))


def _words(layer: pdfium.PdfTextPage, turns: int, top: float, bottom: float) -> tuple[list[Word], int]:
    """Also how many glyphs have no known character. Calls into PDFium are the cost: a few for each word."""
    handle = layer.raw
    points = (raw.FPDFText_GetUnicode(handle, index) for index in range(layer.count_chars()))
    # PDFium writes a hyphen at the end of a line as U+0002, and joins the next line on.
    text = "".join([chr(point) if point < 0x110000 else "\ufffd" for point in points])
    text = glyphs.with_ligatures(text)
    box, matrix, x, y = raw.FS_RECTF(), raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    name, flags = ctypes.create_string_buffer(128), ctypes.c_int()
    words: list[Word] = []
    doubtful: list[str] = []

    def place(index: int) -> tuple[Rule, float]:
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        raw.FPDFText_GetCharOrigin(handle, index, x, y)
        return _turn_box((box.left, box.bottom, box.right, box.top), turns), _turn(x.value, y.value, turns)[1]

    def font_at(index: int) -> bytes:
        raw.FPDFText_GetFontInfo(handle, index, name, len(name), flags)
        return name.value

    def is_prose(index: int) -> bool:
        """Not a sign, which a listing may borrow from another font."""
        is_worded = text[index].isalpha() or UNSPACED.match(text[index])
        return bool(is_worded) and not glyphs.font_traits(font_at(index))[1]

    def add(start: int, end: int, spaced: bool) -> None:
        raw.FPDFText_GetMatrix(handle, start, matrix)
        along, across = _turn(matrix.a, matrix.b, turns)
        if abs(across) > 0.2 * abs(along):
            return
        size = abs(raw.FPDFText_GetFontSize(handle, start) * _turn(matrix.c, matrix.d, turns)[1])
        (first, baseline), (last, last_baseline) = place(start), place(end - 1)
        size = size if size > 1.5 else max(first.bottom - first.top, 1.0)
        left, right = min(first.left, last.left), max(first.right, last.right)
        middle = (start + end) // 2
        middle += "\udc00" <= text[middle] <= "\udfff"  # not between the halves of a surrogate pair
        if start < middle < end and (
            abs(baseline - last_baseline) > 0.15 * size or right - left > 1.3 * size * (end - start)
        ):
            add(start, middle, spaced)
            add(middle, end, False)
            return
        if min(baseline - top, bottom - baseline) < 0.1 * (bottom - top) and _is_artifact(layer, start):
            return
        font = font_at(start)
        bold, monospace = glyphs.font_traits(font)
        # Code that touches prose is a word of its own: it may have overrun its cell in a table.
        is_mixed = monospace and (is_prose(end - 1) or UNSPACED.search(text, start, end))
        if is_mixed and (cut := next(filter(is_prose, range(start, end)), None)):
            add(start, cut, spaced)
            add(cut, end, False)
            return
        if raw.FPDFText_HasUnicodeMapError(handle, start) == 1:
            doubtful.append(text[start:end])
        word = glyphs.readable(text[start:end], b"Symbol" in font)
        if b"dings" in font and len(word) == 1 and word.isascii():
            word = "•"
        monospace = monospace and bool(_TYPED.fullmatch(word))
        if word in WRAP_MARKS and words:
            monospace = words[-1].monospace
        if word:
            words.append(Word(word, left, right, baseline, size, bold, monospace, spaced))

    for match in _WORD.finditer(text):
        add(match.start(), match.end(), text[match.start() - 1].isspace())
    lost = glyphs.count_unmapped(text)
    # For want of a map PDFium gives the glyph's number, which in many old fonts is its ASCII code anyway.
    if doubtful and not glyphs.spells_words(doubtful):
        lost = max(lost, sum(map(len, doubtful)))
    return words, lost


def _is_artifact(layer: pdfium.PdfTextPage, index: int) -> bool:
    """A tagged PDF says which text is a header or a footer, so even one page is enough to know."""
    item = raw.FPDFText_GetTextObject(layer, index)
    name, size = (ctypes.c_ushort * 16)(), ctypes.c_ulong()
    for number in range(raw.FPDFPageObj_CountMarks(item)):
        raw.FPDFPageObjMark_GetName(raw.FPDFPageObj_GetMark(item, number), name, ctypes.sizeof(name), size)
        if bytes(name).startswith("Artifact".encode("utf-16-le")):
            return True
    return False


def _spans(words: list[Word]) -> Iterator[Span]:
    run: list[Word] = []
    for word in words:
        if run:
            last = run[-1]
            size = max(last.size, word.size)
            gap = max(word.left - last.right, last.left - word.right)
            backwards = word.right < last.left and not any(
                RIGHT_TO_LEFT.search(each.text) for each in [*run[-4:], word]
            )
            widest = (2.5 if last.monospace and word.monospace else 1) * _SPAN_GAP * size
            if abs(word.baseline - last.baseline) > 0.6 * size or gap > widest or backwards:
                yield Span(run)
                run = []
        run.append(word)
    if run:
        yield Span(run)


def _drawings(page: pdfium.PdfPage, turns: int) -> tuple[list[Rule], bool]:
    """The ruled lines of a page, and whether it holds a picture."""
    rules: list[Rule] = []
    count = raw.FPDFPage_CountObjects(page)
    has_picture = count > _MOST_OBJECTS
    edges = [ctypes.c_float() for _ in range(4)]
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    for index in range(0 if has_picture else count):
        item = raw.FPDFPage_GetObject(page, index)
        kind = raw.FPDFPageObj_GetType(item)
        has_picture |= kind in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM)
        if kind != raw.FPDF_PAGEOBJ_PATH or not raw.FPDFPageObj_GetBounds(item, *edges):
            continue
        box = _turn_box((edge.value for edge in edges), turns)
        thin, long = sorted((box.right - box.left, box.bottom - box.top))
        if thin <= _RULE_THICKNESS < long:
            rules.append(box)
        elif thin > _RULE_THICKNESS and raw.FPDFPath_CountSegments(item) == 5:  # a rectangle
            raw.FPDFPath_GetDrawMode(item, fill, stroke)
            if stroke.value:
                rules += box._replace(bottom=box.top), box._replace(top=box.bottom)
                rules += box._replace(right=box.left), box._replace(left=box.right)
    return rules, has_picture
