import os
import signal

import pytest

from prep_assets.errors import Dropped, Incomplete
from prep_assets.stages.extract.watchdog import Document, untimed, watched_each


def obey(content):
    if content == b"crash":
        os._exit(3)
    if content == b"drop":
        raise Dropped("no_main_text", "as asked")
    if content == b"part":
        raise Incomplete("scanned_pages", "page 2", "the rest")
    return content.decode()


def answers(contents):
    found = watched_each(obey, [Document(content, ()) for content in contents])
    return [own if isinstance(own, str) else own.reason for own in found]


def test_a_crash_in_a_batch_costs_only_the_document_at_fault():
    contents = [b"a", b"drop", b"crash", b"\xff", b"", b"z"]
    assert answers(contents) == ["a", "no_main_text", "parser_crash", "extraction_error", "", "z"]


def test_the_readable_part_of_a_document_comes_back():
    (answer,) = watched_each(obey, [Document(b"part", ())])
    assert (type(answer), answer.text) == (Incomplete, "the rest")


def test_answers_keep_their_order_over_batches_of_any_size():
    texts = [*map(str, range(70)), "a" * 3_000_000, "b" * 3_000_000, "c" * 5_000_000, "end"]
    assert answers([memoryview(text.encode()) for text in texts]) == texts


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="no CPU timer here")
def test_compiling_does_not_use_up_a_pages_time():
    signal.setitimer(signal.ITIMER_PROF, 1000)
    try:
        with untimed():
            assert signal.getitimer(signal.ITIMER_PROF)[0] == 0
        assert signal.getitimer(signal.ITIMER_PROF)[0] > 990
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
