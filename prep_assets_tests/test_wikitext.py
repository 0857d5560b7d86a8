import pytest

from prep_assets.errors import Dropped
from prep_assets.stages.extract.wikitext import wikitext_to_markdown


@pytest.mark.parametrize(
    ("wikitext", "markdown"),
    [
        (
            "'''Oban''' is a [[port]] in [[Argyll and Bute|Argyll]].\nIt is ''wet''.",
            "Oban is a port in Argyll. It is wet.",
        ),
        (
            "{{Infobox|a=[[b]]}}\nA<ref name=x>{{cite|y}}</ref><ref name=x/><!-- z --> town {{fact}}.",
            "A town.",
        ),
        ("Oban ({{respell|OH|ban}}) and Mull ({{audio-x}}; {{lang|gd|Muile}})", "Oban and Mull (Muile)"),
        ("[[File:a.jpg|thumb|A [[bay]]]]Text[[Category:Ports]][[de:Oban]] [[wikt:pier|pier]]", "Text pier"),
        ("See [https://example.org the site][https://example.org/2] &amp; more", "See the site & more"),
        (
            "It is {{convert|3|to|5|km|mi}} long, {{as of|2020|5|lc=y}}.",
            "It is 3 to 5 km long, as of May 2020.",
        ),
        ("* a\n*# b\n*# c\n* d\nText", "- a\n  1. b\n  2. c\n- d\n\nText"),
        ("Area <math>\\pi r^{2}</math>:\n:<math>a<b</math>", "Area $\\pi r^{2}$:\n\n$$a<b$$"),
        (
            '<syntaxhighlight lang="python">\nif a < b:\n    f( ) # {{x}} <ref>\n* 2\n</syntaxhighlight>',
            "```python\nif a < b:\n    f( ) # {{x}} <ref>\n* 2\n```",
        ),
        ("Run:\n make\n   all\nDone, <code>f ()</code>.", "Run:\n\n```\nmake\n  all\n```\n\nDone, `f ()`."),
        ("<nowiki>[[not a link]]</nowiki>", "[[not a link]]"),
        (
            '{| class="wikitable"\n|+ Fares\n! Port !! Fare\n|-\n| style="x" | [[Oban]] || 9\n|}',
            "Fares\n\n| Port | Fare |\n| --- | --- |\n| Oban | 9 |",
        ),
        ("这是-{zh-cn:软件;zh-tw:軟體}-（{{lang-en|software}}）。[[分类:电脑]]", "这是软件（software）。"),
        (
            "== A ==\n=== B ===\nText\n== Gallery ==\n<gallery>a.jpg</gallery>\n"
            "== References ==\n* x\n=== Web ===\n* y",
            "## A\n\n### B\n\nText",
        ),
    ],
)
def test_conversion(wikitext, markdown):
    assert wikitext_to_markdown(wikitext, None) == markdown


def test_the_title_heads_an_article_that_has_text():
    assert wikitext_to_markdown("A port.", "Oban") == "# Oban\n\nA port."
    assert wikitext_to_markdown("{{stub}}", "Oban") == ""


@pytest.mark.parametrize("text", ["#REDIRECT [[Oban]]\n\n{{R from move}}", "#重定向 [[奥本]]"])
def test_redirects_are_dropped(text):
    with pytest.raises(Dropped, match="redirect"):
        wikitext_to_markdown(text, "x")


@pytest.mark.parametrize("opener", ["{{a|", "[[a|", "<span "])
def test_endless_unclosed_markup_is_dropped(opener):
    with pytest.raises(Dropped, match="too_deep"):
        wikitext_to_markdown(opener * 5000, "x")
