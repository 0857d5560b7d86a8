"""Leftover tags, comments, scripts, entities and base64, told from the markup that a text is about.

Each function searches a copy of the text in which code is blanked out, and edits the text itself.
"""

import html
import math
import re
from collections.abc import Iterable, Iterator
from html.entities import html5

from prep_assets.text import markdown
from prep_assets.text.buffers import Texts

BASE64_LINE = 60
"""Mail and PEM wrap base64 at 64 or 76 columns, so any blob holds a run this long."""

Edit = tuple[int, int, str]

_HIDDEN = "\ue000"
_UNFENCED_CODE = (
    ("`", re.compile(r"`(?:`[^\n]{1,500}?``|[^`\n]{1,500}`)")),
    ("$", re.compile(r"\$(?<![\w$]\$)[^\s$\d][^$\n]{0,300}(?<=\S)\$", re.ASCII)),
    ("\n", re.compile(r"\n(?<=[:：]\n)\n(?:(?: {4}|\t).*\n*)+")),  # an indented example
)

_BLOCK_TAGS = (
    "p|div|h[1-6]|ul|ol|dl|table|thead|tbody|tfoot|blockquote|center|section|article|aside|header|footer|"
    "nav|main|figure|figcaption|details|summary|form|hr|html|head|body|title|pre"
)
_LINE_TAGS = "br|li|tr|dt|dd|caption|option"
_INLINE_TAGS = (
    "a|b|i|u|s|em|strong|span|font|small|big|sub|sup|strike|del|ins|mark|abbr|cite|code|tt|kbd|img|td|th|"
    "wbr|nobr|meta|link|input|button|label|select|iframe|embed|picture|source|video|audio|noscript|"
    "colgroup|col|script|style|o:p|nowiki|ref|noinclude|onlyinclude"
)
# A bare attribute must be a known one, or `a<b and c>d` would be a tag.
_ATTRIBUTE = (
    r"""\s+(?:[\w:-]+\s*=\s*(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>=]++)"""
    "|async|defer|checked|selected|disabled|controls|nowrap|allowfullscreen|itemscope|hidden)"
)
_TAG = re.compile(
    rf"<(?=[/!a-z])(?:(?P<closing>/?)(?P<name>{_BLOCK_TAGS}|{_LINE_TAGS}|{_INLINE_TAGS})"
    rf"(?P<attributes>(?:{_ATTRIBUTE})*+)\s*/?>"
    r"|!--|!doctype html[^<>]*>)",
    re.IGNORECASE | re.ASCII,
)
# Words and signs which show that the tags near them are the subject, or part of a program.
_ABOUT_MARKUP = re.compile(
    r"(?<![\w./-])(?:x?html5?|xml|css|jsx|jsp|php|dom|javascript|jquery|markup|markdown)(?![\w/])"
    r"|(?<![\w/-])(?:tags?|attributes?)(?![\w:/=-])|\ue001`? ?elements?\b|\belements? (?:like|such as) \ue001"
    r"|[a-z\ue001] ?[的这]?个?(?:标签|標籤|标记|元素)|(?:标签|標籤)[^\n:：]{0,6}\ue001"
    r"|(?<![票券用构政])[代源][码碼]"
    r"|(?:example|like this|code|snippet|示例|例如|如下|写法)[:：]\s{0,9}\ue001"
    r"""|[(=+,] ?["']\ue001|\ue001["'] ?[;)+]|<\?php|</[a-z]+[\w:-]*>|\{\{|=>|return \(""",
    re.IGNORECASE | re.ASCII,
)
_NEAR, _LONGEST_MENTION = 300, 20
_TAGS_PER_MENTION = 25
_REMOVED_WHOLE = frozenset(("script", "style", "ref"))
_NEVER_CLOSED = frozenset(("br", "hr", "img", "wbr"))

_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7};|#[xX][\da-fA-F]{1,6};|[A-Za-z][A-Za-z\d]{1,31};|nbsp)")
_ABOUT_ENTITIES = re.compile(
    r"(?<![\w./-])(?:x?html5?|xml)\b|\bentit(?:y|ies)\b|\bescap(?:e[ds]?|ing) (?:as|to|it|them|the)\b"
    "|字符实体|实体字符|实体名|转义|轉義|跳脫",
    re.IGNORECASE | re.ASCII,
)

_DATA_URI = r"data:[\w/+.-]{0,80}(?:;[\w=-]{1,40}){0,3};base64,[A-Za-z0-9+/%]{16,}+=*"
_BASE64 = re.compile(
    rf"!\[[^\[\]\n]{{0,300}}\]\({_DATA_URI}[^()\n]{{0,100}}\)|{_DATA_URI}"
    rf"|(?<![\w+/=?&.%-])(?P<bare>[A-Za-z0-9+/]{{{BASE64_LINE},}}+(?:\n[A-Za-z0-9+/]{{{BASE64_LINE},}}+)*+"
    r"(?:(?<=[^\n]{64})\n(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2,3}=+|[A-Za-z0-9+/]{20,})$|=*))",
    re.MULTILINE | re.ASCII,
)
_SHORTEST_BLOB = 160  # keys, signatures and hashes are shorter


def remove_tags(text: str) -> str:
    visible = _hide_code(text)
    tags = list(_find_tags(visible))
    if not tags:
        return text
    outline = _apply(visible, ((tag.start(), end, "\ue001" * (end - tag.start())) for tag, end in tags))
    groups: list[list[tuple[re.Match[str], int]]] = []
    for tag, end in tags:
        if not groups or tag.start() - groups[-1][-1][1] > _NEAR:
            groups.append([])
        groups[-1].append((tag, end))
    closed = {tag["name"].lower() for tag, _ in tags if tag["closing"]}
    edits: list[Edit] = []
    for group in groups:
        around = outline[max(0, group[0][0].start() - _NEAR) : group[-1][1] + _NEAR]
        notes = all(tag[0] == "<!--" and _fills_line(text, tag.start(), end) for tag, end in group)
        if not notes and len(_ABOUT_MARKUP.findall(around)) * _TAGS_PER_MENTION >= len(group):
            continue
        words = sum(_stands_as_word(tag, outline, closed) for tag, _ in group)
        if words * 2 < len(group):
            edits += ((tag.start(), end, _replacement(tag)) for tag, end in group)
    return _apply(text, _merge_breaks(text, edits))


def decode_entities(text: str) -> str:
    if not _ENTITY.search(text):
        return text
    visible = _hide_code(text)
    edits, mention, searched = [], -math.inf, 0
    for match in _ENTITY.finditer(visible):
        # Only around entities, and no stretch twice: a whole book may have just one.
        start, end = max(searched, match.start() - _NEAR), match.end() + _NEAR
        found = _ABOUT_ENTITIES.finditer(visible, start, end + _LONGEST_MENTION)
        mention, searched = max((own.start() for own in found if own.start() < end), default=mention), end
        if mention >= match.start() - _NEAR:
            continue
        if re.fullmatch(r"""[(, ]["']&[^"']*["'][),;]""", text[max(0, match.start() - 2) : match.end() + 2]):
            continue  # a string in a program
        if match[1][0] == "#" or match[1] in html5:
            edits.append((*match.span(), html.unescape("&" + match[1])))
        elif match[0].startswith("&amp;"):
            edits.append((*match.span(), "&" + match[1]))
    return _apply(text, edits)


def remove_base64(text: str) -> str:
    blobs = (match for match in _BASE64.finditer(_hide_code(text)) if not match["bare"] or _is_blob(match[0]))
    return _apply(text, ((*blob.span(), "") for blob in blobs))


def _is_blob(run: str) -> bool:
    """Not a gene, a number, a hash or a path: those lack capitals or small letters."""
    sample = run[:2000]
    return len(run) >= _SHORTEST_BLOB and all(
        len(re.findall(kind, sample)) >= least * len(sample)
        for kind, least in (("[A-Z]", 0.2), ("[a-z]", 0.1), ("[0-9]", 0.01))
    )


def _hide_code(text: str) -> str:
    # One character is found many times faster than three.
    if any(fence[0] in text and fence in text for fence in ("```", "~~~", "$$")):
        kinds = markdown.split_lines(Texts.of([text])).kinds.tolist()
        text = "\n".join(
            _HIDDEN * len(line) if kind in (markdown.CODE, markdown.FORMULA) else line
            for line, kind in zip(text.split("\n"), [*kinds, markdown.BLANK], strict=False)
        )
    for sign, code in _UNFENCED_CODE:
        if sign in text:
            text = code.sub(lambda match: _HIDDEN * len(match[0]), text)
    return text


def _find_tags(text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each tag and where it ends, which for a comment, a script or a style is after its content."""
    at, last_end, unclosed = 0, text.rfind(">") + 1, set()
    while (at := text.find("<", at)) >= 0 and (tag := _TAG.search(text, at, last_end)):
        at, name = tag.end(), tag["name"] or ""
        if not (name.islower() or name.isupper() or not name):
            continue  # Box<Table>
        if tag[0] == "<!--" or (name.lower() in _REMOVED_WHOLE and not tag["closing"] and tag[0][-2] != "/"):
            closer = f"</{name.lower()}>" if name else "-->"
            found = None if closer in unclosed else re.compile(closer, re.IGNORECASE).search(text, at)
            if found:
                at = found.end()
            else:
                unclosed.add(closer)
                continue
        yield tag, at


def _fills_line(text: str, start: int, end: int) -> bool:
    return text[start - 1 : start] in ("", "\n") and text[end : end + 1] in ("", "\n")


def _stands_as_word(tag: re.Match[str], outline: str, closed: set[str]) -> bool:
    """As in `put it in a <div> first`, `between <b> and </b>`, `cp <source> .` or `Pair<A>`."""
    name = (tag["name"] or "").lower()
    if not name or tag["attributes"] or name in ("script", "style"):
        return False
    before, after = outline[max(0, tag.start() - 12) : tag.start()], outline[tag.end() : tag.end() + 6]
    if name in _NEVER_CLOSED:
        return bool(re.search(r"(\b([Aa]n?|[Tt]he|[Uu]se|with|or|and|add) |[用个] ?)$", before))
    if not tag["closing"] and name not in closed:
        return name not in ("p", "li") or bool(re.search(r"\w $|用$", before))
    spaced = re.search(r"[\w,] $", before) and re.match(r" \w|[,.;]", after)
    return bool(
        spaced or re.match(" ?[和与或、] ?\ue001", after) or re.search("\ue001 ?[和与或、] ?$", before)
    )


def _replacement(tag: re.Match[str]) -> str:
    name = (tag["name"] or "").lower()
    if re.fullmatch(_BLOCK_TAGS, name):
        return "\n\n"
    if re.fullmatch(_LINE_TAGS, name):
        return "\n"
    if name == "sup" and not tag["closing"] and re.match(r"[-−+]?\d", tag.string[tag.end() : tag.end() + 2]):
        return "^"  # or 10² would read 102
    return " " if name in ("td", "th") else ""


def _merge_breaks(text: str, edits: list[Edit]) -> Iterator[Edit]:
    """A line break is not doubled where the text has one, and never parts the row of a pipe table."""
    line_start = done = 0
    for start, end, replacement in edits:
        line_start = max(line_start, text.rfind("\n", done, start) + 1)
        done = start
        if "\n" in replacement and text.startswith("|", line_start):
            replacement = " "
        elif replacement == "\n" and (start == line_start or text.startswith("\n", end)):
            replacement = ""
        yield start, end, replacement


def _apply(text: str, edits: Iterable[Edit]) -> str:
    pieces, done = [], 0
    for start, end, replacement in edits:
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])
