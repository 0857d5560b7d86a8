"""Masking in prose. Every personal detail here is made up."""

import random
import subprocess
import sys

import pyarrow as pa
import pytest

from prep_assets.config.privacy import Privacy
from prep_assets.stages.privacy.masking import mask_text, mask_texts
from prep_assets.stages.privacy.scan import scan
from prep_assets.stages.privacy.triggers import find_triggers
from prep_assets.text.buffers import Texts

# Tokens are put together here, so that no scanner takes this file for a leak.
RANDOM = "q7Lm2Xv9Rt4Kb8Zc1Wn6Hs3Pd5Fy0GjAeUo2"

MASKED = [
    ("有事请写信到lin.wei@example.org谢谢", "有事请写信到[EMAIL]谢谢"),
    (
        "证件110101190001011236，电话13800138000，订单号202601011234567890",
        "证件[RESIDENT_ID]，电话[PHONE]，订单号202601011234567890",
    ),
    ("Write to a.b+c@mail.example.co.uk.Thanks", "Write to [EMAIL].Thanks"),
    ("ｌｉｎ＠ｅｘａｍｐｌｅ．ｃｏｍ。", "[EMAIL]。"),
    ("邮箱：lin＠example.com", "邮箱：[EMAIL]"),
    ("lin [at] example [dot] org, lin @ example.com", "[EMAIL], [EMAIL]"),
    ("'o'neil@example.com' and José@example.es", "'[EMAIL]' and [EMAIL]"),
    ("13800138000@example.com", "[EMAIL]"),
    ("https://example.org/?to=lin%40example.com&x=1", "https://example.org/?to=[EMAIL]&x=1"),
    ("https://example.org/?mobile=13800138000", "https://example.org/?mobile=[PHONE]"),
    ("打138 0013 8000或138-0013-8000或１３８００１３８０００找我", "打[PHONE]或[PHONE]或[PHONE]找我"),
    ("＋８６　１３８－００１３－８０００，(+86)13800138000，0086 13800138000", "[PHONE]，[PHONE]，[PHONE]"),
    ("13800138000/13900139000 13700137000", "[PHONE]/[PHONE] [PHONE]"),
    ("2031-04-05 13800138000 张三", "2031-04-05 [PHONE] 张三"),
    ("加wx13800138000，Tel.13800138000", "加wx[PHONE]，Tel.[PHONE]"),
    ("座机010-62345678，（0755）2345 6789，(021-23456789)", "座机[PHONE]，[PHONE]，([PHONE])"),
    *(
        (frame.format(value), frame.format("[MESSENGER_ID]"))
        for value, frames in {
            "123456789": "QQ：{}|QQ {} 余先生|QQ：{}多谢|联系qq{}。|客服QQ号码是{}"
            "|QQ群 {}|扣扣{}|加Q{}|Q Q : {}|妹妹的qq({})|微信{}|QQ：\n{}",
            "１２３４５６７８９": "ＱＱ：{}",
            "52664": "QQ号：{}",
            "2823 53106": "在线QQ：{}",
            "abc_123": "微信号: {}|加V{}|加vx{}领取|加微信好友{}|有意者VX：{}|WeChat ID: {}|加我微信，{}|薇信{}",
            "linwei": "（微信号：{}）|加微信{}咨询|微信：{}|我的微信号是{}",
            "wxid_k3j2h4g5f6d722": "微信 {}",
        }.items()
        for frame in frames.split("|")
    ),
    ("QQ：12345678 或 87654321，QQ/微信:79883025", "QQ：{0} 或 {0}，QQ/微信:{0}".format("[MESSENGER_ID]")),
    ("微信:lin_88个人微信号:linwei", "微信:[MESSENGER_ID]个人微信号:[MESSENGER_ID]"),
    ("微信13800138000，QQ：123456789@qq.com", "微信[PHONE]，QQ：[EMAIL]"),
    ("电话：62345678/62345679", "电话：[PHONE]/[PHONE]"),
    ("(415) 555-0134, 1-800-555-0199 or 212.555.0123x45.", "[PHONE], [PHONE] or [PHONE]."),
    ("To order: 800-555-0134", "To order: [PHONE]"),
    ("+44 20 7946 0958 or +41 (0)44 668 18 00 or +447700900123", "[PHONE] or [PHONE] or [PHONE]"),
    ("Phone:\n4155550134", "Phone:\n[PHONE]"),
    ("号码11010519491231002X和110105 19491231 002x", "号码[RESIDENT_ID]和[RESIDENT_ID]"),
    ("身份证号110105491231002", "身份证号[RESIDENT_ID]"),
    ("4111 1111 1111 1111 12/29, 3782-822463-10005", "[BANK_CARD] 12/29, [BANK_CARD]"),
    ("转到6212 3456 7890 0000 003里", "转到[BANK_CARD]里"),
    ("from 93.184.216.34:443 and 8.8.8.8.", "from [IP_ADDRESS]:443 and [IP_ADDRESS]."),
    ("ping 1.2.3.4, 来自114.114.114.114的", "ping [IP_ADDRESS], 来自[IP_ADDRESS]的"),
    ("/* from 30.3.3.3 */ // ping 23.2.1.1", "/* from [IP_ADDRESS] */ // ping [IP_ADDRESS]"),
    ("/* 93.184.216.34 is the mirror */", "/* [IP_ADDRESS] is the mirror */"),
    ("23.2.1.1 - - GET /\n23.2.1.2 GET /", "[IP_ADDRESS] - - GET /\n[IP_ADDRESS] GET /"),
    ("23.2.1.1 Mirror.example\nwe banned 45.3.2.1", "[IP_ADDRESS] Mirror.example\nwe banned [IP_ADDRESS]"),
    ("at 2606:2800:220:1::25c8 now", "at [IP_ADDRESS] now"),
    (f"use ghp_{RANDOM} or sk-{RANDOM} or AKIA{RANDOM[:16].upper()}", "use [SECRET] or [SECRET] or [SECRET]"),
    (f"Authorization: Bearer {RANDOM}", "Authorization: Bearer [SECRET]"),
    ("postgres://app:s3cr3tpw@db.example.com/x", "postgres://app:[SECRET]@db.example.com/x"),
    (
        f"DB_PASSWORD=hunter22 api_key: '{RANDOM}' 密码：abc12345",
        "DB_PASSWORD=[SECRET] api_key: '[SECRET]' 密码：[SECRET]",
    ),
    (
        f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\nAb1=\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN RSA PRIVATE KEY-----\n[SECRET]\n[SECRET]\n-----END RSA PRIVATE KEY-----",
    ),
]
UNCHANGED = [
    "升级到 4.2.1.7 版，见第3.2.1.4节",
    "\t/* 30.3.3.3 aFramesSent */\n  // [23.2.1.1] capacity\n * as 27.8.1.4 demands",
    "## 22.2.4.1 Control register\n21.3.1.2 一般规定\nSee IEEE 802.3, 30.3.3.4.",
    'ObjectIdentifier("2.5.29.35")\n#define X509_OID_POLICY "2.5.29.32"',
    "ts = 1700000000",
    "通过微信转账12000元，建了QQ群12345个，QQ在线12345678人，奇瑞QQ：39800元，微信100000+，微信12306小程序",
    "腾讯QQ2005Beta2，QQ 2013-11-19，微信 8.0.32，微信iPhone版，微信：Android 版更新，微信Windows10客户端",
    "微信（英文名：WeChat），添加微信JS-SDK，微信号openid，微信：access_token，增加value，加VIP8888会员，加vlan1000",
    "微信公众号：renminwang，QQ、微信、Twitter，新浪加V认证，qq_28195119，用微信，12345678也能查",
    "查获QQ号12000 个，奇瑞QQ：29800，关注微信12345，QQ20131119版，参加Q1234567，配置vxlan10001",
    "微信：errcode40029，微信: invalid signature，添加微信 weixin-java-tools",
    "vx: 1234567, wx:for-item, wechat: enabled, 'geqq': 1234567, https://v.qq.com/12345678, 在wx.request里",
    "0.9468822170900693",
    "git@example.org:a/b.git",
    "@property",
    "logo@2x.png, react@18.2.0, getty@tty1.service, sd_IN@devanagari.UTF-8, '%s@example.com'",
    "ssh root@example.com, follow us @example.com",
    "192.168.1.1, 10.0.0.1, 127.0.0.1, 255.255.255.0, 203.0.113.7, 1.3.6.1.4.1, fe80::1, 2001:db8::1",
    "Chrome/120.0.60.1, version 52.1.30.44, Antivirus 24.0.9.46, a[1234::2]",
    "证件110101190001011237，卡号4111111111111112",
    "订单号：13800138000，总额15000000000元，13812345678元，https://example.org/item/13800138000",
    "2031-04-05 12:30:45, 1998-2004, ISBN 978-7-111-54742-6, 3.13800138000, x13800138000y",
    "0110 0010 0110 0101 0110, 256 512 1024, 4018 4349 4220 4632 5041 5490 6775",
    "It could reach 12 345 678 people, up +12345678.25 or 2+1234567890.",
    "password = get_password(), token = 'identifier'",
    "password: '${DB_PASSWORD}', api_key='your-key-12345678'",
    "sk-learn-compatible-estimators-and-more, the bearer of-very-bad-news-indeed",
]


def column(texts):
    return pa.array(texts, pa.large_string())


def jumbles(count, seed):
    """Personal data, near misses and glue, in any order."""
    rng = random.Random(seed)
    pieces = [piece for text in (*dict(MASKED), *UNCHANGED) for piece in text.replace("，", " ").split(" ")]
    glue = ["", "", " ", " ", "\n", "\n", ".", "-", "(", "+", "中", "é", "😀", "　", "７", "电话", "card "]
    return [
        "".join(rng.choice(pieces) + rng.choice(glue) for _ in range(rng.randrange(9))) for _ in range(count)
    ]


@pytest.mark.parametrize(("text", "expected"), MASKED + [(text, text) for text in UNCHANGED])
def test_masks_personal_data_and_nothing_else(text, expected):
    assert mask_text(text) == expected
    masked = mask_texts(column([text]), Privacy(), is_code=False)
    assert masked.changes.to_pylist() == [None if expected == text else expected]


def test_counts_by_type_and_row_in_a_sliced_column():
    texts = column(["x@example.org", "", "a@example.org b@example.org 13800138000", "nothing"])[1:]
    counts = mask_texts(texts, Privacy(), is_code=False).counts
    assert counts["email"].tolist() == [0, 2, 0]
    assert counts["phone"].tolist() == [0, 1, 0]
    assert counts["secret"].tolist() == [0, 0, 0]


def test_only_the_chosen_types_are_masked():
    masked = mask_texts(column(["a@example.org 13800138000"]), Privacy(types=("phone",)), is_code=False)
    assert masked.changes.to_pylist() == ["a@example.org [PHONE]"]


def test_numbers_are_found_anywhere_in_a_long_row_of_figures():
    row = "{} " + "17 " * 50 + "{} " + "17 " * 50 + "{}"
    values = "13800138000", "93.184.216.34", "010-62345678"
    assert mask_text(row.format(*values)) == row.format("[PHONE]", "[IP_ADDRESS]", "[PHONE]")


def test_an_empty_column():
    assert len(mask_texts(column([]), Privacy(), is_code=False).changes) == 0


def test_a_number_does_not_run_on_into_the_next_text():
    assert (
        mask_texts(
            column(["138001", "38000", "a", "@example.org"]), Privacy(), is_code=False
        ).changes.null_count
        == 4
    )


def test_the_kernel_finds_what_the_patterns_find():
    texts = [*jumbles(1500, seed=1), "@" * 5000]
    expected = [(row, *place) for row, text in enumerate(texts) for place in find_triggers(text.encode())]
    assert sorted(map(tuple, scan(Texts.of(texts)).tolist())) == sorted(expected)


def test_masked_text_and_its_pieces_are_left_alone():
    texts = jumbles(3000, seed=2)
    changes = mask_texts(column(texts), Privacy(), is_code=False).changes.to_pylist()
    masked = [change or text for change, text in zip(changes, texts, strict=True)]
    assert masked[:500] == list(map(mask_text, texts[:500]))
    pieces = [
        "".join(lines[first:last])
        for lines in (text.splitlines(keepends=True) for text in masked)
        for last in range(len(lines) + 1)
        for first in range(last)
    ]
    again = mask_texts(column(pieces), Privacy(), is_code=False).changes.to_pylist()
    assert [piece for piece, change in zip(pieces, again, strict=True) if change] == []


def test_one_text_is_masked_without_numba():
    script = (
        "import sys; from prep_assets.stages.privacy.masking import mask_text; "
        "print(mask_text('a@example.org'), 'numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[EMAIL] False"
