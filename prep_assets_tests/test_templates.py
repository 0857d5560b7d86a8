import random
import re

import numpy as np
import pyarrow as pa

from prep_assets.stages.dedup.templates import count_sentences, recurring, remove_templates, template_keys

FOOTER = "本文仅代表作者本人观点，与本站立场无关。"
SIGN_OFF = "Follow us for more stories like this one."


def body(number):
    return f"This is report number {number} of the year. It found {number * 7} things worth telling."


def without_templates(texts, sites=None, is_dialogue=False):
    column, sites = pa.array(texts, pa.large_string()), np.array(sites or [1] * len(texts), np.uint64)
    keys = template_keys(recurring(count_sentences(column, sites)))
    changes = remove_templates(column, sites, keys, is_dialogue=is_dialogue).to_pylist()
    return [text if change is None else change for text, change in zip(texts, changes, strict=True)]


def test_footers_headers_and_closing_sentences_go():
    texts = [
        f"Share\n\n{body(n)} {SIGN_OFF}\n\n{FOOTER}\n\n第{n}号通知已经发出。{FOOTER}\n\n{FOOTER}"
        for n in range(12)
    ]
    assert without_templates(texts) == [f"{body(n)}\n\n第{n}号通知已经发出。" for n in range(12)]


def test_code_tables_headings_list_items_and_short_phrases_stay():
    shared = (
        "## Installation and first steps\n\n```\npip install the-same-package-as-always\n```\n\n"
        "| a header that is long | another |\n|---|---|\n\n- one teaspoon of fine sea salt\n\n"
        "The function takes these parameters:\n\nThank you."
    )
    texts = [
        f"{body(n)}\n\n{body(n + 100)}\n\n{shared}\n\n{SIGN_OFF} {body(n + 200)}\n\n{body(n + 300)} Yes."
        for n in range(12)
    ]
    assert without_templates(texts) == texts


def test_a_wrapped_sentence_goes_whole_or_not_at_all():
    shared = "This program is free software, and you are welcome to pass it\non to others under certain conditions."
    kept = [
        f"{body(n)}\n\nCode page {n} is one of several extensions to the usual\ncharacter set of the terminal.\n"
        f"The following table shows each of the characters that are in\nCode page {n}.\n\n{body(100 + n)}"
        for n in range(12)
    ]
    assert without_templates([f"{own}\n\n{shared}" for own in kept]) == kept


def test_a_banner_without_a_full_stop_goes_from_text_with_a_line_for_each_paragraph():
    banner = "Subscribe to our newsletter for all of the latest offers"
    kept = [f"{body(n)} {body(n + 100)} It ends without a stop" for n in range(12)]
    assert without_templates([f"{banner}\n{own}\n{banner}" for own in kept]) == kept


def test_what_a_heading_a_colon_or_a_term_announces_stays_and_so_does_what_announces():
    texts = [
        f"{body(n)}\n\n{body(n + 100)}\n\n## Bugs\n\nNone is known at the time of writing.\n\n--help\n"
        f"    Display this help text and exit.\n\nIt prints:\n\nThe operation completed successfully.\n\n"
        f"{body(n + 200)}\n\nMore about this can be found at:\n\nhttps://example.org/{n}"
        for n in range(12)
    ]
    assert without_templates(texts) == texts


def test_a_section_number_at_the_top_stays():
    texts = [f"一\n\n{body(n)}" for n in range(12)]
    assert without_templates(texts) == texts


def test_templates_belong_to_a_site():
    texts = [f"{body(n)}\n{SIGN_OFF}" for n in range(9)]
    assert without_templates(texts, [1] * 6 + [2] * 3) == [*map(body, range(6)), *texts[6:]]


def test_a_large_batch_needs_more_than_a_few_sharers():
    texts = [body(n) + f"\n{SIGN_OFF}" * (n < 8) for n in range(400)]
    assert without_templates(texts) == texts


def test_a_reprint_with_comments_keeps_its_body():
    article = "\n\n".join(body(n) for n in range(30))
    texts = [f"{article}\n\n{body(100 + n)}" for n in range(8)]
    assert without_templates(texts) == texts


def test_stock_turns_of_a_dialogue_stay():
    texts = [f"你知道这个地方的门票多少钱吗？\n{n}元。\n好的，谢谢你。" for n in range(12)]
    assert without_templates(texts, is_dialogue=True) == texts


def test_sentences_are_counted_once_for_each_text():
    rng = random.Random(1)
    pieces = ["One. ", "Two! ", "3.75 ", "e.g. it ", "甲。", "乙？", "“丙。”", "\n"]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(1, 9))) + "x" for _ in range(200)]
    ends = r"(?<=[.!?])(?= [^a-z\n])|(?<=[。！？])(?!”)|\n"
    plain = [{own.lstrip(" ") or " " for own in re.split(ends, text) if own} for text in texts]
    expected = sorted(sum(sentence in own for own in plain) for sentence in set().union(*plain))
    counts = count_sentences(pa.array(texts, pa.large_string()), np.ones(200, np.uint64))
    assert sorted(counts["documents"].to_pylist()) == [*expected, 200]


def test_twenty_reprints_leave_one_whole_and_formulaic_clauses_are_spared(project):
    article = "\n\n".join(body(n) for n in range(8))
    project.add("news/1", [{"url": f"https://a.example/{n}", "text": article} for n in range(20)])
    contracts = [f"{body(50 + n)}\n\n{SIGN_OFF}" for n in range(8)]
    project.add("law/1", contracts, kind="formulaic").add(
        "blog/1", [f"{body(70 + n)}\n\n{FOOTER}" for n in range(8)] + [FOOTER]
    )
    project.set("dedup.templates", True).run("deduped_set")
    assert project.texts("deduped_set", "news") == [article]
    assert project.texts("deduped_set", "law") == contracts
    assert project.texts("deduped_set", "blog") == [body(70 + n) for n in range(8)]
    [emptied] = project.rows("deduped_set", "blog", dropped=True)
    assert (emptied["reason"], emptied["text"]) == ("only_template", FOOTER)
