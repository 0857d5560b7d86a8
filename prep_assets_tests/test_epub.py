import pytest

from prep_assets.errors import Dropped
from prep_assets.stages.extract.epub import epub_to_markdown
from prep_assets_tests.archives import zipped

PACKAGE = """<package xmlns="urn:opf" xmlns:dc="urn:dc"><metadata><dc:title>渡船</dc:title></metadata>
<manifest>
<item id="b" href="text/b.xhtml" media-type="application/xhtml+xml"/>
<item id="a" href="text/a%201.xhtml" media-type="application/xhtml+xml"/>
<item id="nav" href="nav.xhtml" media-type="application/xhtml+xml" properties="nav"/>
</manifest><spine><itemref idref="nav"/><itemref idref="a"/><itemref idref="b"/></spine></package>"""


def page(body, encoding="utf-8"):
    html = f"<html><head><title/></head><body>{body}</body></html>"
    return f'<?xml version="1.0" encoding="{encoding}"?>{html}'.encode(encoding)


def epub(first="", second="", **others):
    return zipped(
        {
            "META-INF/container.xml": '<container><rootfile full-path="book/package.opf"/></container>',
            "book/package.opf": PACKAGE,
            "book/nav.xhtml": page("<p>Contents</p>"),
            "book/text/b.xhtml": page(second),
            "book/text/a 1.xhtml": page(first, "gbk"),
        }
        | {f"META-INF/{name}.xml": xml for name, xml in others.items()}
    )


def test_chapters_follow_the_spine_without_page_numbers():
    first = '<h2>第一章</h2><p>天还<span epub:type="pagebreak">12</span>没有亮。</p>'
    assert (
        epub_to_markdown(epub(first, "<ul><li>tea</li></ul>"))
        == "# 渡船\n\n## 第一章\n\n天还没有亮。\n\n- tea"
    )


def test_the_publishers_pages_go():
    assert (
        epub_to_markdown(epub("<h1>渡船</h1>", '<section epub:type="colophon">Set in type.</section>'))
        == "# 渡船"
    )
    start, end = (f"<p>*** {word} OF THE PROJECT GUTENBERG EBOOK ***</p>" for word in ("START", "END"))
    assert epub_to_markdown(epub(f"Terms{start}<h1>渡船</h1>", f"Text.{end}Terms")) == "# 渡船\n\nText."


def test_locked_chapters_are_dropped_but_locked_fonts_are_no_matter():
    lock = '<encryption><CipherReference URI="{}"/></encryption>'.format
    assert epub_to_markdown(epub("x", encryption=lock("book/font.otf"))) == "# 渡船\n\nx"
    with pytest.raises(Dropped, match="drm_protected"):
        epub_to_markdown(epub("x", encryption=lock("book/text/b.xhtml")))


@pytest.mark.parametrize("content", [b"", zipped({"mimetype": "x"}), epub(container="<container/>")], ids=len)
def test_broken_books_are_dropped(content):
    with pytest.raises(Dropped, match="corrupt_file"):
        epub_to_markdown(content)
