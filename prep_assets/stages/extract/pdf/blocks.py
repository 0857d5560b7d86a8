"""Lines into paragraphs, headings, lists and listings, across columns and pages."""

import re
from collections import Counter
from dataclasses import dataclass
from html import escape
from itertools import pairwise

from prep_assets.stages.extract.lists import ListNesting
from prep_assets.stages.extract.pdf.order import Item
from prep_assets.stages.extract.pdf.page import (
    RIGHT_TO_LEFT,
    UNSPACED,
    WRAP_MARKS,
    Span,
    Table,
    commonest,
    merged,
    rows_of,
)

_BULLET = re.compile(r"[•●○◦■□▪◆◇►➢✓·]\s*|[-–*o] ")
_NUMBER = re.compile(r"([0-9]{1,3})[.)](?: |(?=[^\x00-\x7f]))")
_LABEL = re.compile(
    r"\[\d{1,3}\]|\(?[a-z]\) |[A-Z]\. |\d*(\.\d+)+ |[\d一二三四五六七八九十]+[、．]"
    r"|[（(][\d一二三四五六七八九十]+[）)]"
    r"|第[\d一二三四五六七八九十百零]+[章节節条條]"
)
_SECTION_NUMBER = re.compile(r"\d{1,2}((\.\d{1,2})*)\.? ")
_SENTENCE_END = re.compile(r"[.!?:;。！？：；][\"'”’)）]?$")
_CAPTION = re.compile(r"(Fig(ure|\.)|Table|[图圖表]) ?\d", re.IGNORECASE)
_CODE_SIGNS = re.compile(r"[=;{}<>_#$]|\w\(")
_LEADER = re.compile(r"( ?[.·…]){8,}")
_WRAP_INDENT = 20
"""How far LaTeX's listings indent the rest of a wrapped line, in points."""
_LONGEST_HEADING = 160
_FURTHEST_INTERRUPTION = 40
"""In blocks: every label of a figure is one."""


@dataclass
class _Block:
    lines: list[Span]
    margin: float
    """The right edge of the text around its last line."""
    listing: bool


def blocks_to_html(columns: list[list[Item]]) -> str:
    lines = [item for column in columns for item in column if isinstance(item, Span)]
    body_size = commonest((line.size, len(line.text)) for line in lines)
    # Where everything is typed in one fixed-width font, the font says nothing about code.
    font_marks_code = sum(line.monospace for line in lines) < 0.9 * len(lines)
    words = Counter(re.findall(r"\w+(?:-\w+)*", " ".join(line.text for line in lines).lower()))
    blocks = _gather(columns, _leading(lines, body_size), body_size, font_marks_code)
    headings = [block for block in blocks if isinstance(block, _Block) and _is_heading(block, body_size)]
    ranks = sorted({round(block.lines[0].size) for block in headings}, reverse=True)

    html, lists = [], ListNesting()
    indents: list[float] = []
    for block in blocks:
        if isinstance(block, Table):
            html.append(lists.close() + _table(block, words))
            continue
        first, text = block.lines[0], _join(block.lines, words)
        if block.listing and (_CODE_SIGNS.search(text) or any(map(_is_wrapped, block.lines))):
            html.append(f"{lists.close()}<pre>{escape(_listing(block.lines))}</pre>")
        elif _is_heading(block, body_size):
            section = _SECTION_NUMBER.match(text)
            level = 2 + section[1].count(".") if section else 1 + ranks.index(round(first.size))
            level = min(max(level, 1 if first.size > 1.1 * body_size else 2), 4)
            html.append(f"{lists.close()}<h{level}>{escape(text)}</h{level}>")
        elif marker := _BULLET.match(text) or _NUMBER.match(text):
            indents = [left for left in indents if lists.open and 0.5 < (first.left - left) / first.size < 10]
            indents.append(first.left)
            html.append(lists.item(len(indents), int(marker[1]) if marker.lastindex else None))
            html.append(escape(text[marker.end() :]))
        else:
            html.append(f"{lists.close()}<p>{escape(text)}</p>")
    return "".join(html) + lists.close()


def _leading(lines: list[Span], body_size: float) -> float:
    """The usual distance between the baselines of a paragraph, in ems."""
    steps = (
        (round((below.baseline - above.baseline) / body_size, 1), len(above.text) ** 2)
        for above, below in pairwise(lines)
        if above.size == below.size == body_size and not _SENTENCE_END.search(above.text)
    )
    return commonest(step for step in steps if 0.8 < step[0] < 3.1) or 1.2


def _gather(
    columns: list[list[Item]], leading: float, body_size: float, font_marks_code: bool
) -> list[_Block | Table]:
    blocks: list[_Block | Table] = []
    for column in columns:
        top_of_column, widest = True, max(item.right for item in column)
        for index, item in enumerate(column):
            if isinstance(item, Table):
                last = blocks[-1] if blocks and index == 0 else None
                if isinstance(last, Table) and _same_columns(last, item):
                    repeats = [[s.text for cell in table.cells[0] for s in cell] for table in (last, item)]
                    last.cells += item.cells[repeats[0] == repeats[1] :]
                else:
                    blocks.append(item)
                continue
            margin = _margin(item, column[max(index - 4, 0) : index + 5], widest)
            listing, is_body = font_marks_code and item.monospace, abs(item.size / body_size - 1) < 0.04
            block = blocks[-1] if blocks and index else None
            if not (isinstance(block, _Block) and _continues(block, item, leading, listing)):
                block = None
                if index == 0 or (is_body and (top_of_column or item.text[0].islower())):
                    block = _interrupted(blocks, item, listing)
            top_of_column &= not is_body
            if isinstance(block, _Block):
                block.lines.append(item)
                block.margin = margin
            else:
                blocks.append(_Block([item], margin, listing))
    return blocks


def _margin(line: Span, near: list[Item], widest: float) -> float:
    """The column's right edge, or a nearer one that the lines around agree on, as in an abstract."""
    edges = sorted(item.right for item in near if isinstance(item, Span) and _is_alike(item, line))
    agreement = (1 if UNSPACED.search(line.text) else 4) * line.size
    agreed = len(edges) > 2 and edges[-1] - edges[-3] < agreement
    return edges[-1] if agreed or (len(edges) > 1 and edges[-1] - edges[-2] < 0.5) else widest


def _same_columns(first: Table, second: Table) -> bool:
    return len(first.cells[0]) == len(second.cells[0]) and abs(first.left - second.left) < 3


def _is_full(block: _Block, line: Span) -> bool:
    """Whether the block's last line had no room for the first word of `line`."""
    last, word = block.lines[-1], line.words[0]
    if RIGHT_TO_LEFT.search(last.text):
        return last.left < line.left + 3 * line.size
    needed = line.size if UNSPACED.match(word.text) else word.right - word.left
    return last.right - last.left > 8 * last.size and last.right + needed + 1.5 * last.size > block.margin


def _is_alike(last: Span, line: Span) -> bool:
    return abs(last.size - line.size) < 0.08 * line.size and (
        last.bold == line.bold or line.text[0].islower()
    )


def _starts_item(block: _Block, line: Span) -> bool:
    """A marker may also be a number or a dash that the wrap has put first, in mid-sentence."""
    if not (_BULLET.match(line.text) or _NUMBER.match(line.text) or _LABEL.match(line.text)):
        return False
    first, last = block.lines[0].text, block.lines[-1].text
    in_list = _BULLET.match(first) or _NUMBER.match(first) or _LABEL.match(first)
    unmistakable = line.text[0] in "•●■▪" or re.match(r"\w{1,3}、|\[\d+\][^\x00-\x7f]", line.text)
    return bool(in_list or unmistakable or _SENTENCE_END.search(last) or not _is_full(block, line))


def _continues(block: _Block, line: Span, leading: float, listing: bool) -> bool:
    last = block.lines[-1]
    step = (line.baseline - last.baseline) / line.size
    if block.listing:
        return listing and step < 3.2 * leading
    if (
        _LEADER.search(last.text)
        or last.gapped
        or _starts_item(block, line)
        or not re.search(r"\w", last.text)
    ):
        return False
    wide, ends = last.right - last.left > 12 * last.size, _SENTENCE_END.search(last.text)
    # Word makes a Chinese line taller, or leaves it less bold, for a Latin word in it.
    if wide and not ends and UNSPACED.search(last.text) and last.right + 3 * last.size > block.margin:
        return abs(last.size - line.size) < 0.08 * line.size and step < 1.7 * leading
    if not _is_alike(last, line) or step > max(leading, 1.4 if line.bold else 1.25) * 1.2:
        return False
    shift = (line.left - last.left) / line.size
    centred = abs(line.left + line.right - last.left - last.right) < line.size and abs(shift) > 0.3
    if ends:
        hangs = len(block.lines) == 1 and (_BULLET.match(last.text) or _NUMBER.match(last.text))
        outdents = len(block.lines) > 1 and shift < -0.7
        aligned = hangs or RIGHT_TO_LEFT.search(last.text) or (shift < 0.7 and not outdents)
        return _is_full(block, line) and bool(aligned) and not listing
    lower = line.text[0].islower() and not listing
    return (_is_full(block, line) and (wide or lower)) or (wide and (centred or lower))


def _interrupted(blocks: list[_Block | Table], line: Span, listing: bool) -> _Block | None:
    """The paragraph that the end of a column cut short, perhaps with footnotes or a figure after it."""
    for block in reversed(blocks[-_FURTHEST_INTERRUPTION:]):
        if (
            isinstance(block, Table)
            or block.lines[-1].size < 0.95 * line.size
            or _CAPTION.match(block.lines[0].text)
        ):
            continue
        last = block.lines[-1]
        is_label = len(block.lines) == 1 and last.right - last.left < 12 * last.size and not block.listing
        if is_label and line.text[0].islower() and not last.bold:
            continue
        if block.listing or listing:
            return block if block.listing and listing else None
        unfinished = not _SENTENCE_END.search(last.text) and _is_full(block, line)
        carries_on = line.text[0].islower() or len(block.lines) > 1 or UNSPACED.match(last.text[-1])
        fits = _is_alike(last, line) and not _starts_item(block, line) and not _CAPTION.match(line.text)
        return block if unfinished and carries_on and fits else None
    return None


def _is_heading(block: _Block, body_size: float) -> bool:
    if len(block.lines) > 3 or block.listing:
        return False
    line, text = block.lines[0], " ".join(line.text for line in block.lines)
    stands_out = line.size > 1.15 * body_size or (
        all(line.bold for line in block.lines) and line.size > 0.95 * body_size
    )
    worded = re.search(r"[^\W\d_]{2}", text) and not re.search(r"[.,;。，；]$|=", text)
    other = _CAPTION.match(text) or _BULLET.match(text) or _LEADER.search(text)
    return bool(stands_out and worded and not other and len(text) < _LONGEST_HEADING)


def _join(lines: list[Span], words: Counter[str]) -> str:
    texts = [line.text.removesuffix(line.words[-1].text * _is_wrapped(line)).rstrip() for line in lines]
    parts = texts[:1]
    for after in texts[1:]:
        before = parts[-1]
        if (head := re.search(r"[\w-]{0,40}\w-$", before[-42:])) and (tail := re.match(r"\w+-?", after)):
            if _is_syllable_break(head[0][:-1], tail[0], words):
                parts[-1] = before[:-1]
            elif tail[0] in ("and", "or"):  # pre- and post-war
                parts.append(" ")
        elif not (UNSPACED.match(before[-1]) or UNSPACED.match(after) or re.search(r"\S[/—–]$", before[-2:])):
            parts.append(" ")
        parts.append(after)
    return _LEADER.sub(" … ", "".join(parts))


def _is_syllable_break(head: str, tail: str, words: Counter[str]) -> bool:
    """`exam-ple`, not `well-known`. The document's own spelling elsewhere is the dictionary."""
    if not (head[-1].isalpha() and tail[0].isalpha()) or (tail[0].isupper() and not head.isupper()):
        return False
    compound = "-" in head or tail.endswith("-")
    head, tail = head.rpartition("-")[2].lower(), tail.rstrip("-").lower()
    if words[head + tail] or words[f"{head}-{tail}"]:
        return words[head + tail] >= words[f"{head}-{tail}"]
    # Each half is counted once for this very break.
    both_are_words = min(words[head], words[tail]) > 1 and min(len(head), len(tail)) > 3
    return not (
        both_are_words or (compound and len(head) < 4 and words[head] > 1) or head in ("self", "well")
    )


def _is_wrapped(line: Span) -> bool:
    return len(line.words) > 1 and line.words[-1].monospace and line.words[-1].text in WRAP_MARKS


def _wraps_at_space(above: Span, below: Span, start: float, pitch: float) -> bool:
    """The space stands before the mark or after the indent. A run of letters is never cut."""
    last, mark = above.words[-2:]
    return (
        mark.left - last.right > 1.5 * pitch
        or below.left - start > _WRAP_INDENT + 0.5 * pitch
        or (last.text[-1] + below.text[0]).isalnum()
    )


def _listing(lines: list[Span]) -> str:
    """Spaces are counted from where each word stands."""
    longest = max((word for line in lines for word in line.words), key=lambda word: len(word.text))
    pitch = max((longest.right - longest.left) / len(longest.text), 1.0)
    left = min(line.left for line in lines)
    steps = [below.baseline - above.baseline for above, below in pairwise(lines)]
    leading = min((step for step in steps if step > pitch), default=0)
    texts: list[str] = []
    start = left
    for above, line, step in zip([None, *lines], lines, [0, *steps], strict=False):
        text, edge = "", left
        for word in line.words[: -1 if _is_wrapped(line) else None]:
            # Listings centre each word in its columns, so a narrow gap is no space.
            spaces = round((word.left - edge) / pitch - (0.15 if text else 0))
            text, edge = text + " " * min(spaces, 200) + word.text, word.right
        if above and _is_wrapped(above):
            texts.append(" " * _wraps_at_space(above, line, start, pitch) + text.lstrip())
        else:
            texts.append("\n" * (bool(above) + (step > 1.6 * leading)) + text)
            start = line.left
    code = "".join(texts)
    # Quotes that close and never open are TeX's shapes for straight ones.
    return code if re.search("[‘“]", code) else code.replace("’", "'").replace("”", '"')


def _table(table: Table, words: Counter[str]) -> str:
    rows: list[str] = []
    for row in table.cells:
        if any(row):
            tag = "td" if rows else "th"
            texts = (_join(list(map(merged, rows_of(cell))), words) if cell else "" for cell in row)
            rows.append("<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts))
    return f"<table>{''.join(rows)}</table>"
