"""EPUB books: the chapters in the order of the spine, without the contents and the publisher's pages."""

import posixpath
import re
from urllib.parse import unquote

from prep_assets.errors import Dropped
from prep_assets.stages.extract.archive import Archive
from prep_assets.stages.extract.html.markdown import html_to_markdown
from prep_assets.text.decoding import decode_bytes

# The page numbers of the printed edition, which stand in mid-sentence.
_PAGE_NUMBER = re.compile(
    r"""<(span|a|div)\s[^<>]{0,200}?(?:pagebreak|["' ]pagen(?:um|o)["' ])[^<>]{0,200}(?<!/)>"""
    r"(?:<a\b[^<>]{0,200}>)?[^<>]{0,16}(?:</a>)?</\1>"
)
_PUBLISHERS_PAGE = re.compile(
    r"""<body\b[^<>]{0,300}>\s*<\w+\b[^<>]{0,300}epub:type=["'](?:cover|toc|imprint|colophon|copyright-page)["']"""
)
# Project Gutenberg wraps each book in the same 3,000 words of licence.
_LICENCE_BORDER = re.compile(r"^\*\*\* ?(START|END) OF TH\w+ PROJECT GUTENBERG.*", re.MULTILINE)
_XML_ENCODING = re.compile(rb"""<\?xml[^<>]*encoding=["']([\w-]+)""")


def epub_to_markdown(content: bytes) -> str:
    archive = Archive(content, "EPUB")
    rootfile = archive.xml("META-INF/container.xml").find(".//rootfile")
    if rootfile is None:
        raise archive.corrupt("it names no package file")
    package_name = rootfile.get("full-path", "")
    package = archive.xml(package_name)

    def member(href: str) -> str:
        return posixpath.normpath(
            posixpath.join(posixpath.dirname(package_name), unquote(href.split("#")[0]))
        )

    pages = {
        item.get("id"): member(item.get("href", ""))
        for item in package.iter("item")
        if "html" in item.get("media-type", "html") and "nav" not in item.get("properties", "").split()
    }
    spine = [pages[entry.get("idref")] for entry in package.iter("itemref") if entry.get("idref") in pages]
    names = [name for name in dict.fromkeys(spine) if name in archive]
    if not names:
        raise archive.corrupt("none of its chapters is in it")
    if "META-INF/encryption.xml" in archive:  # which often lists fonts alone
        locked = archive.xml("META-INF/encryption.xml").iter("CipherReference")
        if {unquote(entry.get("URI", "")) for entry in locked}.intersection(names):
            raise Dropped("drm_protected", "the chapters of the EPUB file are encrypted")

    book = "\n\n".join(chapter for name in names if (chapter := _chapter(archive.read(name))))
    borders = list(_LICENCE_BORDER.finditer(book))
    if [border[1] for border in borders] == ["START", "END"]:
        book = book[borders[0].end() : borders[1].start()].strip()
    title = " ".join((package.findtext(".//title") or "").split())
    untitled = title.casefold() not in " ".join(book[:500].split()).casefold()
    return f"# {title}\n\n{book}" if book and untitled else book


def _chapter(content: bytes) -> str:
    declared = _XML_ENCODING.search(content[:200])
    html = decode_bytes(content, declared[1].decode() if declared else None)
    return "" if _PUBLISHERS_PAGE.search(html) else html_to_markdown(_PAGE_NUMBER.sub("", html))
