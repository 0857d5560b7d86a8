"""How much personal data is masked, how much else, and how fast: `python -m benchmarks.privacy SHARED`.

With `--list`, prints every mask in the clean sources with its surroundings, to be judged by reading.
"""

import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import pyarrow as pa

from benchmarks.corpus_texts import read_rows
from prep_assets.config.privacy import PERSONAL_TYPES, Privacy
from prep_assets.stages.privacy.code import in_strings_and_comments
from prep_assets.stages.privacy.masking import find_spans, mask_texts
from prep_assets.stages.privacy.triggers import find_triggers

_FRAMES = (
    "有问题请找{}，谢谢。",
    "{}是我的，别弄错了",
    "他留下了{}就走了",
    "张三 {} 北京",
    "请记下：{}。",
    "（{}）",
)
_FULL_WIDTH = {point: point + 0xFEE0 for point in range(0x21, 0x7F)} | {0x20: 0x3000}
_IN_SCOPE = {
    "EMAIL_ADDRESS": ".*",
    "CREDIT_CARD": r"\d{15,19}",
    "PHONE_NUMBER": r"(?:\+|001-).*|\(?[2-9]\d\d[).-]?\d{3}[.-]?\d{4}(?:x\d+)?",
}


def _masked_share(cases: list[tuple[str, str]]) -> str:
    """A value counts as masked if no four characters of it in a row are left, beyond those around it."""
    column = pa.array([text for text, _ in cases], pa.large_string())
    changes = mask_texts(column, Privacy(), is_code=False).changes.to_pylist()
    masked = 0
    for (text, value), change in zip(cases, changes, strict=True):
        pieces, around = (value[at : at + 4] for at in range(len(value) - 3)), text.replace(value, "\0")
        masked += change is not None and all(change.count(piece) <= around.count(piece) for piece in pieces)
    return f"{masked / len(cases):.1%} of {len(cases)}"


def _english(shared: Path, in_scope_only: bool) -> list[tuple[str, str]]:
    return [
        (row["text"], span["value"])
        for row in read_rows(shared, "gold/pii_en.jsonl.gz")
        for span in row["spans"]
        if span["type"] in _IN_SCOPE
        and (not in_scope_only or re.fullmatch(_IN_SCOPE[span["type"]], span["value"]))
    ]


def _chinese_values(rng: random.Random) -> Iterator[str]:
    def digits(count: int) -> str:
        return "".join(rng.choices("0123456789", k=count))

    def grouped(number: str, *sizes: int) -> str:
        cuts = [0, *accumulate(sizes), len(number)]
        return rng.choice(("", "", " ", "-")).join(
            filter(None, map(number.__getitem__, map(slice, cuts, cuts[1:])))
        )

    yield rng.choice(("", "", "+86", "+86 ", "86-")) + grouped(f"1{rng.randint(3, 9)}{digits(9)}", 3, 4)
    area = rng.choice(("010", "021", "0755", "0571", "0991"))
    yield rng.choice(("{}-{}", "({}){}", "{} {}", "{}{}")).format(area, f"{rng.randint(2, 8)}{digits(7)}")
    birthday = f"{rng.randint(1940, 2020)}{rng.randint(1, 12):02}{rng.randint(1, 28):02}"
    resident = rng.choice(("110105", "440304", "510107", "650102")) + birthday + digits(3)
    check = (12 - sum(int(digit) * 2 ** (17 - at) for at, digit in enumerate(resident))) % 11
    yield grouped(resident + "0123456789X"[check], 6, 8)
    card = rng.choice(("622202", "621700", "436742", "552245")) + digits(rng.choice((9, 12)))
    total = sum(sum(divmod(int(digit) * (2 - at % 2), 10)) for at, digit in enumerate(card[::-1]))
    yield grouped(card + str(-total % 10), 4, 4, 4, 4)
    yield (
        rng.choice(("li.na", "wang_", ""))
        + digits(6)
        + rng.choice(("@qq.com", "@163.com", "@example.edu.cn"))
    )


def _chinese() -> list[tuple[str, str]]:
    rng = random.Random(1)
    values = [value for _ in range(1000) for value in _chinese_values(rng)]
    values = [value.translate(_FULL_WIDTH) if rng.random() < 0.2 else value for value in values]
    return [(rng.choice(_FRAMES).format(value), value) for value in values]


Column = tuple[pa.Array, pa.Array | None]


def _columns(rows: list[dict[str, str]]) -> Column:
    paths = pa.array([row["path"] for row in rows]) if "path" in rows[0] else None
    return pa.array([row["text"] or "" for row in rows], pa.large_string()), paths


def _corpus(shared: Path) -> list[Column]:
    """Every source of text or code, and the gold text of the web pages."""
    files = [*sorted(shared.glob("corpus/*/*/part.jsonl.gz")), shared / "gold/extraction.jsonl.gz"]
    return [_columns(read_rows(file.parent, file.name)) for file in files]


def _load(shared: Path) -> list[Column]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, shared / "tools/make_load.py", folder, "--mb=32", "--batches=1"], check=True
        )
        return [_columns(read_rows(Path(folder), f"{language}/*/*.jsonl")) for language in ("en", "zh")]


def _speed(columns: list[Column]) -> str:
    seconds = []
    for _ in range(3):
        began = time.process_time()
        for column, paths in columns:
            mask_texts(column, Privacy(), is_code=paths is not None, paths=paths)
        seconds.append(time.process_time() - began)
    return f"{sum(column.nbytes for column, _ in columns) / 1e6 / sorted(seconds)[1]:.0f} MB/s"


def _masks(columns: list[Column]) -> Iterator[str]:
    for column, paths in columns:
        changes = mask_texts(column, Privacy(), is_code=paths is not None, paths=paths).changes
        for row in (row for row, is_changed in enumerate(changes.is_valid().to_pylist()) if is_changed):
            data = column[row].as_py().encode()
            spans = find_spans(data, find_triggers(data), PERSONAL_TYPES)
            if paths is not None:
                spans = in_strings_and_comments(data, spans, paths[row].as_py())
            for start, end, kind in spans:
                parts = data[max(start - 40, 0) : start], data[start:end], data[end : end + 20]
                yield f"{kind}\t{(b'%b{{%b}}%b' % parts).decode(errors='ignore')!r}"


def rows(shared: Path) -> list[tuple[str, str, str]]:
    corpus = _corpus(shared)
    masks = sum(1 for _ in _masks(corpus))
    return [
        (
            "Personal data masked: gold/pii_en, the kinds in scope",
            "98%",
            _masked_share(_english(shared, True)),
        ),
        ("Personal data masked: gold/pii_en, local phones too", "", _masked_share(_english(shared, False))),
        ("Personal data masked: generated Chinese set", "98%", _masked_share(_chinese())),
        ("Masks in the corpus that are wrong", "at most 2%", f"{masks} masks; read them with --list"),
        ("Masking speed, generated load", "200 MB/s", _speed(_load(shared))),
        ("Masking speed, corpus", "200 MB/s", _speed(corpus)),
    ]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for line in _masks(_corpus(folder)) if "--list" in sys.argv else map("\t".join, rows(folder)):
        print(line)
