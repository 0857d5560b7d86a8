import json
import subprocess
import sys

import numpy as np
import pytest

from prep_assets.errors import Dropped
from prep_assets.stages.extract.html.blocks import read_outline
from prep_assets.stages.extract.html.features import LEVELS
from prep_assets.stages.extract.html.layout import lay_out
from prep_assets.stages.extract.html.model import load_model
from prep_assets.stages.extract.html.page import main_text
from prep_assets.stages.extract.html.selection import choose_blocks

ENGLISH = [
    f"The {place} pumping station was rebuilt last spring, and engineers read the pressure every hour. "
    f"They say that {place} loses far less water than it did, although the oldest pipes are still in use."
    for place in ("north", "harbour", "eastern", "valley")
]
CHINESE = [
    f"{place}泵站去年春天完成改建，工程师每小时记录一次水压。他们表示，{place}的漏水量已明显下降，但最老的管道仍有待更换。"
    for place in ("城北", "港口", "东区", "河谷")
]


def links(*names):
    return "<ul>" + "".join(f'<li><a href="/{name}">{name}</a></li>' for name in names) + "</ul>"


def site(content, title="Water report - The Gazette", head='<meta property="og:type" content="article">'):
    return f"""<html><head><title>{title}</title>{head}</head><body>
    <div class="top">{links("Home", "Sport", "Weather", "Subscribe")}</div><nav>{links("Sections")}</nav>
    {content}
    <div class="sidebar"><h3>Most read</h3>{links("Ten gardens to visit", "Ferry fares rise again")}</div>
    <div class="cookie-banner"><p>We use cookies to improve your experience. Accept them?</p></div>
    <footer><p>Copyright The Gazette. All rights reserved.</p></footer></body></html>"""


def article(body):
    return site(f'<article><div class="entry-content">{body}</div></article>')


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


@pytest.mark.parametrize("extractor", ["auto", "trafilatura"])
@pytest.mark.parametrize("texts", [ENGLISH, CHINESE])
def test_an_article_comes_without_the_site_around_it(texts, extractor):
    assert main_text(article(paragraphs(texts)), extractor) == "\n\n".join(texts)


def test_short_parts_of_an_article_are_kept_with_it():
    a, b, c, d = ENGLISH
    html = article(
        f"<h2>Setup</h2><p>{a}</p><pre>ls</pre><p>or</p><math display=block alttext=x></math><p>{b}</p>"
        f"<h3>Notes</h3><p>{c}</p><table><tr><th>k<th>v<tr><td>1<td>2</table><p>{d}</p>"
    )
    table = "| k | v |\n| --- | --- |\n| 1 | 2 |"
    parts = ["## Setup", a, "```\nls\n```", "or", "$$x$$", b, "### Notes", c, table, d]
    assert main_text(html) == "\n\n".join(parts)


def test_every_post_of_a_thread_is_kept():
    posts = "".join(
        f'<div class="post"><div><a href="/u">user{n}</a></div><div class="message">{text}</div></div>'
        for n, text in enumerate(ENGLISH)
    )
    text = main_text(site(posts, title="Pumps - Water Forum", head=""))
    assert all(post in text for post in ENGLISH)
    assert "Ferry" not in text


def test_a_reprint_notice_goes_only_at_the_end():
    notice = "转载请注明出处，谢谢合作。"
    assert main_text(article(paragraphs([*CHINESE, notice]))) == "\n\n".join(CHINESE)
    assert notice in main_text(paragraphs([CHINESE[0], notice, *CHINESE[1:]]))


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<main><h2>停水通知</h2><p>周三上午东区管道检修。</p><p>请住户提前储水。</p></main>",
            "## 停水通知\n\n周三上午东区管道检修。\n\n请住户提前储水。",
        ),
        ("<p>先调用<code>flush()</code>再关闭文件。</p>", "先调用`flush()`再关闭文件。"),
        ("just text", "just text"),
        ("<h1>Only a title</h1>", "# Only a title"),
        (
            f"<nav>{links('Home')}</nav><h1>Hi</h1><p>Closed today.</p><footer>© us</footer>",
            "# Hi\n\nClosed today.",
        ),
        (
            "<nav><a href=/>Home</a><main><p>The menu was never closed.</p></main>",
            "The menu was never closed.",
        ),
        (paragraphs(f"Line {n}" for n in range(40)), "\n\n".join(f"Line {n}" for n in range(40))),
    ],
)
def test_a_page_with_no_boilerplate_keeps_all_its_text(html, text):
    assert main_text(html) == text


@pytest.mark.parametrize(
    "html",
    [
        "",
        "<script>draw()</script><div id=app></div><noscript>Please enable JavaScript.</noscript>",
        f"<nav>{links('Home', 'About')}</nav>",
        "<frameset><frame src=a.html></frameset>",
    ],
)
def test_a_page_without_content_is_dropped(html):
    with pytest.raises(Dropped) as dropped:
        main_text(html)
    assert dropped.value.reason == "no_main_text"


@pytest.mark.parametrize("shown", ["", "<p>Loading the story. Please wait a moment.</p>"])
def test_an_article_given_only_as_structured_data_is_found(shown):
    data = json.dumps({"@type": "NewsArticle", "articleBody": " ".join(ENGLISH)})
    html = f'<html><head><script type="application/ld+json">{data}</script></head><body>{shown}</body></html>'
    assert main_text(html) == " ".join(ENGLISH)


def test_on_a_doubtful_page_plain_paragraphs_are_kept():
    outline = read_outline(site(paragraphs(ENGLISH)), skip_furniture=True)
    chosen = choose_blocks(outline, lay_out(outline), np.full(len(outline.blocks), 0.05))
    assert [outline.blocks[i].text for i in chosen] == ENGLISH


def test_a_full_length_article_opens_with_its_headline():
    texts = [f"In week {week}: {text}" for week in range(4) for text in ENGLISH]
    html = site(
        '<header><h2>Local</h2><h1>Water report</h1><div class="byline"><a href=/d>Desk</a> 3 May</div></header>'
        f'<article><div class="entry-content">{paragraphs(texts)}</div></article>'
    )
    assert main_text(html) == "\n\n".join(["# Water report", *texts])


def test_a_thread_opens_with_its_title_however_short():
    html = site(
        f"<h1>Noisy pumps</h1>{links('Reply', 'Watch')}{paragraphs(ENGLISH[:2])}", "Noisy pumps - Forum", ""
    )
    outline = read_outline(html, skip_furniture=True)
    chance = np.array([0.99 if block.text in ENGLISH else 0.01 for block in outline.blocks])
    chosen = choose_blocks(outline, lay_out(outline), chance)
    assert [outline.blocks[i].text for i in chosen] == ["Noisy pumps", *ENGLISH[:2]]


def test_bytes_and_text_give_the_same():
    html = "\ufeff" + article(paragraphs(CHINESE))
    assert main_text(html.encode()) == main_text(html) == "\n\n".join(CHINESE)


def test_a_nul_in_a_formulas_address_is_dropped():
    assert main_text('<p>So <img src="/latex?%24%24a%00b%24%24"> holds.</p>') == "So\n\n$$ab$$\n\nholds."


@pytest.mark.parametrize("extractor", ["auto", "trafilatura"])
def test_one_page_extracted_eight_times_gives_eight_equal_texts(extractor):
    assert len({main_text(article(paragraphs(ENGLISH)), extractor) for _ in range(8)}) == 1


def test_trafilatura_leaves_prose_unescaped():
    text = main_text(
        article(paragraphs([*ENGLISH, "Take List&lt;String&gt; and a[0] or my_name."])), "trafilatura"
    )
    assert text.endswith("Take List<String> and a[0] or my_name.")


def test_trafilatura_refuses_a_page_that_it_would_cut_short():
    with pytest.raises(Dropped) as dropped:
        main_text("<div>" * 300 + paragraphs(ENGLISH), "trafilatura")
    assert dropped.value.reason == "too_deep"


def test_the_networks_first_sums_are_exact_in_float32():
    for network in load_model()[1:]:
        weights = network.hidden_weights
        assert (weights == np.round(weights)).all()
        assert np.abs(weights).sum(0, dtype=np.float64).max() * (LEVELS - 1) < 2**24


def test_an_ordinary_page_needs_no_heavy_library():
    script = (
        "import sys; from prep_assets.stages.extract.html.page import main_text; main_text(sys.stdin.read());"
        "print({'trafilatura', 'pyarrow', 'sklearn'} & set(sys.modules))"
    )
    html = article(paragraphs(ENGLISH))
    run = subprocess.run(
        [sys.executable, "-c", script], input=html, capture_output=True, text=True, check=True
    )
    assert run.stdout.strip() == "set()"


def test_a_page_too_long_for_the_model_keeps_its_text():
    assert main_text(links("Home") + "<p>line" * 21_000) == "\n\n".join(["line"] * 21_000)
