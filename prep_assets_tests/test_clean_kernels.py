"""Each kernel of cleaning against a plain statement of what it computes."""

import random
import re

import numpy as np
import pyarrow as pa

from prep_assets.stages.clean import invisible, screen
from prep_assets.stages.clean.layout import Layout
from prep_assets.stages.clean.line_kernels import SPACES, assemble
from prep_assets.text.buffers import Texts

PIECES = [*"  \t\n\r\xa0\u3000\u2028\u200b\x1b\x92`<&#*-=.a1Ã©中👩", "e64,", "---", "浣犲ソ", "Ab1+" * 8]


def random_texts(pieces=PIECES):
    rng = random.Random(0)
    return ["".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(2000)]


def test_screen_finds_what_its_clues_describe():
    patterns = [
        (flag, re.compile("".join(f"[{re.escape(part)}]" for part in clue))) for flag, clue in screen.clues()
    ]
    patterns += [(screen.BASE64, re.compile("[A-Za-z0-9+/]{60}"))]

    def plain(text):
        flags = {flag for flag, pattern in patterns if pattern.search(f"\n\n{text}\n")}
        return sum(flags) + screen.FINAL_NEWLINE * text.endswith("\n")

    texts = random_texts()
    assert screen.screen(Texts.of(texts)).tolist() == list(map(plain, texts))


def test_clues_fit_the_bits_of_the_state():
    assert sum(len(clue) for _, clue in screen.clues()) < 63


def test_line_ends_and_litter():
    def plain(text):
        return re.sub(f"[{invisible.LITTER}]", "", re.sub(f"\r+\n|[{invisible.LINE_ENDS}]", "\n", text))

    texts = random_texts()
    column = pa.array(texts, pa.large_string())
    assert invisible.unify_line_ends(column, without_litter=True).to_pylist() == list(map(plain, texts))


def test_measures():
    def plain(line):
        body = line.strip(SPACES)
        indent = sum({"\t": 4, "\u3000": 2}.get(space, 1) for space in line[: line.index(body)])
        wide = len(re.findall("[中👩\u3000]", body))
        runs = [run.end() + 1 for run in re.finditer(f"[^{SPACES}.](?=[{SPACES}]{{2}})", body)]
        gaps = len({*runs, *(tab.start() for tab in re.finditer("\t", body))})
        return indent, indent + len(body) + wide, wide, gaps, ord(body[0]), ord(body[-1])

    lines = [line for line in random_texts(list("  \t\xa0\u3000.aé中👩")) if line.strip(SPACES)]
    layout = Layout.of(Texts.of(lines))
    measures = np.column_stack(
        (layout.indent, layout.width, layout.wide, layout.gaps, layout.first, layout.last)
    )
    assert list(map(tuple, measures.tolist())) == list(map(plain, lines))


def test_squeezing():
    def plain(text):
        def squeezed(match):
            return match[0] if match[0][0] == "`" else "\u3000" if match[0][0] == "\u3000" else " "

        return re.sub(f"`++(?:[^`]+`+)?|[{SPACES}]+", squeezed, text)

    strings = random_texts(list("  \t\xa0\u3000`a中"))
    texts, count = Texts.of(strings), len(strings)
    starts, ends = texts.offsets[:-1].copy(), texts.offsets[1:].copy()
    squeezed = assemble(texts, np.arange(count), starts, ends, np.zeros(count, np.int64), starts)
    assert squeezed.to_pylist() == list(map(plain, strings))
