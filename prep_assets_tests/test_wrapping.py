import random
import textwrap

import pyarrow as pa
import pytest

from prep_assets.stages.extract.wrapping import mend_wrapped_lines

ENGLISH = (
    "The ferry left the harbour before dawn, and those of us who had found no seat stood along the rail "
    "watching the lamps of the town go out. Nobody spoke. A boy from Leith sold tea out of a dented urn, "
    "and by the time that he reached the stern it had gone quite cold, though we drank it all the same."
)
CHINESE = (
    "天还没有亮，渡船就离开了港口，没有找到座位的人都靠着栏杆站着，看镇上的灯一盏一盏地熄灭。谁也不说话。"
    "一个孩子提着凹了的铜壶卖茶，等他走到船尾的时候，茶早已凉透了，我们却还是照样喝了下去，并且多给了他两个铜板。"
)


def mend(*texts):
    return mend_wrapped_lines(pa.array(texts, pa.large_string())).to_pylist()


@pytest.mark.parametrize("width", [45, 60, 72, 80, 100])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_english_paragraphs_are_joined(width, newline):
    text = "\n\n".join(["# Title", textwrap.fill(ENGLISH, width), textwrap.fill(ENGLISH, width)])
    (mended,) = mend(text.replace("\n", newline))
    assert mended == (newline * 2).join(["# Title", ENGLISH, ENGLISH])


@pytest.mark.parametrize("width", [24, 30, 38])
def test_chinese_is_joined_without_spaces_up_to_each_indent(width):
    paragraph = "　　" + CHINESE
    wrapped = "\n".join(paragraph[at : at + width] for at in range(0, len(paragraph), width))
    assert mend(f"{wrapped}\n{wrapped}") == [f"{paragraph}\n{paragraph}"]


def test_chinese_with_a_blank_line_after_every_line():
    wrapped = "\n\n".join(CHINESE[at : at + 30] for at in range(0, len(CHINESE), 30))
    assert mend("\n\n".join([wrapped] * 4)) == ["\n\n".join([CHINESE] * 4)]


def test_a_wrapped_item_is_joined_but_not_to_the_next():
    item = textwrap.fill(ENGLISH, 70, initial_indent="- ", subsequent_indent="  ")
    assert mend(f"{item}\n{item}") == [f"- {ENGLISH}\n- {ENGLISH}"]


def test_a_hyphen_at_the_margin_stays():
    text = "The ferry that we took across the sound that morning was a well-\nknown one."
    assert mend(text) == [text.replace("\n", "")]


UNWRAPPED = [
    "The tide goes out across the sand at break of day,\nAnd leaves the boats to lean upon their keels\n"
    "While gulls come down to quarrel in the shallow bay\nAnd one old man is mending broken creels.",
    "Ann: did you manage to get the tickets for the early ferry or not\n"
    "Bob: no they had sold out by the time that I got to the front\nAnn: then we wait.",
    "- a first item that is long enough to reach the margin of the page\n"
    "- a second item that is long enough to reach the margin as well\n- a third.",
    "| the first cell of the table | the second cell of the table here |\n| and one more | and the last |",
    "```\n" + textwrap.fill(ENGLISH, 70) + "\n```",
    "result = compute_the_total(first_argument, second_argument, third)\n"
    "other_result = compute_the_total(result, second_argument, fourth)\nprint(other_result)",
    "春江潮水连海平，海上明月共潮生。滟滟随波千万里，\n何处春江无月明。江流宛转绕芳甸，月照花林皆似霰。",
]


@pytest.mark.parametrize("text", UNWRAPPED)
def test_other_lines_keep_their_breaks_even_in_a_wrapped_book(text):
    assert mend(text) == [None]
    prose = textwrap.fill(ENGLISH, 66)
    assert mend("\n\n".join([prose, prose, text, prose])) == ["\n\n".join([ENGLISH, ENGLISH, text, ENGLISH])]


@pytest.mark.parametrize(
    "text",
    [
        f"{ENGLISH}\n{ENGLISH}",
        f"东区管道本周三上午检修，请各位住户提前做好储水准备\n{CHINESE}\n"
        f"西区电梯下周一起分批更换，高层住户出行将受到影响\n{CHINESE}",
        "you going to the thing tonight or are you staying in again\n"
        "not sure yet, depends on when i get out of work\n"
        "ok well let me know because i need to book the table by six\nwill do",
    ],
)
def test_paragraphs_headlines_and_chat_on_single_lines_are_unchanged(text):
    assert mend(text) == [None]


def test_only_white_space_changes_whatever_the_neighbours():
    rng = random.Random(0)
    lines = [*textwrap.wrap(ENGLISH, 60), *textwrap.wrap(CHINESE, 30), "", " ", "\r", "```", "- x", "end-"]
    texts = ["\n".join(rng.choices(lines, k=rng.randrange(9))) for _ in range(500)]
    mended = mend(*texts)
    assert any(mended)
    for old, new in zip(texts, mended, strict=True):
        assert new is None or (new != old and "".join(new.split()) == "".join(old.split()))
    assert [mend(text)[0] for text in texts[:100]] == mended[:100]
    assert mend() == []
