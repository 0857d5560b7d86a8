import random

import pytest

from prep_assets.text.decoding import decode_bytes

NAME = "陶喆在會議上發言"
NOTICE = "社区图书馆将于下月整修，期间改在活动中心提供还书服务。请读者留意门口的通知。" * 5


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        (NAME, "gbk", "gb2312"),
        (NAME, "big5hkscs", "big5"),
        ("陶先生在會議上發言", "big5", "big5"),
        (NAME, "utf-8", "gbk"),
        (NAME, "gbk", None),
        (NOTICE, "gbk", "utf-8"),
        (NOTICE, "gbk", "iso-8859-1"),
        (NOTICE, "gbk", "no-such-charset"),
        (NOTICE, "utf-8-sig", None),
        (NOTICE, "utf-8-sig", "gbk"),
        (NOTICE, "utf-16", None),
        (NOTICE, "utf-32", None),
        ("It’s a “café”, they said, and it costs €3.", "cp1252", "iso-8859-1"),
        ("It’s a “café”, they said, and it costs €3.", "cp1252", None),
        ("Zażółć gęślą jaźń", "iso8859-2", "iso-8859-2"),
        ("明日は図書館が休みです。", "shift_jis", "shift_jis"),
        ("plain words " * 30_000 + NOTICE, "utf-8", None),
        ("", "utf-8", None),
    ],
    ids=lambda value: str(value)[:12],
)
def test_the_exact_text(text, encoding, declared):
    assert decode_bytes(text.encode(encoding), declared) == text


@pytest.mark.parametrize(("encoding", "label"), [("gbk", "gb2312"), ("big5hkscs", "big5"), ("utf-8", "gbk")])
def test_a_page_that_declares_itself(encoding, label):
    page = f'<html><head><meta charset="{label}"></head><p>{NAME}</p></html>'
    assert decode_bytes(page.encode(encoding)) == page


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_a_cut_last_byte_costs_one_character(encoding):
    assert decode_bytes(NOTICE.encode(encoding)[:-1]).rstrip("\ufffd") == NOTICE[:-1]


@pytest.mark.parametrize(("encoding", "declared"), [("utf-8", None), ("utf-8", "utf-8"), ("gbk", "gb2312")])
def test_a_stray_byte_costs_nothing_else(encoding, declared):
    content = NOTICE.encode(encoding) + b"\xff" + NOTICE.encode(encoding)
    assert decode_bytes(content, declared) == NOTICE + "\ufffd" + NOTICE


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        (NOTICE[:38], "gbk"),
        ("社區圖書館將於下月整修，期間改於活動中心提供還書服務。", "big5"),
        ("明日は図書館が休みです。本の返却は駅前の窓口でお願いします。", "cp932"),
        ("明日は図書館が休みです。本の返却は駅前の窓口でお願いします。", "euc_jp"),
        ("도서관은 다음 달에 문을 닫습니다. 책은 주민 센터에 반납해 주세요.", "cp949"),
        ("It’s closed next month, and the “reading room” moves to the town hall.", "utf-8"),
    ],
    ids=lambda value: value[:6],
)
@pytest.mark.parametrize("head", ["", '<meta charset="{}">\n'])
@pytest.mark.parametrize("damage", [b"\xff", b"\x00", b""])
def test_a_corrupt_byte_costs_at_most_its_line(line, encoding, head, damage):
    good, head = f"{line}\n".encode(encoding), head.format(encoding)
    content = head.encode() + good * 2 + good[:4] + damage + good[5:] + good * 2
    assert decode_bytes(content).removeprefix(head).split("\n").count(line) == 4


def test_any_bytes_give_valid_text():
    generator = random.Random(1)
    labels = [None, "", "utf-7", "utf-16", "unicode_escape", "idna", "hex", "gb2312", "\0", "utf-32"]
    contents = [b"+2AA-", b"a +2D3eAA- b +2AA- c", b"\xed\xa0\x80", b"\xff\xfe\x00\xd8", b"\\ud800"]
    contents += [b'<meta charset="utf-7">+2AA-', b'<meta charset="unicode_escape">\\ud800\xff']
    contents += [generator.randbytes(generator.randrange(40)) for _ in range(10)]
    for content in contents:
        for label in labels:
            assert not any("\ud800" <= character <= "\udfff" for character in decode_bytes(content, label))
