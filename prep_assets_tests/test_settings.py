"""prep.yaml: how it is read, and what a slip in it gets."""

import pytest

from prep_assets.config.loading import load_project
from prep_assets.errors import PrepError
from prep_assets.pipeline.corpus import Corpus

SOURCES = "sources:\n  news: {path: inputs}\n"


@pytest.fixture
def write(tmp_path):
    (tmp_path / "inputs").mkdir()
    (tmp_path / "inputs" / "a.txt").write_text("text")

    def write(text, name="prep.yaml", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            SOURCES + "rules: {min_char: 5}",
            "prep.yaml:3: rules.min_char: unknown key. Did you mean `min_chars`?",
        ),
        ("source:\n  news: {path: inputs}", "prep.yaml:1: source: unknown key. Did you mean `sources`?"),
        (
            "sources:\n  news: {pth: inputs}",
            "prep.yaml:2: sources.news.pth: unknown key. Did you mean `path`?",
        ),
        ("sources:\n  news: {path: input}", "prep.yaml:2: sources.news.path: "),
        ("sources:\n  news: {path: input}", "Did you mean `inputs`?"),
        (
            "sources:\n  news: {path: inputs, kind: books}",
            "sources.news.kind: `books` is not known. Did you mean `book`?",
        ),
        ("sources:\n  ../up: {path: inputs}", "a name is up to 80 letters"),
        (SOURCES + "seq_len: 64", "seq_len: unknown key. It belongs under `pack:`."),
        (
            SOURCES + "dedup: {threshold: 80}",
            "dedup.threshold: should be less than or equal to 1 (found `80`)",
        ),
        (SOURCES + "dedup: {threshold: 0}", "dedup.threshold: should be greater than or equal to 0.5"),
        (
            SOURCES + "pack: {formats: [packed, megatorn]}",
            "pack.formats: `megatorn` is not known. Did you mean `megatron`?",
        ),
        (SOURCES + "mix: {shares: {web: 0.5}}", "mix.shares: the shares add up to 0.5"),
        (
            SOURCES + "mix: {shares: {wbe: 1}}",
            "mix.shares.wbe: no source has this domain. Did you mean `web`?",
        ),
        (SOURCES + "mix: {total_tokens: 8 million}", "mix.total_tokens: '8 million' is not a whole number"),
        (SOURCES + "tokenizer: {name: a/b, path: t.json}", "tokenizer: give only one of"),
        (SOURCES + "tokenizer: {path: t.json}", "prep.yaml:3: tokenizer.path: there is no file at"),
        (SOURCES + "schedule: every night", "schedule: expected minute, hour"),
        (SOURCES + "timezone: Asia/Shanghi", "Did you mean `Asia/Shanghai`?"),
        (SOURCES + "  news: {path: other}", "prep.yaml:3: `news` is given twice"),
        (SOURCES + "extends: prep.yaml", "extends: the files extend each other in a circle"),
        (SOURCES + "output: inputs", "output: this is the folder of the source `news`"),
        ("sources:\n\tnews: {}", "prep.yaml:2: not valid YAML: indent with spaces, not tabs"),
        (
            SOURCES + "rules:\xa0{}\npack: {}",
            "prep.yaml:3: not valid YAML: expected a colon and an ordinary space",
        ),
        ("", "expected settings such as `sources:`"),
        ("a: &a [*a]", "more than 20 levels"),
    ],
)
def test_a_slip_gets_one_line_that_names_the_file_and_the_field(write, text, expected):
    with pytest.raises(PrepError) as caught:
        Corpus.open(write(text)).partitions  # noqa: B018
    assert expected in str(caught.value) and "\n" not in str(caught.value)


def test_a_list_of_wrong_items_is_not_also_called_empty(write):
    with pytest.raises(PrepError) as raised:
        load_project(write("sources: {a: {path: a}}\nrules: {languages: [chinese, english]}"))
    assert len(str(raised.value).splitlines()) <= 2 and "at least 1 item" not in str(raised.value)


def test_a_base_keeps_its_own_paths_and_blame_but_not_its_output(write, tmp_path):
    base = "sources:\n  a: {path: ../inputs, rules: {min_chars: 9}}\n  b: {path: x}\noutput: theirs\n"
    write(base + "tokenizer: {train: {vocab_size: 500}}\n", "base/prep.yaml")
    own = write(
        "extends: base\nsources:\n  a: {rules: {max_chars: 99}}\n  b: null\ntokenizer: {name: x/y}\nrules:\n",
        "mine.yaml",
    )
    corpus = Corpus.open(own)
    [(name, source)] = corpus.settings.sources.items()
    assert (name, source.path, source.rules.min_chars, source.rules.max_chars) == (
        "a",
        str(tmp_path / "inputs"),
        9,
        99,
    )
    assert (corpus.settings.tokenizer.train, corpus.output.folder) == (None, tmp_path / "out-mine")
    write(base + "pack: {seq_length: 5}\n", "base/prep.yaml")
    with pytest.raises(PrepError, match=r"base/prep.yaml:5: pack.seq_length"):
        load_project(own)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_values_mean_what_people_mean_however_the_file_is_saved(write, tmp_path, encoding):
    text = (
        "# 新闻语料的处理设置，按来源分批\nsources:\n"
        "  2024: &usual {path: .\\inputs, version: 1.10, collected: 2026-01-02}\n"
        "  新闻: {<<: *usual, kind: book}\nrules: {languages: [no, zh]}\n"
        "mix: {total_tokens: 1.5B, shares: {web: 65%, book: {min: 0.1}}}\n"
    )
    settings = load_project(write(text.replace("\n", "\r\n"), encoding=encoding)).settings
    assert (settings.sources["2024"].version, settings.sources["新闻"].path) == (
        "1.10",
        str(tmp_path / "inputs"),
    )
    assert (settings.rules.languages, settings.mix.total_tokens) == (("no", "zh"), 1_500_000_000)
    assert (settings.mix.shares["web"].max, settings.mix.shares["book"].max) == (0.65, 1)
