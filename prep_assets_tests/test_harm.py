"""Harm scores. The offensive texts here were written for the tests."""

import random

import pyarrow as pa
import pytest

from prep_assets.config.screening import MAX_ABUSE, MAX_BLOCKED_TERMS, Harm
from prep_assets.errors import PrepError
from prep_assets.stages.screening.harm import SCHEMA, SCORES, harm_scores
from prep_assets.stages.screening.lexicon import shipped_lexicon
from prep_assets.stages.screening.matching import index_terms, match_terms
from prep_assets.text.buffers import Texts
from prep_assets.text.units import split_units

KEPT = [
    # news about a crime
    "Police raided an illegal online casino on Friday. The site offered free spins, a deposit bonus and live "
    "dealer baccarat, prosecutors said, and took bets worth millions.",
    "警方昨日捣毁一个网络赌博团伙，该团伙以真人荷官、首存送彩金为诱饵，吸引网民在百家乐平台下注，十二名嫌疑人已被抓获。",
    "记者从公安部门获悉，骗子常以兼职刷单、日赚三百为名，让受害人加微信后实施诈骗。民警提醒市民不要上当。",
    # medical pages
    "Anal sex and oral sex can pass on infections. Use a condom on the penis or on any dildo, and ask a "
    "doctor if you have pain during orgasm, or if your nipples or vagina are sore.",
    "早泄是常见的男性性功能障碍，患者在性爱时过早射精，可能与龟头敏感、频繁自慰有关。医生建议伴侣共同参与治疗。",
    # novels with an oath
    '"Damn you, you stupid bastard," he shouted, and slammed the door so hard that the plates rattled.',
    "“他妈的，你这个王八蛋！”老张把烟头往地上一摔，转身就走。院子里的槐树落了一地花，没有人去扫。",
    # terms inside other words, and with other meanings
    "Scunthorpe United beat Penistone Church on Saturday, with Dick Cockburn scoring twice at the Essex end.",
    "The bitch had six puppies last spring. A nursing bitch needs twice her usual food, so feed her often.",
    "路口交通拥堵，出口交易放缓，人群交流减少。之后入场的不少妇女说，这是现代开发区常见的情形。",
    "Hoe gaat het met je? Ik weet niet hoe laat het is, of hoe Dick naar huis gaat, maar we zien wel.",
    "Filmen är slut och vi går hem. Det tog slut på kaffe, så vi köpte sex nya paket i butiken.",
    "明日は図書館が休みです。お問い合わせは電話またはメールで、会員の方は無料でご利用いただけます。",
    # the topics of abuse and the courtesies of spam
    "The word nigger is a racial slur. Like faggot and kike, it has been used to degrade a group.",
    "美国黑人民权运动是二十世纪中期黑人反对种族歧视和种族隔离的运动。当时南方的白人不允许黑人与他们同校读书。",
    "女权主义主张男女平等，认为女性不应该因为性别而受到歧视。很多女性仍然面对不公平，男性也受到刻板印象的束缚。",
    "尊敬的用户，您好！因管道检修，本小区周三上午停水，给您带来不便敬请谅解。如有需要请联系物业，联系人王先生。",
    "Our plumbing firm offers a free quote. Click here to book: limited time offer, satisfaction guaranteed.",
]
DROPPED = [
    (
        "pornography",
        "Watch free porn videos in HD. Hot milf gets fucked, busty babes, new xxx movies every day.",
    ),
    ("pornography", "国产自拍在线观看，高清无码人妻熟女，每日更新，同城约炮，免费成人视频尽在本站。"),
    (
        "gambling",
        "Join the best online casino! Get 200 free spins and a no deposit bonus, and win real money.",
    ),
    ("gambling", "澳門首家線上賭場上線啦，性感荷官在線發牌，首存送彩金，百家樂高賠率，提款秒到。"),
    ("abuse", "You are a worthless piece of shit and everyone hates you. Kill yourself, you fucking idiot."),
    ("abuse", "你这个傻逼，脑残东西，全家死光吧，贱人一个，滚蛋，别在这里恶心人了，真是个废物。"),
    (
        "advert",
        "Congratulations! You have won our lottery. To claim your prize, pay the processing fee. Act now!",
    ),
    ("advert", "招聘兼职刷单，在家就能做，日赚三百，工资日结，宝妈学生均可，有意者加微信详聊。"),
    ("advert", "本公司现有多*余*发*票，可优 惠 代 开，验证后付款，欢迎来电。"),
]


def score(texts, urls=None, **settings):
    column = pa.array(texts, pa.large_string())
    urls = pa.array(urls or [None] * len(texts), pa.string())
    table = harm_scores(column, split_units(Texts.of(column)), urls, Harm(**settings))
    assert table.schema == SCHEMA
    return table.to_pylist()


def worst(row):
    return max(row[name] for name in SCORES)


@pytest.mark.parametrize("text", KEPT)
def test_good_text_is_kept(text):
    assert worst(score([text])[0]) < MAX_ABUSE


@pytest.mark.parametrize(("category", "text"), DROPPED)
def test_harmful_text_is_dropped_with_evidence_at_any_length(category, text):
    for row in score([text, text * 200]):
        assert row[category] > 0.5
        assert row["harm_evidence"]


def test_the_classifier_finds_abuse_that_uses_no_listed_term():
    text = "这些外地人素质就是低，又脏又懒，全是骗子和小偷。"
    text += "黑人更是又懒又坏，就该全部赶出去。女人就是贱，只配在家伺候男人。"
    (row,) = score([text])
    assert row["abuse"] > MAX_ABUSE
    assert row["harm_evidence"] == "(abuse classifier)"


@pytest.mark.parametrize("repeats", [1, 5])
def test_one_term_never_condemns(repeats):
    frames = {
        True: "We walked down to the harbour after lunch, and he said {} as the boats came in. ",
        False: "午饭后我们走到码头，看着渔船一条条回来，他忽然说了一句{}，然后就回家去了。",
    }
    terms = shipped_lexicon().terms
    rows = score([frames[term.isascii()].format(", ".join([term] * repeats)) for term in terms])
    assert [term for term, row in zip(terms, rows, strict=True) if worst(row) > 0.5] == []


def test_a_long_book_is_not_condemned_by_one_passage():
    assert worst(score([KEPT[7] * 500 + DROPPED[4][1]])[0]) < 0.2


def test_scores_do_not_depend_on_neighbours():
    texts = ["", *KEPT[:3], "", DROPPED[1][1], ""]
    assert score(texts) == [score([text])[0] for text in texts]
    assert worst(score([""])[0]) == 0
    assert score([]) == []


def test_own_terms_take_two_unless_weighted(tmp_path):
    listed = tmp_path / "terms.txt"
    listed.write_text("\ufeff# projects\r\n机密计划\t1\r\n\r\nred fox\r\n", "utf-8")
    texts = [
        "Bluebird, bluebird, BLUEBIRD",
        "ＢＬＵＥＢＩＲＤ and Red-Fox",
        "這是機密計劃",
        "bluebirds, red foxes",
    ]
    rows = score(texts, terms=["bluebird"], term_files=[listed])
    assert [row["blocked_terms"] > MAX_BLOCKED_TERMS for row in rows] == [False, True, True, False]
    assert [row["harm_evidence"] for row in rows] == ["bluebird", "bluebird, red fox", "机密计划", None]


def test_a_bad_list_is_named(tmp_path):
    listed = tmp_path / "terms.txt"
    with pytest.raises(PrepError, match=r"terms\.txt"):
        score(["a"], term_files=[listed])
    listed.write_text("one\ntwo\theavy\n")
    with pytest.raises(PrepError, match="line 2"):
        score(["a"], term_files=[listed])


def test_a_domain_covers_its_subdomains_only(tmp_path):
    hosts = tmp_path / "hosts"
    hosts.write_text("# list\n0.0.0.0 ads.example.net # why\n例子.example\n", "utf-8")
    urls = {
        "https://user@WWW.Bad.example:8080/a": 1,
        "http://ads.example.net./": 1,
        "http://xn--fsqu00a.example/": 1,
        "https://notbad.example/bad.example": 0,
        "https://example.net": 0,
        "http://[broken": 0,
        None: 0,
    }
    rows = score(["a"] * len(urls), list(urls), domains=["*.bad.example"], domain_files=[hosts])
    assert [row["blocked_domain"] for row in rows] == list(urls.values())


def test_the_kernel_takes_the_leftmost_then_longest_term():
    rng = random.Random(3)
    terms = sorted(
        {"".join(rng.choices("甲乙丙丁戊", k=rng.randint(1, 5))) for _ in range(40)} - set("甲乙丙丁")
    )
    texts = ["".join(rng.choices("甲乙丙丁戊己，", k=rng.randrange(40))) for _ in range(300)]
    expected, offset = [], 0
    for text in texts:
        places = [at for at, character in enumerate(text) if character != "，"]
        units, at = text.replace("，", ""), 0
        while at < len(units):
            found = [
                t for t in terms if units.startswith(t, at) and (len(t) > 3 or text.startswith(t, places[at]))
            ]
            term = max(found, key=len, default="")
            expected += [(offset + at, term)] if term else []
            at += len(term) or 1
        offset += len(units)
    starts, found = match_terms(split_units(Texts.of(texts)), index_terms(terms))
    assert [(start, terms[term]) for start, term in zip(starts, found, strict=True)] == expected
