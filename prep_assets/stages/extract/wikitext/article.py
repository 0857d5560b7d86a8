"""The prose, headings, lists, tables, code and formulas of an article."""

import re
from collections import Counter
from html import escape

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

from prep_assets.errors import Dropped
from prep_assets.stages.extract.html.markdown import html_to_markdown
from prep_assets.stages.extract.lists import ListNesting
from prep_assets.stages.extract.wikitext.templates import expand

MAX_UNCLOSED = 300
"""The parser reads to the end of the text for each, so thousands would take minutes."""

_PAIRS = (("{{", "}}"), ("[[", "]]"), ("{|", "|}"), ("<div", "</div"))
_REDIRECT = re.compile(r"\s*#\s*[^\W\d_]+\s*:?\s*\[\[([^\[\]]+)\]\][^\n]*(\s*(\{\{.*|\[\[.*))*\s*")
# Citations hold most of an article's markup, so cutting them before the parse saves most of its time.
_OPAQUE = re.compile(r"<!--|<(ref|nowiki|pre|source|syntaxhighlight|math)(\s[^<>]*)?>", re.IGNORECASE)
_NAMESPACE = re.compile(
    r"\s*((?i:file|image|category|文件|檔案|档案|图像|圖像|分类|分類|файл|картинка|категория|datei|kategorie|fichier|"
    r"catégorie|archivo|categoría)|(?!wikt|doi|mw)[a-z]{2,3}(-[a-z-]+)?|simple)\s*:"
)
_PICTURE = re.compile(r":.*\.(jpe?g|png|svg|gif|tiff?|ogg|ogv|webm)\s*$", re.IGNORECASE)
_UNSEEN_TAGS = re.compile(
    "ref|references|gallery|imagemap|timeline|score|graph|includeonly|templatestyles|mapframe"
)
_PLAIN_TAGS = re.compile(
    "table|caption|tr|td|th|ul|ol|li|dl|dt|dd|blockquote|div|p|center|h[1-6]|su[bp]|code|tt|kbd"
)
_EMPHASIS = re.compile(r"'{5}|'''?|__[A-Z]{3,}__")
_VARIANTS = re.compile(r"-\{(?:([A-Za-z]+)\|)?([^{}]{0,500})\}-")
_LIST_LINE = re.compile(r"([*#:;]+)\s*(.*)")
_CUT = "\x01"
"""Stands where a template gave nothing, until the brackets and spaces that it leaves behind are tidied."""
_LEFT_BY_CUT = re.compile(
    r" ?[(（][ ,;，；]{0,5}\x01[ ,;，；\x01]{0,30}[)）]|(?<=[(（]) ?\x01[ ,;，；\x01]*"
    r"|[ ,;]{0,3}\x01[ \x01]{0,9}(?=[.,;)])|\x01"
)
_UNCLOSED_TAG = re.compile(
    r"&lt;(/?(?:li|[ou]l|p|br|div|center|small|big|span|font|[biu])(?: [^&\n]{0,200})?/?)&gt;"
)
_BACK_MATTER = re.compile(
    r"references?|(foot)?notes( and references)?|citations|sources|see also|external links?|further reading|"
    r"bibliography|[参參]考(文[献獻]|[资資]料|[来來]源)?|[注註][释釋脚腳]|外部[链連鏈][接結结]|[参參][见見看]|相[关關][条條]目|延伸[阅閱][读讀]",
    re.IGNORECASE,
)


def wikitext_to_markdown(text: str, title: str | None) -> str:
    if len(text) < 2000 and (redirect := _REDIRECT.fullmatch(text)):
        raise Dropped("redirect", f"to {redirect[1]}")
    text = _without_citations(text)
    tags_open = len(re.findall(r"<[A-Za-z]+\s[^<>]*+(?!>)", text))
    if max(tags_open, *(text.count(opener) - text.count(closer) for opener, closer in _PAIRS)) > MAX_UNCLOSED:
        raise Dropped("too_deep", f"more than {MAX_UNCLOSED} templates, links or tags are never closed")
    code = mwparserfromhell.parse(text, skip_style_tags=True)
    html = _VARIANTS.sub(_one_variant, "".join(_sections(code)))
    body = html_to_markdown(html.replace(_CUT, ""))
    return f"# {title}\n\n{body}" if title and body else body


def _without_citations(text: str) -> str:
    pieces, done, at, unclosed = [], 0, 0, set()
    while opening := _OPAQUE.search(text, at):
        name, at = (opening[1] or "").lower(), opening.end()
        if not opening[0].endswith("/>") and name not in unclosed:
            closing = re.compile(rf"</{name}\s*>" if name else "-->", re.IGNORECASE).search(text, at)
            if closing:
                at = closing.end()
            else:
                unclosed.add(name)
        if name in ("", "ref"):
            pieces.append(text[done : opening.start()])
            if pieces[-1].endswith("\n") and text.startswith(" ", at):
                pieces.append(_CUT)  # or the line would now start with a space, as a listing does
            done = at
    return "".join([*pieces, text[done:]])


def _sections(code: Wikicode) -> list[str]:
    """Without lists of sources and links, and without headings that have lost all that was under them."""
    sections: list[tuple[int, str, list[nodes.Node]]] = [(0, "", [])]
    for node in code.nodes:
        if isinstance(node, nodes.Heading):
            sections.append((node.level, _inline(node.title).strip(_CUT + " "), []))
        else:
            sections[-1][2].append(node)
    kept: list[tuple[int, str]] = []
    skipped_level = 7
    for level, heading, content in sections:
        if level <= skipped_level:
            skipped_level = level if _BACK_MATTER.fullmatch(heading) else 7
        if skipped_level == 7:
            body = _blocks("".join(map(_node, content)))
            while kept and kept[-1][0] >= level:
                kept.pop()
            kept += [(level, f"<h{level}>{heading}</h{level}>")] if level else []
            kept += [(-1, body)] if re.search(r"(^|>)\s*[^<\s]", body) else []
    while kept and kept[-1][0] > 0:
        kept.pop()
    return [html for _, html in kept]


def _blocks(lines: str) -> str:
    """Paragraphs, lists and indented listings, which wikitext marks by how each line starts."""
    out: list[str] = []
    lists, numbers = ListNesting(), Counter[str]()
    for line in lines.split("\n"):
        if _CUT in line:
            line = _LEFT_BY_CUT.sub("", line)
        if item := _LIST_LINE.fullmatch(line):
            marks, words = item[1].lstrip(":;"), item[2]
            if not words:
                continue
            if not marks.endswith(("*", "#")):
                if re.fullmatch(r"<math [^<>]*>.</math>[ .,]*", words):  # indented to stand on its own
                    words = words.replace('display="inline"', 'display="block"').rstrip(" .,")
                out.append(f"{'' if marks else lists.close()}<p>{words}</p>")
                continue
            numbers = Counter({key: count for key, count in numbers.items() if marks.startswith(key)})
            numbers[marks] += 1
            out.append(lists.item(len(marks), numbers[marks] if marks[-1] == "#" else None) + words)
            continue
        out.append(lists.close())
        numbers.clear()
        if line.startswith("\0") and "<" not in line and len(line) < 200:
            out.append(f"<pre>{line[1:]}</pre>")
        else:
            out.append(line.lstrip("\0") + " " if line.strip() else "<p>")
    return "".join([*out, lists.close()]).replace("</pre><pre>", "&#10;").replace("\0", " ")


def _inline(code: Wikicode | None) -> str:
    return "" if code is None else "".join(map(_node, code.nodes))


def _contents(code: Wikicode | None) -> str:
    """What is inside a cell, a tag or an argument, on one line so that an outer list is not cut by it."""
    html = _inline(code).replace("\n\0", "\n")
    return _blocks(" " + html.rstrip()).strip() if "\n" in html.strip() else html.replace("\n", " ")


def _node(node: nodes.Node) -> str:
    if isinstance(node, nodes.Text):
        # NUL marks a line that starts with a space in the source, not after something was cut from it.
        html = _UNCLOSED_TAG.sub(r"<\1>", escape(_EMPHASIS.sub("", node.value), quote=False))
        return re.sub(r"\n (?= *\S)", "\n\0", html)
    if isinstance(node, nodes.Wikilink):
        target = str(node.title)
        if _NAMESPACE.match(target) and not (node.text and target[0].islower() and "|" not in node.text):
            return ""
        label = _inline(node.text) or _inline(node.title).lstrip(":")
        return "" if _PICTURE.search(target) else label
    if isinstance(node, nodes.Template):
        given = {str(argument.name).strip(): argument.value for argument in node.params}
        name = str(node.name).strip().lower().replace("_", " ")
        return expand(name, lambda key: _contents(given.get(key)).strip(_CUT + " ")) or _CUT
    if isinstance(node, nodes.Tag):
        return _tag(node)
    if isinstance(node, nodes.ExternalLink):
        return _inline(node.title) if node.brackets else escape(str(node.url))
    if isinstance(node, nodes.Heading):
        return f"<h{node.level}>{_inline(node.title)}</h{node.level}>"
    return str(node) if isinstance(node, nodes.HTMLEntity) else ""


def _tag(tag: nodes.Tag) -> str:
    name = str(tag.tag).strip().lower()
    if tag.wiki_markup and name in ("li", "dt", "dd"):
        return str(tag.wiki_markup)
    attributes = {str(pair.name).strip().lower(): str(pair.value or "").strip() for pair in tag.attributes}
    if _UNSEEN_TAGS.fullmatch(name) or re.search(r"display: *none", attributes.get("style", "")):
        return ""
    if name in ("br", "hr"):
        return f"<{name}>"
    if name in ("math", "chem", "ce"):
        tex = _verbatim(str(tag.contents) if name == "math" else rf"\ce{{{tag.contents}}}")
        return f'<math alttext="{tex}" display="{escape(attributes.get("display", "inline"))}">.</math>'
    if name in ("pre", "source", "syntaxhighlight"):
        code = _verbatim(str(tag.contents), entities=name == "pre")
        if "inline" in attributes or attributes.get("enclose") == "none":
            return f"<code>{code}</code>"
        return f'<pre data-lang="{escape(attributes.get("lang", ""))}">{code}</pre >'
    if name == "nowiki":
        return _verbatim(str(tag.contents), entities=True)
    if name == "table" and tag.wiki_markup:
        return _table(tag)
    if name == "poem":
        return "<p>" + _inline(tag.contents).strip().replace("\n", "<br>").replace("\0", "") + "</p>"
    if not _PLAIN_TAGS.fullmatch(name):
        return _inline(tag.contents)
    spans = "".join(
        f' {key}="{escape(attributes[key])}"' for key in ("colspan", "rowspan") if key in attributes
    )
    return f"<{name}{spans}>{_contents(tag.contents)}</{name}>"


def _table(table: nodes.Tag) -> str:
    """The parser gives the caption as a cell that starts with `+`."""
    caption, parts = "", []
    for node in table.contents.nodes:
        html = _node(node)
        if str(node).startswith("|+") and isinstance(node, nodes.Tag):
            caption = f"<p>{_contents(node.contents).removeprefix('+')}</p>"
        elif isinstance(node, nodes.Tag):
            parts.append(html)
    return f"{caption}<table>{''.join(parts)}</table>"


def _verbatim(text: str, entities: bool = False) -> str:
    """Escaped for HTML, and hidden from the rules for lines and punctuation."""
    text = text.replace("<", "&lt;") if entities else escape(text)
    return re.sub(r"[\n(){}（*:]", lambda match: f"&#{ord(match[0])};", text)


def _one_variant(match: re.Match[str]) -> str:
    """Chinese wikis write `-{zh-cn:软件;zh-tw:軟體}-`. Flagged H or T, it shows nothing."""
    if match[1] in ("H", "T"):
        return ""
    first = re.match(r"\s*zh(?:-\w+)?\s*:([^;]*)", match[2])
    return first[1].strip() if first else match[2]
