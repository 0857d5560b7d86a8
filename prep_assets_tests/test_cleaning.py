import ast
import base64
import random

import pyarrow as pa
import pytest
from pydantic import ValidationError

from prep_assets.config.cleaning import Cleaning
from prep_assets.stages.clean.cleaning import clean_texts

BLOB = base64.b64encode(random.Random(0).randbytes(600)).decode()
PYTHON = "import os\n\n\ndef walk(top):\n    '''List it.\n\n    Two  spaces stay.\n    '''\n"
PYTHON += "    x  = 1\n    return x"


def changes(texts, is_code=False, **options):
    return clean_texts(pa.array(texts, pa.large_string()), Cleaning(**options), is_code).to_pylist()


def clean(text, **options):
    (changed,) = changes([text], **options)
    return text if changed is None else changed


@pytest.mark.parametrize(
    "text",
    [
        "",
        "10² 第１章，！（）ﬁ ①",
        "👨\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 👩🏽\u200d💻",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        "می\u200cخواهم क्\u200dष",
        "a[0] + b[1], List<String>, x < y && y > z",
        "List<Object> and Box<Table> and Pair<A> and vector<int>, if a<b and c>d",
        "Run cp <source> <target> and write to <someone@example.org>.",
        "Put it between <b> and </b>, and end the line with <br> if you must.",
        "To make text bold, use the <b> tag, like <b>this</b>.",
        'In HTML a link is <a href="/x">words</a>, and a space is &nbsp; there.',
        "Wrap the rows in a <table> and each cell in <td>.",
        "段落用<p>标签，换行用<br>标签。",
        'text = text.replace("x", "&#13;")',
        "if done: # at last\n    raise Finished('There is nothing at all left for this program to do')",
        'print("<b>" + name + "</b>")',
        "Write `<div>a  b</div>` or `&amp;` there.",
        "Try this:\n\n    <p>One</p>\n    <p>Two</p>",
        "AT&T; R&D, https://example.org/?a=1&copy=2&reg=3",
        "Name | Age\n" + "-" * 40 + "\nAda | 36",
        "Results\n" + "-" * 40 + "\nAll passed.",
        "甲方：________ 乙方：________\n\n________________",
        "```python\nif a:  \n\tb  = '<p>&amp;</p>'\n\n\n\n* c\n```",
        "$$\na  +  b\n$$",
        "Here it is:\n\n" + PYTHON,
        "int main() {\n\t/*\n\t * One.\n\t * Two.\n\t */\n\treturn  0;\n}",
        "server:\n  port: 80\n  hosts:\n    - a\n    - b",
        "Install it:\n\n    pip install prep",
        "- a\n  - b\n    - c\n\n  More on a, which runs on for long enough to be a whole sentence of prose.",
        "1. 第一步\n   - 子项。\n\t- 另一个子项。",
        "| a   | b |\n| --- | - |\n| 1   | 2 |",
        "name     size\nalpha      10\nbeta        7",
        "1. Run:\n\n   ```\n   a\n\n   b\n   ```\n\n   Then wait until it has finished.",
        "a\tb\n1\t2",
        "　　┌──┬──┐\n　　│甲　│　　│\n　　└──┴──┘",
        "- old line\n+ new line\n+ another",
        "* Prices include tax.",
        "第一条　为了保护环境。",
        "“Não é possível”, disse João à mãe… «Déjà», ÀÁÂÃÄÅÆÇÈÉ, ×××× 鈥是一种元素",
        "sha " + "0123456789abcdef" * 16 + " gene " + "GATTACA" * 40,
    ],
)
def test_good_text_is_unchanged(text):
    assert changes([text]) == [None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\r\nb\rc\r\r\nd\u2028e\r\rf\n", "a\nb\nc\nd\ne\n\nf"),
        ("\ufeffa\x00b\u200bc\xadd\u200de\u202e\U000e0041", "abcde"),
        ("\x1b[1;31mError\x1b[0m here", "Error here"),
        ("One  two\xa0three \n\n\n\n four\tfive ", "One two three\n\nfour five"),
        ("　　第一段。\n\n　　\n\n    第二段，年　　月。", "第一段。\n\n第二段，年　月。"),
        ("- a b\n    - c  d", "- a b\n    - c d"),
        (" \u200b\n", ""),
        ("<p>One.</p><p>Two<br>lines, <b>bold</b>.</p>", "One.\n\nTwo\nlines, bold."),
        ('It rained. <div class="x">All day.</div> Then not.', "It rained.\n\nAll day.\n\nThen not."),
        ("Before<script>if (a < b) { go(); }</script><style>p {}</style> after", "Before after"),
        ("# 法\n\n<!-- INFO END -->\n\n代码管理办法", "# 法\n\n代码管理办法"),
        ("| a<br>b | 10<sup>2</sup> |", "| a b | 10^2 |"),
        ("caf&eacute; &amp;amp; t&#233; &#x4e2d;&nbsp;x &lt; y", "café & té 中 x < y"),
        (f"See ![a](data:image/png;base64,{BLOB}) here", "See here"),
        (f"Key {BLOB} end", "Key end"),
        ("Mail\n\n" + base64.encodebytes(base64.b64decode(BLOB)).decode() + "\nEnd", "Mail\n\nEnd"),
        ("Title\n=====\n\nPart\n----\n\n## Closed ##\n\n## C#", "# Title\n\n## Part\n\n## Closed\n\n## C#"),
        ("* a\n  * b\n\n• c\n\n+ d\n+ e\n\n* * *", "- a\n  - b\n\n- c\n\n- d\n- e\n\n* * *"),
        ("~~~sh\nls  -l\n~~~", "```sh\nls  -l\n```"),
    ],
)
def test_litter_goes(text, expected):
    assert clean(text) == expected


@pytest.mark.parametrize(
    ("text", "written", "read"),
    [
        ("The café’s menu — voilà tout", "utf-8", "cp1252"),
        ("The café’s “menu”", "utf-8", "latin-1"),
        ("It’s naïve", "utf-8", "mac-roman"),
        ("Привет, как дела", "utf-8", "cp1251"),
        ("今天天气很好，我们去公园。", "utf-8", "latin-1"),
        ("今天天气很好", "utf-8", "gbk"),
        ("It’s here", "utf-8", "gbk"),
        ("今天天气很好，我们去 3 号公园。", "gbk", "latin-1"),
    ],
)
def test_mojibake_is_repaired_among_sound_lines(text, written, read):
    garbled = text.encode(written).decode(read)
    assert clean(f"正常 é\r\n{garbled}\r\nend") == f"正常 é\n{text}\nend"


def test_chinese_mojibake_that_lost_a_byte_loses_one_character():
    assert clean("今天天气很好啊 ok".encode().decode("gbk", "replace")) == "今天天气很好\ufffd ok"


def test_code_sources_keep_all_but_bom_and_crlf():
    source = PYTHON + "\n\x0c\nif x:\n\ty = '<p>&amp;\u200b cafÃ©'  \n\n\n"
    assert changes([source], is_code=True) == [None]
    cleaned = clean("\ufeff" + source.replace("\n", "\r\n"), is_code=True)
    assert cleaned == source
    assert ast.dump(ast.parse(cleaned)) == ast.dump(ast.parse(source))


def test_patterns_match_before_or_after_cleaning():
    patterns = ("^广告：.*$", '<div class="ad">.*?</div>')
    assert (
        clean('正文。\r\n\r\n　　广告：买\r\n\r\n完<div class="ad">x</div>', remove_patterns=patterns)
        == "正文。\n\n完"
    )
    assert clean("# (c) us\n  x  = 1\n", is_code=True, remove_patterns=(r"^# \(c\).*\n",)) == "  x  = 1\n"


@pytest.mark.parametrize(
    ("text", "pattern", "expected"),
    [
        ("a\nb\nc\n", r"\A.*\n", "b\nc"),
        ("a\nb<br>c", r"\A.*\n", "b\nc"),
        ("Re: a\n\nRe: b\nc", r"\ARe:.*\n", "Re: b\nc"),
        ("a<br>b\nc", r"\n.*\Z", "a\nb"),
        ("1 2020 was wet\n2 and cold", r"^\d+ ", "2020 was wet\nand cold"),
        ("Re: Re: lunch", r"^(?:Re: )+", "lunch"),
    ],
)
def test_a_pattern_leaves_the_match_that_its_own_cut_makes(text, pattern, expected):
    assert clean(text, remove_patterns=(pattern,)) == expected


def test_a_bad_pattern_is_refused_at_load():
    with pytest.raises(ValidationError, match="not a regular expression"):
        Cleaning(remove_patterns=("(",))


@pytest.mark.parametrize(
    ("switch", "text"),
    [
        ("repair_mojibake", "cafÃ©"),
        ("remove_invisible", "a\u200bb"),
        ("remove_markup", "a<br>b"),
        ("decode_entities", "&eacute;"),
        ("remove_base64", BLOB),
        ("tidy_spaces", "a  b\n"),
        ("unify_markdown", "* a\n* b"),
    ],
)
def test_each_step_has_a_switch(switch, text):
    assert changes([text]) != [None]
    assert changes([text], **{switch: False}) == [None]


PIECES = [
    *" \t\n\r\xa0\u3000\u200b\u200d\x00\x92\x0c`$|#*+-=~<>&;:.│👩中aB1",
    *(
        "\n\n",
        "    ",
        "```",
        "~~~",
        "$$",
        "===",
        "* ",
        "- ",
        "# ",
        "<p>",
        "</p>",
        "<br>",
        "<b>",
        "</b>",
        "<!--",
        "-->",
    ),
    *(
        "<script>",
        "</script>",
        "&amp;",
        "&lt;",
        "&gt;",
        "&nbsp;",
        "&#10;",
        "Ã©",
        "â€™",
        "浣犲ソ",
        "x = 1",
        "f(x):",
    ),
    *("A sentence.", "一句话。", " tag ", BLOB[:90]),
]


@pytest.mark.parametrize("seed", range(5))
def test_cleaning_twice_equals_cleaning_once_whatever_the_neighbours(seed):
    rng = random.Random(seed)
    texts = ["".join(rng.choices(PIECES, k=rng.randrange(25))) for _ in range(1000)]
    changed = changes(texts)
    assert all(new != old for new, old in zip(changed, texts, strict=True))
    once = [old if new is None else new for new, old in zip(changed, texts, strict=True)]
    assert changes(once) == [None] * len(texts)
    assert [clean(text) for text in texts[:20]] == once[:20]


def test_empty_and_sliced_columns():
    assert changes([]) == []
    column = pa.array(["x  y", "a  b", "", "c"], pa.large_string())[1:]
    assert clean_texts(column, Cleaning(), False).to_pylist() == ["a b", None, None]
