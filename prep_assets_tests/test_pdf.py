import textwrap

import pytest

from prep_assets.errors import Dropped
from prep_assets.insight.health import all_warnings
from prep_assets.stages.extract.pdf import pdf_to_markdown
from prep_assets.stages.extract.pdf.reading import read_pages

FIRST = (
    "The ferry left the harbour before dawn, and those of us who had found no seat stood along the rail "
    "watching the lamps of the town go out one after another behind the long grey wall of the pier."
)
SECOND = (
    "A boy sold tea out of a dented urn, and by the time that he reached the stern it had gone quite cold, "
    "though we drank it all the same and paid him what he asked without any word of complaint."
)
FONTS = (
    "/R << /Subtype /Type1 /BaseFont /Helvetica >> /B << /Subtype /Type1 /BaseFont /Helvetica-Bold >> "
    "/M << /Subtype /Type1 /BaseFont /Courier >> "
    "/Z << /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H /DescendantFonts [<< /Subtype "
    "/CIDFontType0 /BaseFont /STSong-Light /CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) >> >>] >> "
    "/U << /Subtype /Type0 /BaseFont /Unknown /Encoding /Identity-H /DescendantFonts [<< /Subtype "
    "/CIDFontType2 /BaseFont /Unknown /CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) >> >>] >>"
).replace("<< /Subtype", "<< /Type /Font /Subtype")


def pdf(*pages, trailer=""):
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    for page in pages:
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents {len(objects) + 2} 0 R "
            f"/Resources << /Font << {FONTS} >> >> >>"
        )
        objects.append(f"<< /Length {len(page)} >>\nstream\n{page}\nendstream")
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R {trailer} >>\n%%EOF".encode()


def put(text, x, y, font="R", size=10):
    encoded = text.encode("utf-16-be" if font in "ZU" else "latin-1").hex()
    return f"BT /{font} {size} Tf {x} {800 - y} Td <{encoded}> Tj ET\n"


def lines(texts, x, y, font="R"):
    return [put(text, x, y + 12 * row, font) for row, text in enumerate(texts)]


def test_headings_paragraphs_lists_and_code():
    page = [put("Crossing", 60, 170, "B", 20), put("1.1 Dawn", 60, 200, "B")]
    page += lines(textwrap.wrap(FIRST, 80), 60, 220) + lines(textwrap.wrap(SECOND, 80), 60, 270)
    page += [put("- tea", 60, 320), put("- green", 80, 332), put("- bread", 60, 344)]
    page += [put("for cup in urn:", 60, 380, "M"), put("pour(cup)", 84, 392, "M")]
    assert pdf_to_markdown(pdf("".join(page))) == (
        f"# Crossing\n\n### 1.1 Dawn\n\n{FIRST}\n\n{SECOND}\n\n- tea\n  - green\n- bread\n\n"
        "```\nfor cup in urn:\n    pour(cup)\n```"
    )


def test_columns_drawn_row_by_row_are_read_one_after_the_other():
    left, right = lines(textwrap.wrap(FIRST, 45), 60, 200), lines(textwrap.wrap(SECOND, 45), 310, 200)
    page = put("A title that runs across both of the columns", 150, 170, "B", 16)
    page += "".join(map(str.__add__, left, right))
    assert (
        pdf_to_markdown(pdf(page)) == f"# A title that runs across both of the columns\n\n{FIRST}\n\n{SECOND}"
    )


def test_furniture_goes_and_a_paragraph_runs_over_the_page():
    wrapped = textwrap.wrap(f"{FIRST} {SECOND}", 60)
    pages = [
        put("Harbour Review", 60, 40) + "".join(lines(part, 60, 300)) + put(f"Page {number} of 2", 280, 770)
        for number, part in enumerate((wrapped[:3], wrapped[3:]), 1)
    ]
    assert pdf_to_markdown(pdf(*pages)) == f"{FIRST} {SECOND}"


def test_text_marked_as_a_header_goes_from_a_single_page():
    page = f"/Artifact BMC {put('Harbour Review', 60, 40)} EMC {put('Closed today.', 60, 300)}"
    assert pdf_to_markdown(pdf(page)) == "Closed today."


def test_hyphens_are_mended_but_compounds_kept():
    texts = [
        "The long-range ferry was held up in the har-",
        "bour by fog, as all of the other long-",
        "range ferries were.",
    ]
    assert pdf_to_markdown(pdf("".join(lines(texts, 60, 300)))) == (
        "The long-range ferry was held up in the harbour by fog, as all of the other long-range ferries were."
    )


def test_chinese_lines_are_joined_without_spaces():
    text = "天还没有亮渡船就离开了港口，没有找到座位的人都靠着栏杆站着，看镇上的灯一盏一盏地熄灭。"
    assert pdf_to_markdown(pdf("".join(lines(textwrap.wrap(text, 18), 60, 300, "Z")))) == text


@pytest.mark.parametrize("ruled", [False, True])
def test_tables(ruled):
    rows = [("Port", "Fare", "Note"), ("Leith", "12", "daily"), ("Oban", "9", "in summer")]
    page = "".join(
        put(cell, 65 + 100 * x, 315 + 30 * y) for y, row in enumerate(rows) for x, cell in enumerate(row)
    )
    page += put("only", 265, 386)
    if ruled:
        page += "".join(f"{60 + 100 * x} {470 - 30 * y} 100 30 re S\n" for x in range(3) for y in range(3))
    assert pdf_to_markdown(pdf(page)) == (
        "| Port | Fare | Note |\n| --- | --- | --- |\n| Leith | 12 | daily |\n| Oban | 9 | in summer only |"
    )


@pytest.mark.parametrize("matrix", ["0 1 -1 0 800 0", "0 -1 1 0 -200 700", "-1 0 0 -1 600 800"])
def test_a_turned_page_is_read(matrix):
    assert pdf_to_markdown(pdf(f"{matrix} cm " + "".join(lines(textwrap.wrap(FIRST, 60), 60, 300)))) == FIRST


def picture(width=600, height=800, y=0):
    return f"q {width} 0 0 {height} 0 {y} cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n"


TEXT = "".join(lines(textwrap.wrap(FIRST, 60), 60, 300))
STAMP = put("Downloaded from the archive of the Harbour Review, volume 12", 60, 780)


@pytest.mark.parametrize(
    ("page", "is_scan"),
    [
        (picture(), True),
        (picture() + STAMP, True),
        ("".join(picture(600, 100, y) for y in range(0, 800, 100)), True),
        ("60 400 m 63 408 l 66 400 l f\n" * 600, True),
        (picture() + TEXT, False),
        (picture(100, 100) + put("Part Two", 60, 300), False),
        ("", False),
    ],
    ids=["scan", "stamped", "strips", "outlines", "after OCR", "logo", "blank"],
)
def test_scanned_pages_are_known(page, is_scan):
    assert [page.is_scan for page in read_pages(pdf(TEXT, page))] == [False, is_scan]


def test_a_scanned_page_among_text_is_recorded(project):
    (project.folder / "ferry.pdf").write_bytes(pdf(TEXT, picture(), TEXT.replace(" 60 ", " 70 ")))
    project.set("sources.papers.path", "ferry.pdf").run("cleaned_text")
    (row,) = project.rows("extracted_text")
    assert row["text"].startswith(FIRST)
    assert row["detail"] == "1 of 3 pages are pictures without text, and need OCR (p. 2)"
    assert any("1 of its documents are kept without" in own for own in all_warnings(project.corpus))
    assert "need OCR (p. 2)" in " ".join(project.cli("explain", row["id"]).stdout.split())


LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /ID [<00> <00>]"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (pdf(picture()), "scanned_pdf"),
        (pdf(TEXT, picture(), picture() + STAMP), "scanned_pdf"),
        (pdf(put(FIRST, 60, 300), trailer=LOCK), "password_protected"),
        (pdf(put("(cid:311)(cid:72)(cid:85) " * 3, 60, 300)), "unmapped_glyphs"),
        (pdf(put("".join(chr(ord(letter) - 29) for letter in FIRST[:50]), 60, 300, "U")), "unmapped_glyphs"),
        (pdf(put(FIRST, 60, 300))[:60], "corrupt_file"),
        (b"", "corrupt_file"),
    ],
    ids=["scan", "mostly scans", "password", "cid", "glyph numbers", "cut short", "empty"],
)
def test_unreadable_files_say_why(content, reason):
    with pytest.raises(Dropped) as dropped:
        pdf_to_markdown(content)
    assert dropped.value.reason == reason


def test_a_blank_page_gives_nothing():
    assert pdf_to_markdown(pdf("")) == ""


def test_wrapped_lines_of_a_listing_are_joined():
    def wrapped(text, rest, y, spaces_before_mark=1, indent=20):
        mark = put("←-", 60 + 6 * (len(text) + spaces_before_mark), y, "Z")
        return put(text, 60, y, "M") + mark + put(rest, 60 + indent, y + 12, "M")

    page = TEXT + wrapped("cat /srv/ferry-", "times", 400) + wrapped("ls -l", "/srv", 424, indent=26)
    page += wrapped("rm -r", "/srv/old", 448, spaces_before_mark=2)
    assert (
        pdf_to_markdown(pdf(page)) == f"{FIRST}\n\n```\ncat /srv/ferry-times\nls -l /srv\nrm -r /srv/old\n```"
    )


def test_curled_quotes_do_not_end_a_listing():
    page = TEXT + "".join(lines(["sail() {", "echo 'all aboard'", "}"], 60, 400, "M"))  # ' is drawn as ’
    assert pdf_to_markdown(pdf(page)) == f"{FIRST}\n\n```\nsail() {{\necho 'all aboard'\n}}\n```"


@pytest.mark.parametrize(("note", "font"), [("lists the files", "R"), ("列出所有文件", "Z")])
def test_code_that_fills_its_cell_stays_apart_from_the_next(note, font):
    page = put("File", 65, 315) + put("Note", 165, 315)
    page += put("/var/ferry/a.list", 63, 345, "M") + put(note, 165, 345, font)
    page += "".join(f"{60 + 100 * x} {470 - 30 * y} 100 30 re S\n" for x in range(2) for y in range(2))
    assert pdf_to_markdown(pdf(page)).endswith(f"| /var/ferry/a.list | {note} |")
