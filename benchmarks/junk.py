"""Junk of each kind, made from real text. Every maker has several styles and picks one at random."""

import base64
import logging
import re
import textwrap
from collections.abc import Callable
from random import Random

Maker = Callable[[str, Random], str]


def is_chinese(text: str) -> bool:
    return len(re.findall("[一-鿿]", text)) * 5 > len(text)


def words_of(text: str, in_chinese: bool | None = None) -> list[str]:
    """English words keep their punctuation. In Chinese each mark is a word of its own."""
    if not (is_chinese(text) if in_chinese is None else in_chinese):
        return text.split()
    import jieba

    jieba.setLogLevel(logging.ERROR)
    return [word for word in jieba.cut(text) if not word.isspace()]


def _content_words(text: str) -> list[str]:
    shortest = 2 if is_chinese(text) else 5
    return [word for word in words_of(text) if len(word) >= shortest and word.isalpha()] or ["shoes"]


def _sentences(text: str) -> list[str]:
    return [found for found in re.findall(r"[^.!?。！？\n]{1,300}[.!?。！？]", text) if len(found) > 12] or [
        text
    ]


def _joiner(text: str) -> str:
    return "" if is_chinese(text) else " "


def shuffled_words(text: str, rng: Random) -> str:
    parts = rng.choice([[text], [text], text.split("\n"), _sentences(text)])
    shuffled = (_joiner(text).join(rng.sample(words, len(words))) for words in map(words_of, parts))
    return "\n".join(shuffled)


def shuffled_characters(text: str, rng: Random) -> str:
    if rng.random() < 0.6:
        return "".join(rng.sample(text, len(text)))
    letters = [character for character in text if character.isalpha()]
    rng.shuffle(letters)  # and leave the spaces and punctuation where they are
    return "".join(letters.pop() if character.isalpha() else character for character in text)


def keyword_stuffing(text: str, rng: Random) -> str:
    content, joiner = _content_words(text), _joiner(text)
    keywords = rng.choices(content, k=rng.choice([3, 5, 8, 15]))
    separator = rng.choice([" ", ", "] if joiner else [" ", "，", "、", ""])
    style = rng.randrange(4)
    if style == 0:
        return separator.join(rng.choices(keywords, k=rng.randint(60, 400)))
    if style == 1:
        return separator.join(rng.choices(content, k=rng.randint(60, 400)))
    if style == 2:
        phrases = (
            joiner.join((keywords[0], *rng.choices(content, k=2))) for _ in range(rng.randint(30, 150))
        )
        return separator.join(phrases)
    words, every = words_of(text), rng.randint(2, 4)
    phrase = joiner.join(keywords[:2])
    return joiner.join(joiner.join((*words[at : at + every], phrase)) for at in range(0, len(words), every))


def menus(text: str, rng: Random) -> str:
    words = _content_words(text) if rng.random() < 0.6 else [w for w in words_of(text) if w.isalpha()]
    starts = (rng.randrange(len(words) or 1) for _ in range(rng.randint(25, 120)))
    items = [_joiner(text).join(words[at : at + rng.randint(1, 3)]).title() for at in starts]
    style = rng.choice(["\n", "\n\n", "\n- ", " | ", " > ", " / ", " · ", " ", "links"])
    if style == "links":
        return "\n".join(f"* [{item}](https://example.org/section/{at})" for at, item in enumerate(items))
    return style.join(items)


def mojibake(text: str, rng: Random) -> str:
    """Read in the wrong encoding, with bytes lost, so that no repair can bring the text back."""
    mistakes = [("utf-8", "utf-16-le"), ("utf-16-le", "gbk"), ("cp500", "cp1252")]
    if is_chinese(text):
        mistakes = [
            ("utf-8", wrong) for wrong in ("gbk", "cp1252", "big5", "shift_jis", "cp1251", "utf-16-le")
        ]
        mistakes += [("gbk", wrong) for wrong in ("utf-8", "latin-1", "big5", "euc_kr")]
    written, read = rng.choice(mistakes)
    data = text.encode(written, "ignore")
    if not is_chinese(text) and read == "gbk":
        data = bytes(byte or rng.randrange(0x81, 0xFF) for byte in data)
    return bytes(byte for byte in data if rng.random() > 0.03).decode(read, rng.choice(["replace", "ignore"]))


def encoded(text: str, rng: Random) -> str:
    blob = rng.choice([base64.b64encode, base64.urlsafe_b64encode])(text.encode()).decode()
    return rng.choice([blob, "\n".join(textwrap.wrap(blob, 76)), f"{text[:40]}\n{blob}"])


def looped_sentences(text: str, rng: Random) -> str:
    sentences = _sentences(text)
    loop = _joiner(text).join(rng.choices(sentences, k=rng.choice([1, 1, 2, 3, 5])))
    opening = rng.choice(["", "", sentences[0]])
    return opening + rng.choice([_joiner(text), "\n", "\n\n"]).join([loop] * rng.randint(5, 40))


def minified_code(code: str, rng: Random) -> str:
    """C or Python with its comments and layout removed, on one line or cut into long ones."""
    code = re.sub(r"/\*.*?\*/|\"\"\".*?\"\"\"|(?://|# )[^\n]*", "", code, flags=re.DOTALL)
    line = re.sub(r" ?([^\w ]) ?", r"\1", " ".join(";".join(filter(str.strip, code.split("\n"))).split()))
    width = rng.choice([len(line) + 1, len(line) + 1, 500])
    return "\n".join(line[at : at + width] for at in range(0, len(line), width))


PROSE_JUNK: dict[str, Maker] = {
    "shuffled words": shuffled_words,
    "shuffled characters": shuffled_characters,
    "keyword stuffing": keyword_stuffing,
    "menus": menus,
    "mojibake": mojibake,
    "base64": encoded,
    "looped sentences": looped_sentences,
}
