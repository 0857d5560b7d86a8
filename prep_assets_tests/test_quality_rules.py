import base64
import re
from random import Random

import pyarrow as pa
import pytest

from prep_assets.stages.quality.scores import SCHEMA, measure
from prep_assets.text.buffers import Texts
from prep_assets.text.units import split_units
from prep_assets_tests.test_quality_texts import CHINESE, ENGLISH, PYTHON, reason_for, scores_of


def shuffled(pieces, joiner=""):
    return joiner.join(Random(1).sample(list(pieces), len(pieces)))


def stuffed(keywords, joiner):
    return joiner.join(Random(1).choices(keywords.split(), k=150))


MENU = ["Home", "About us", "Products", "Spare parts", "Press", "Careers", "Investors", "Log in", "Basket"]
MENU += ["Store finder", "Gift cards", "Returns", "Privacy policy", "Site map"]
CHINESE_MENU = re.findall(
    "....", "网站首页关于我们产品中心新闻动态人才招聘在线留言下载专区友情链接法律声明站点地图会员登录合作伙伴"
)
MINIFIED = "".join(f"function f{n}(a,b){{return a[{n}]?g{n}(b,{{k:a}}):b.x{n}(a)}};" for n in range(30))

JUNK = {
    "shuffled words": (shuffled(ENGLISH.split(), " "), "word_salad"),
    "shuffled pairs of Han": (shuffled(re.findall("..", CHINESE)), "word_salad"),
    "shuffled Han": (shuffled(CHINESE), "word_salad"),
    "shuffled letters": (shuffled(ENGLISH), "scrambled_letters"),
    "stuffing": (stuffed("cheap leather boots online discount", " "), "keyword_stuffing"),
    "stuffing in Chinese": (stuffed("搬家 公司 价格 电话 上海", ""), "keyword_stuffing"),
    "stuffing with no marks": (shuffled([*re.findall(r"\w\w", CHINESE), *["的了"] * 9]), "word_salad"),
    "a keyword in real text": (re.sub(r"((?:\S+ ){3})", r"\1cheap boots ", ENGLISH), "keyword_stuffing"),
    "long words only": (" ".join(re.findall("[a-z]{4,}", ENGLISH)), "no_sentences"),
    "menu": ("\n".join(MENU), "list"),
    "menu between bars": (f"| {' | '.join(MENU)} |", "list"),
    "menu of links": ("\n".join(f"[{item}](https://a.example/{len(item)})" for item in MENU), "links"),
    "menu in Chinese": (" ".join(CHINESE_MENU), "list"),
    "UTF-8 as GBK": (CHINESE.encode().decode("gbk", "ignore"), "rare_han"),
    "UTF-8 as Windows-1252": (CHINESE.encode().decode("cp1252", "ignore"), "garbled"),
    "UTF-8 as Shift JIS": (CHINESE.encode().decode("shift_jis", "ignore"), "garbled"),
    "GBK as UTF-8": (CHINESE.encode("gbk").decode("utf-8", "replace"), "garbled"),
    "GBK as Latin-1": (CHINESE.encode("gbk").decode("latin-1"), "garbled"),
    "GBK as EUC-KR": (CHINESE.encode("gbk").decode("euc_kr", "ignore"), "garbled"),
    "base64": (base64.encodebytes(ENGLISH.encode()).decode(), "encoded"),
    "hexadecimal": (CHINESE.encode().hex(), "encoded"),
    "looped line": (f"{CHINESE[:39]}\n" * 6, "repeated_lines"),
    "looped sentence": (ENGLISH[:121] * 6, "repeated_ngrams"),
    "minified": (MINIFIED, "minified"),
    "code on one line": (" ".join((PYTHON * 3).split()), "minified"),
    "one letter": (CHINESE[:30] + "啊" * 60, "repeated_chars"),
    "padding": ("Coming soon" + "." * 80, "few_letters"),
    "figures": (" ".join(str(7**power) for power in range(5, 25)), "digits"),
    "symbols": ("look ★☆ here ♥♦♣ now →←↑ wow ©®™ nice ±×÷ great ♪♫♬ deal ☎☏✉", "symbols"),
    "links": ("\n".join(f"see https://example.org/archive/page/{n}" for n in range(9)), "links"),
}

TABLE = "| a | b |\n|---|---|\n" + "| 1.5% | --- |\n" * 80
FRAME = "┌──┬──┬──┐\n│品名│数量│单价│\n" + "├──┼──┼──┤\n│　　│　　│　　│\n" * 30
GOOD = {
    "a rule of dashes": f"{ENGLISH[:121]}\n{'-' * 40}\n{ENGLISH[121:260]}",
    "blanks": "甲方________与乙方________于________年________月________日在________签订本合同，一式两份。",
    "long blanks": f"Signed for the seller by {'_' * 200} and for the buyer by {'_' * 200} on this day.",
    "quoted tags": "Put the text in a <p> element, and use <b> or <em> for stress; <br> only breaks a line.",
    "a fence": f"The loader is published in this form, which is hard to read:\n```js\n{MINIFIED}\n```",
    "a table": f"{CHINESE[:39]}\n\n{TABLE}",
    "a drawn table": f"{CHINESE}\n{FRAME}",
    "a grid": ENGLISH[:121] + "\n+---+---+\n| 1 | 2 |" * 40,
    "formulas": "Since $a_{i}^{2}+b_{i}^{2}=c_{i}^{2}$ holds, we get \\(\\frac{a_1}{c_1}\\le{1}\\) and so\n"
    + "$$\n\\sum_{i=1}^{n}(a_i/c_i)^2+(b_i/c_i)^2=n\n$$\n" * 5,
    "teams": "Team: "
    + ", ".join(f"{name.title()} (Leeds)" for name in re.findall(r"\w{8,}", ENGLISH))
    + f".\n{ENGLISH}",
    "chat": "在吗\n我刚到家\n你吃饭了没有\n还没呢\n那一起去楼下吧\n好啊\n等我五分钟\n"
    "我换件衣服\n你想吃什么\n面条吧\n行啊我请客",
    "verse": "空山新雨后，天气晚来秋。\n明月松间照，清泉石上流。\n"
    "竹喧归浣女，莲动下渔舟。\n随意春芳歇，王孙自可留。",
    "an ode with a refrain": "江有汜，之子归，不我以。不我以，其后也悔。\n"
    "江有渚，之子归，不我与。不我与，其后也处。\n江有沱，之子归，不我过。不我过，其啸也歌。",
    "a listing of names": CHINESE
    + "".join(f"\n- 方法 java.awt.Panel.get{word.title()}()" for word in re.findall(r"\w{6,}", ENGLISH)),
    "no punctuation": re.sub("[，。]", "", CHINESE),
    "one broken character": ENGLISH[:60].replace("o", "\ufffd", 1),
}


@pytest.mark.parametrize("kind", ["web", "book", "dialogue", "code"])
@pytest.mark.parametrize("name", JUNK)
def test_junk_is_dropped_for_its_own_reason(name, kind):
    text, reason = JUNK[name]
    assert reason_for(text, kind) == reason


@pytest.mark.parametrize("name", GOOD)
def test_good_text_is_kept(name):
    assert reason_for(GOOD[name], languages=("zh", "en")) is None


@pytest.mark.parametrize("first", [0x10428, 0x1D41A, 0x1E922], ids=["Deseret", "mathematical", "Adlam"])
def test_letters_of_the_second_plane_are_no_symbols(first):
    assert (
        reason_for(re.sub("[a-z]", lambda letter: chr(first + ord(letter[0]) - 97), ENGLISH.lower())) is None
    )


def test_length_limits():
    assert reason_for(ENGLISH[:49]) == "too_short"
    assert reason_for(CHINESE[:50]) is None
    assert reason_for(ENGLISH, max_chars=100) == "too_long"


def test_repetition_does_not_grow_with_length():
    rng = Random(2)
    sentences = [" ".join(f"w{rng.randrange(5000)}" for _ in range(12)) + ".\n" for _ in range(3000)]
    chapter, book = scores_of(
        ["".join(rng.choices(sentences, k=count)) for count in (1000, 30000)]
    ).to_pylist()
    for name in ("repeated_line_share", "repeated_ngram_share", "repeated_passage_share", "keyword_share"):
        assert book[name] < chapter[name] + 0.02 < 0.1


def test_a_long_article_pasted_many_times_is_dropped():
    article = " ".join(f"w{number}" for number in Random(3).sample(range(9000), 3000))
    assert scores_of([f"{article} " * 5])["repeated_passage_share"][0].as_py() > 0.7


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("paths.py", PYTHON, None),
        (None, PYTHON, None),
        ("paths.py", f"{PYTHON}\nBANNER = {ENGLISH[:300]!r}\n", None),
        ("keys.py", f'"""Checks the keys generated by the server."""\n{PYTHON}', None),
        ("README.md", f"# Bridge\n\n{ENGLISH}", None),
        ("README.md", f"# 说明\n\n{CHINESE}", None),
        (".gitignore", "\n".join(word.lower() for word in MENU), None),
        ("package.json", '{\n  "name": "bridge",\n  "version": "1.0.0",\n  "license": "MIT"\n}', None),
        ("paths.go", f"// Code generated by stringer. DO NOT EDIT.\n{PYTHON}", "generated"),
        ("paths.py", f"# 本文件由工具自动生成，请勿修改\n{PYTHON}", "generated"),
        ("paths_pb2.py", PYTHON, "generated"),
        ("table.c", "int t[] = {\n" + "".join(f"  {n * n}, {n},\n" for n in range(900)) + "};", "data_file"),
        ("towns.csv", "".join(f"town{chr(97 + n % 26)},north,river\n" for n in range(900)), "data_file"),
        ("app.js", MINIFIED, "minified"),
        ("paths.py", JUNK["shuffled words"][0], "word_salad"),
    ],
)
def test_code_has_its_own_rules_and_no_language(path, text, reason):
    assert reason_for(text, "code", path, languages=("fr",)) == reason


@pytest.mark.parametrize("is_code", [False, True])
def test_scores_do_not_depend_on_the_rest_of_the_column(is_code):
    texts = ["", "\n", "a", "```", "|", *GOOD.values(), *(text for text, _ in JUNK.values()), PYTHON, ""] * 2
    together = scores_of(texts, is_code)
    assert together.schema == SCHEMA
    assert together.to_pylist() == [scores_of([text], is_code).to_pylist()[0] for text in texts]


@pytest.mark.parametrize("is_code", [False, True])
def test_empty_and_sliced_columns(is_code):
    assert scores_of([], is_code).schema == SCHEMA
    assert scores_of(["", ""], is_code)["chars"].to_pylist() == [0, 0]
    column = pa.array([CHINESE, ENGLISH], pa.large_string())[1:]
    assert measure(column, split_units(Texts.of(column)), is_code=is_code) == scores_of([ENGLISH], is_code)


QUATRAIN = "白日依山尽，黄河入海流。\n欲穷千里目，更上一层楼。"


@pytest.mark.parametrize(
    "poem",
    [
        QUATRAIN,
        f"《登鹳雀楼》\n作者：王之涣\n{QUATRAIN}",
        "慈母手中线，游子身上衣。临行密密缝，意恐迟迟归。谁言寸草心，报得三春晖？",
        "朝辭白帝彩雲間，千里江陵一日還。兩岸猿聲啼不住，輕舟已過萬重山。",
    ],
)
def test_short_verse_is_kept_unless_the_user_states_a_length(poem):
    assert reason_for(poem) is None
    assert reason_for(poem, min_chars=50) == "too_short"
    assert reason_for(poem, by_language={"zh": {"min_chars": 50}}) == "too_short"
    assert reason_for(poem, min_verse_chars=None) == "too_short"
    assert reason_for(poem, min_chars=200, min_verse_chars=20) is None


@pytest.mark.parametrize(
    "text",
    [
        "404",
        "收到",
        "抱歉，您访问的页面不存在或已被删除，请返回首页重新查找。",
        "网站首页，关于我们。产品中心，新闻动态。人才招聘，在线留言。",
        "新闻与动态 产品与服务 人才与招聘 联系与合作 帮助与支持",
        "页面不存在，请返回首页。",
    ],
)
def test_short_chinese_that_is_no_verse_still_goes(text):
    assert reason_for(text) == "too_short"
