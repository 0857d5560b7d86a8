import pytest

from prep_assets.errors import Dropped
from prep_assets.stages.extract.html.markdown import html_to_markdown
from prep_assets.stages.extract.html.page import main_text

CODE = "for 行 in 表:\n    if 行:\n        yield List<int>"
LINES = CODE.replace("<", "&lt;").split("\n")
PLAIN = "\n".join(LINES)
SPANS = PLAIN.replace("for", '<span class="k">for</span>').replace("    ", "<span>    </span>")
HARD_SPACED = [line.replace(" ", "&nbsp;") for line in LINES]


def each(template, lines=LINES):
    return "".join(template.format(line, n=n) for n, line in enumerate(lines, 1))


LISTINGS = {
    "plain": f"<pre><code>{PLAIN}</code></pre>",
    "spans": f"<div class=highlight><pre>\n{SPANS}\n</pre></div>",
    "div a line": f"<pre>{each('<div>{}</div>')}</pre>",
    "div and br a line": f"<pre>{each('<div class=token-line>{}<br></div>')}</pre>",
    "span a line": f"<pre><code>{each('<span class=line>{}</span>')}</code></pre>",
    "item a line": f"<pre><ol>{each('<li>{}</li>')}</ol></pre>",
    "numbers in lines": "<pre>" + each("<span class=lineno>{n} </span>{}\n") + "</pre>",
    "named column": f"<table><tr><td class=linenos><pre>1\n2\n3</pre><td><pre>{SPANS}</pre></table>",
    "nameless column": f"<table><tr><td><pre>1\n2\n3</pre><td><pre>{PLAIN}</pre></table>",
    "row a line": "<table class=js-file-line-container>"
    + each("<tr>\n<td class=blob-num>{n}</td>\n<td class=blob-code>{}</td>\n</tr>")
    + "</table>",
    "no pre": f"<div class=syntaxhighlighter><table><tr><td class=gutter>{each('<div>{n}</div>')}<td>"
    + each("<div class=line><code>{}</code></div>\n", HARD_SPACED)
    + "</table></div>",
    "inline code a line": f"<div>{each('<div><code>{}</code></div>', HARD_SPACED)}</div>",
    "breaks": "<div><code>" + "<br>\n".join(HARD_SPACED) + "</code></div>",
    "pasted": f'<div style="font-family: Consolas; white-space: pre">{each("<div>{}</div>")}</div>',
    "copy button": f"<pre><button>Copy</button><code>{PLAIN}</code></pre>",
}


@pytest.mark.parametrize("convert", [html_to_markdown, main_text])
@pytest.mark.parametrize("name", LISTINGS)
def test_a_listing_is_a_fence_with_the_exact_code(name, convert):
    assert convert(LISTINGS[name]) == f"```\n{CODE}\n```"


FORMULAS = {
    "alttext": r'<math alttext="\pi r^2"><mi>π</mi><msup><mi>r</mi><mn>2</mn></msup></math>',
    "katex": '<span class="katex"><span class="katex-mathml"><math><semantics><mi>π</mi>'
    r'<annotation encoding="application/x-tex">\pi r^2</annotation></semantics></math></span>'
    '<span class="katex-html" aria-hidden="true">πr2</span></span>',
    "mathjax 2": '<span class="MathJax_Preview">πr2</span><span class="MathJax"><nobr>πr2</nobr>'
    r'<math><mi>π</mi></math></span><script type="math/tex">\pi r^2</script>',
    "mathjax 3": r'<mjx-container class="MathJax"><mjx-math>π</mjx-math><mjx-assistive-mml>'
    r'<math alttext="\pi r^2"></math></mjx-assistive-mml></mjx-container>',
    "not yet typeset": r'<script src="/mathjax.js"></script>\(\pi r^2\)',
    "pandoc": r'<span class="math inline">\(\pi r^2\)</span>',
    "mediawiki": r'<span class="mwe-math-element"><span style="display: none"><math alttext="{\displaystyle '
    r'\pi r^2}"></math></span><img class="tex" alt="\pi r^2"></span>',
    "picture": '<img src="/latex.php?latex=%5Cpi+r%5E2&bg=fff">',
}


@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_comes_out_once_as_tex(name):
    assert main_text(f"<p>面积是 {FORMULAS[name]}。</p>") == r"面积是 $\pi r^2$。"


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("", ""),
        ("<p>先调用<code>flush()</code>再关闭文件。</p>", "先调用`flush()`再关闭文件。"),
        ("<p>Use <code>`a`</code> here</p>", "Use `` `a` `` here"),
        ("<p>List&lt;String&gt; a[0] a_b *c* \\d</p>", "List<String> a[0] a_b *c* \\d"),
        ('<p>See <a href="/x">this\n page</a><img src="a.png" alt="cat">.</p>', "See this page."),
        (
            '<h3>Title<a class="headerlink" href="#t">¶</a></h3>one<br>two<br><br>three',
            "### Title\n\none\ntwo\n\nthree",
        ),
        ("<p>un<b>break</b><i>able</i></p>", "unbreakable"),
        ('<span class="a">Price</span><span class="b">$10</span>', "Price $10"),
        ("10<sup>-6</sup> m<sup>2</sup> H<sub>2</sub>O 1<sup>st</sup>", "10^{-6} m^2 H_2O 1st"),
        ("<ruby>漢<rt>kan</rt></ruby>字", "漢字"),
        ('<p>a<span style="display:none">x</span></p><p hidden>y</p><style>z{}</style>', "a"),
        (
            '<ol start="9"><li>a<ul><li>b<li>c</ul><li>d</ol><ul><li>e</ul>',
            "9. a\n   - b\n   - c\n10. d\n\n- e",
        ),
        ("<ul><li>a</li><ul><li>b</li></ul><li>c</li></ul>", "- a\n  - b\n- c"),
        ("<ul><li><p>a</p><p>b</p></ul>", "- a\n\n  b"),
        ("<blockquote><p>a</p><p>b</p></blockquote>", "> a\n>\n> b"),
        ("<ol><li>Run<pre>a\n\tb</pre><li>Done</ol>", "1. Run\n\n```\na\n\tb\n```\n\n2. Done"),
        ('<pre><code class="language-C++">a</code></pre>', "```c++\na\n```"),
        ('<div class="highlight-python"><div><pre>a</pre></div></div>', "```python\na\n```"),
        ("<pre>```\na&nbsp;b  \n```</pre>", "````\n```\na\xa0b  \n```\n````"),
        (r'a<script type="math/tex; mode=display">x^2</script>b', "a\n\n$$x^2$$\n\nb"),
        ("<math><mfrac><mi>a</mi><msqrt><mn>2</mn></msqrt></mfrac></math>", r"$\frac{a}{\sqrt{2}}$"),
        (r"<p>Match \(a\) or \[b\]</p>", r"Match \(a\) or \[b\]"),
        (
            "<table><caption>T</caption><tr><th>a<th>b<th>c<tr><td rowspan=2>1|2<td colspan=2>x<br>y"
            "<tr><td><td><code>z</code></table>",
            "T\n\n| a | b | c |\n| --- | --- | --- |\n| 1\\|2 | x y |  |\n|  |  | `z` |",
        ),
        ("<table><tr><td><h1>a</h1><p>b</p><td>c</table>", "# a\n\nb\n\nc"),
        ('<?xml version="1.0"?><html><head><title/></head><body><a id="p1"/><p>a</p></body></html>', "a"),
        ("<p>a\ud800b\0</p>", "a?b"),
    ],
)
def test_markdown(html, markdown):
    assert html_to_markdown(html) == markdown


def test_a_huge_span_adds_no_columns():
    html = '<table><tr><td colspan="4000000000" rowspan="4000000000">a<td>b<tr><td>c<td>d</table>'
    assert main_text(html) == "| a | b |  |\n| --- | --- | --- |\n|  | c | d |"


def test_a_data_uri_leaves_no_trace():
    assert main_text(f'<p>前文<img src="data:image/png;base64,{"A" * 2_000_000}">后文</p>') == "前文后文"


def test_deep_nesting_loses_nothing():
    assert main_text("<div>" * 10_000 + "deep" + "</div>" * 10_000 + "<p>after</p>") == "deep\n\nafter"


def test_deep_lists_stay_linear_in_size():
    assert len(html_to_markdown("<ul><li>a" * 3000)) < 3000 * 30


def test_a_long_table_with_its_end_tags_left_out_is_not_taken_for_deep():
    assert html_to_markdown("<table>" + "<tr><td>a<td>b" * 8000).count("| a | b |") == 8000


@pytest.mark.parametrize(
    ("start", "repeated", "reason"),
    [("", "<div>", "too_deep"), ("<table>", "<tr><td>a</td><td>b</td></tr>", "too_many_tags")],
)
def test_a_page_past_a_limit_is_dropped(start, repeated, reason):
    with pytest.raises(Dropped) as dropped:
        main_text(start + repeated * 300_000)
    assert dropped.value.reason == reason
