import pytest

from prep_assets.errors import Dropped
from prep_assets.stages.extract import archive
from prep_assets.stages.extract.docx import docx_to_markdown
from prep_assets_tests.archives import zipped

STYLES = (
    '<w:style w:styleId="2"><w:name w:val="heading 2"/></w:style>'
    '<w:style w:styleId="Mine"><w:name w:val="Mine"/><w:basedOn w:val="2"/></w:style>'
    '<w:style w:styleId="Code"><w:name w:val="Source Code"/></w:style>'
    '<w:style w:styleId="Toc"><w:name w:val="toc 1"/></w:style>'
)
NUMBERING = "".join(
    f'<w:abstractNum w:abstractNumId="{number}">'
    + "".join(
        f'<w:lvl w:ilvl="{depth}"><w:numFmt w:val="{form}"/><w:lvlText w:val="{label}"/></w:lvl>'
        for depth, (form, label) in enumerate(levels)
    )
    + f'</w:abstractNum><w:num w:numId="{number}"><w:abstractNumId w:val="{number}"/></w:num>'
    for number, levels in enumerate(
        ([("decimal", "%1."), ("bullet", "o")], [("chineseCounting", "第%1条"), ("lowerRoman", "(%2)")]), 1
    )
)


def docx(*body, **parts):
    parts |= {"document": f"<w:body>{''.join(body)}</w:body>", "styles": STYLES, "numbering": NUMBERING}
    return zipped(
        {
            f"word/{name}.xml": f'<w:{name} xmlns:w="urn:w" xmlns:m="urn:m">{xml}</w:{name}>'
            for name, xml in parts.items()
        }
    )


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(text, style="", extra=""):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{run(text)}{extra}</w:p>'


def item(text, list_id, depth=0):
    numbering = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{list_id}"/></w:numPr>'
    return f"<w:p><w:pPr>{numbering}</w:pPr>{run(text)}</w:p>"


def test_headings_lists_and_code():
    content = docx(
        paragraph("Tea 1", "Toc"),
        paragraph("Tea", "Mine"),
        *(item("Boil", 1), item("fresh water", 1, 1), paragraph("Wait."), item("Pour", 1)),
        *(paragraph("if a &lt; b:", "Code"), paragraph("", "Code"), paragraph("    pour()", "Code")),
    )
    assert docx_to_markdown(content) == (
        "## Tea\n\n1. Boil\n   - fresh water\n\nWait.\n\n2. Pour\n\n```\nif a < b:\n\n    pour()\n```"
    )


def test_labels_that_markdown_lacks_are_written_out():
    text = docx_to_markdown(docx(*[item("条文", 2)] * 21, *[item("款", 2, 1)] * 4))
    assert "第十条 条文\n\n第十一条 条文" in text
    assert text.endswith("第二十一条 条文\n\n(i) 款\n\n(ii) 款\n\n(iii) 款\n\n(iv) 款")


def test_bold_lines_are_headings_only_where_no_style_is():
    bold = f"<w:p>{run('总则', '<w:b/>')}</w:p>"
    assert docx_to_markdown(docx(bold)) == "## 总则"
    assert docx_to_markdown(docx(paragraph("法", "2"), bold)) == "## 法\n\n总则"


def test_table_with_a_merged_cell():
    def row(*cells):
        return "<w:tr>" + "".join(f"<w:tc>{cell}</w:tc>" for cell in cells) + "</w:tr>"

    wide = '<w:tcPr><w:gridSpan w:val="2"/></w:tcPr>' + paragraph("a|b")
    table = f"<w:tbl>{row(*map(paragraph, 'xyz'))}{row(wide, paragraph('c'))}</w:tbl>"
    assert docx_to_markdown(docx(table)) == "| x | y | z |\n| --- | --- | --- |\n| a\\|b |  | c |"


def test_equations():
    def slot(name, text):
        return f"<m:{name}><m:r><m:t>{text}</m:t></m:r></m:{name}>"

    square = f"<m:oMath><m:sSup>{slot('e', 'r')}{slot('sup', '2')}</m:sSup></m:oMath>"
    fraction = f"<m:e><m:f>{slot('num', '1')}{slot('den', 'n')}</m:f></m:e>"
    sign = '<m:naryPr><m:chr m:val="∑"/></m:naryPr>'
    total = f"<m:oMath><m:nary>{sign}{slot('sub', 'n')}{fraction}</m:nary></m:oMath>"
    assert docx_to_markdown(docx(paragraph("Area ", extra=square), f"<w:p>{total}</w:p>")) == (
        "Area $r^{2}$\n\n$$\\sum_{n} \\frac{1}{n}$$"
    )


def test_notes_and_text_boxes_stay_and_deleted_or_hidden_text_goes():
    box = f"<w:txbxContent>{paragraph('Boxed.')}</w:txbxContent>"
    extra = (
        f"<w:del>{run('old')}</w:del><w:ins>{run(' new')}</w:ins>{run('secret', '<w:vanish/>')}"
        f'<w:r><w:footnoteReference w:id="7"/><w:Choice>{box}</w:Choice><w:Fallback>{box}</w:Fallback></w:r>'
    )
    content = docx(
        paragraph("Text", extra=extra), footnotes=f'<w:footnote w:id="7">{paragraph("Note.")}</w:footnote>'
    )
    assert docx_to_markdown(content) == "Text new[^1]\n\nBoxed.\n\n[^1]: Note."


def test_an_entity_reads_no_file(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    xml = (
        f'<!DOCTYPE d [<!ENTITY x SYSTEM "{secret.as_uri()}">]><d><body><p><r><t>a&x;</t></r></p></body></d>'
    )
    assert docx_to_markdown(zipped({"word/document.xml": xml})) == "a"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (docx(paragraph("x"))[:-30], "corrupt_file"),
        (docx("<w:p>"), "corrupt_file"),
        (zipped({"other.txt": "x"}), "corrupt_file"),
        (docx(paragraph("x" * 200_000)), "zip_bomb"),
        (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "password_protected"),
        (b"\xd0\xcf\x11\xe0 and so on", "unsupported_format"),
    ],
    ids=["cut short", "bad XML", "another zip", "bomb", "password", "old Word"],
)
def test_unreadable_files_say_why(content, reason, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 100_000)
    with pytest.raises(Dropped) as dropped:
        docx_to_markdown(content)
    assert dropped.value.reason == reason
