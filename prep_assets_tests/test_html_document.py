"""Manuals and other pages that have next to no furniture."""

import numpy as np
import pytest

from prep_assets.stages.extract.dispatch import is_really_html
from prep_assets.stages.extract.html.blocks import read_outline
from prep_assets.stages.extract.html.layout import lay_out
from prep_assets.stages.extract.html.page import main_text
from prep_assets.stages.extract.html.selection import choose_blocks

STEPS = [
    f"Before you open valve {n}, close the one above it and wait until the gauge has fallen to zero again."
    for n in range(8)
]
WARNING = "A valve that is opened under pressure may throw its handle, so always stand to one side of it."
NOTE = "The oldest gauges are marked in feet of water, and have to be read with the table on the wall."
PAGER = '<a href="2.html">Prev</a> <a href="4.html">Next</a>'


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def links(*names):
    return "<ul>" + "".join(f'<li><a href="#s">{name}</a></li>' for name in names) + "</ul>"


def manual(body, title="Valves", heading="<h1>Valves</h1>"):
    return f"""<title>{title}</title>
    <div><table><tr><th>The plant<th>Part one<tr><td><a href="2.html">Prev</a><td>Pumps and pipes</table></div>
    <div class="chapter">{heading}{body}</div>
    <div>{PAGER}</div><div class="page-footer"><p>Built on a Tuesday</p></div>"""


def kept(html, liked=STEPS, doubt=0.02):
    """What is chosen when the model likes only some blocks."""
    outline = read_outline(html, skip_furniture=True)
    chance = np.array([0.95 if block.text in liked else doubt for block in outline.blocks])
    return [outline.blocks[i].text for i in choose_blocks(outline, lay_out(outline), chance)]


def test_a_manual_keeps_its_title_sidebars_and_footnotes():
    sidebar = f'<div class="sidebar"><p>CAUTION Handles</p><div>{WARNING}</div></div>'
    notes = f"<aside><span>[1]</span><p>{NOTE}</p></aside><aside><span>[2]</span><p>Or in bars.</p></aside>"
    html = manual(paragraphs(STEPS[:4]) + sidebar + paragraphs(STEPS[4:]) + notes)
    wanted = ["Valves", *STEPS[:4], "CAUTION Handles", WARNING, *STEPS[4:], "[1]", NOTE, "[2]", "Or in bars."]
    assert kept(html) == wanted
    assert main_text(html) == "# " + "\n\n".join(wanted)


def test_a_chinese_manual_keeps_its_title_and_opening_sentence():
    steps = [f"打开第{n}号阀门之前，请先关闭上游阀门，并等待压力表回到零位。" for n in range(6)]
    html = manual("<p>阀门分三类。</p>" + paragraphs(steps), "第 8 章 阀门", "<h1>第 8 章 阀门</h1>")
    assert kept(html, steps[2:]) == ["第 8 章 阀门", "阀门分三类。", *steps]


@pytest.mark.parametrize(
    ("title", "heading", "text"),
    [
        ("The vent command", "<h2>The <code>vent</code> command</h2>", "The `vent` command"),
        ("valves(8)", "<h1>Manual page</h1>", "Manual page"),
        ("Pipe threads", "<h2>Pipe threads</h2>", "Pipe threads"),
    ],
)
def test_a_document_is_known_by_any_kind_of_headline(title, heading, text):
    assert kept(manual(paragraphs([*STEPS * 2, NOTE]), title, heading)) == [text, *STEPS * 2, NOTE]


def test_a_table_of_contents_and_the_pager_go_even_if_the_model_likes_them():
    entries = ["3.1. Gates", "3.2. Globes", "3.3. Needles"]
    html = manual("<p>Contents</p>" + links(*entries, "3.4. <code>ventilate</code>") + paragraphs(STEPS))
    pager = read_outline(html).blocks[0].text
    assert "Prev" in pager
    assert kept(html, [*STEPS, *entries, pager]) == ["Valves", *STEPS]


def test_cross_references_and_addresses_are_text_and_other_links_are_not():
    see = '<p>See <a href="4.html">the chapter on gauges</a>.</p>'
    address = '<div><a href="https://example.org/valves">https://example.org/valves</a></div>'
    html = manual(see + paragraphs(STEPS[:4]) + links("Back to top") + paragraphs(STEPS[4:]) + address)
    assert kept(html) == ["Valves", "See the chapter on gauges.", *STEPS, "https://example.org/valves"]


def test_comments_and_unseen_text_stay_out_of_a_plain_page():
    extras = f'<p hidden>{NOTE}</p><div class="comments"><p>{WARNING}</p></div>'
    assert kept(manual(paragraphs(STEPS[:4]) + extras + paragraphs(STEPS[4:]))) == ["Valves", *STEPS]


def test_a_page_with_a_site_around_it_is_no_document():
    html = manual(paragraphs([*STEPS, NOTE])) + links(*(f"Story {n}" for n in range(20)))
    assert NOTE not in kept(html)


def test_on_a_site_doubtful_paragraphs_within_the_text_are_kept():
    inset = [f"Rule {n}: {WARNING}" for n in range(4)]
    body = f"{paragraphs(STEPS * 2)}<div>{paragraphs(inset)}</div>{paragraphs([*STEPS, NOTE])}"
    html = links(*(f"Story {n}" for n in range(20))) + f"<div>{body}</div>"
    assert kept(html, doubt=0.25) == [*STEPS * 2, *inset, *STEPS]


@pytest.mark.parametrize(
    ("text", "is_html"),
    [
        ("A long night. " * 9000 + "<b>" + "The end.", False),
        ("<p>" + "A long night. " * 9000 + "</p>", True),
        ("Hello " + f'<a href="{"x" * 1990}">' * 10 + "word " * 5000, True),
        ("Hello " + "<br>" * 10, True),
        ("Hello " + "<br>" * 9, False),
    ],
    ids=["a stray tag", "wrapped", "the longest tags", "ten tags", "nine tags"],
)
def test_few_tags_rule_out_html_only_where_they_cannot_be_enough(text, is_html):
    assert is_really_html(text) == is_html
