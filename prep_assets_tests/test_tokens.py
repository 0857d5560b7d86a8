"""Tokenizers, and the token files that they lead to."""

import io
import json
import random
import struct

import numpy as np
import pyarrow as pa
import pytest

from prep_assets.errors import PrepError
from prep_assets.exports.megatron import write_index
from prep_assets.exports.splitting import split_to_fit
from prep_assets.pipeline.builds import shuffling
from prep_assets.pipeline.status import statuses
from prep_assets.stages.tokenize import files
from prep_assets.stages.tokenize.encoding import TokenizerRef, encode_column, unrepresented
from prep_assets.stages.tokenize.training import EOS, train_bpe, train_unigram
from prep_assets.text.ragged import from_binary
from prep_assets_tests.projects import prose

TEXTS = [prose(seed, language) for seed in range(30) for language in ("en", "zh")]
ODD = [
    "",
    " a  b\t\n\n  c ",
    "▁ <0x41> <unk>",
    f"这个模型用 {EOS} 分隔文章。",
    "\x00\x01\x7f",
    "👨‍👩‍👧 𠀀 ǅ ß",
]


def reference(content, folder, eos=None):
    found = files.settle(content, eos, lambda _: None, "test")
    path = folder / f"{len(list(folder.iterdir()))}.json"
    path.write_bytes(found.content)
    return TokenizerRef(path, found.eos, found.eos_id, found.largest_id)


@pytest.fixture(scope="module")
def bpe():
    return json.loads(train_bpe(TEXTS, 600, EOS))


def written_tokenizer(project):
    return TokenizerRef(
        project.out / "tokenizer.json", EOS, project.manifest["eos_id"], project.manifest["vocab_size"] - 1
    )


def use(project, spec, **settings):
    (project.folder / "tokenizer.json").write_text(json.dumps(spec))
    return project.set("tokenizer", {"path": "tokenizer.json", **settings})


@pytest.mark.parametrize("train", [train_bpe, train_unigram])
def test_a_trained_tokenizer_is_repeatable_and_round_trips_any_text(train, tmp_path):
    content = train(TEXTS, 1200, EOS)
    assert content == train(TEXTS, 1200, EOS)
    tokenizer = reference(content, tmp_path)
    assert tokenizer.largest_id < 1200
    for text in (*ODD, *TEXTS[:4]):
        assert tokenizer.decode(tokenizer.ids(text)) == text and tokenizer.eos_id not in tokenizer.ids(text)
    assert unrepresented(pa.array(ODD), tokenizer) == 0


@pytest.mark.parametrize("separator", ["\n\n", "\n", " ", ""])
def test_parts_add_up_to_the_ids_of_the_whole_text(bpe, tmp_path, separator):
    tokenizer = reference(json.dumps(bpe).encode(), tmp_path)
    text = separator.join([own.replace("\n", "").replace(" ", "") for own in TEXTS] * 16)
    encoded = encode_column(pa.array([text, "short"], pa.large_string()), tokenizer)
    ids, bounds = from_binary(encoded["token_ids"], tokenizer.dtype)
    parts = encoded["parts"][0].as_py()
    assert ids[: bounds[1]].tolist() == tokenizer.ids(text).tolist()
    assert len(parts) > 1 and (sum(own["chars"] for own in parts), sum(own["tokens"] for own in parts)) == (
        len(text),
        bounds[1],
    )


def test_eos_comes_from_the_tokenizers_own_files_or_the_user_and_is_never_guessed(bpe, tmp_path):
    spec = bpe | {"added_tokens": [*bpe["added_tokens"], files.special_token("<|end|>", 600)]}
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps(spec))
    with pytest.raises(PrepError, match=r"Set `tokenizer.eos`.*<\|endoftext\|>, <\|end\|>"):
        files.from_path(path, None)
    (tmp_path / "config.json").write_text('{"eos_token_id": 599}')
    assert files.from_path(path, None).eos == EOS
    (tmp_path / "tokenizer_config.json").write_text('{"eos_token": {"content": "<|end|>"}}')
    assert files.from_path(path, None)[:3] == (path.read_bytes(), "<|end|>", 600)
    assert files.from_path(path, EOS).eos_id == 599


def test_packed_rows_decode_to_the_documents_with_one_eos_each(project):
    literal = f"这个模型用 {EOS} 分隔文章。{prose(99, 'zh')}"
    project.add("a/1", [*TEXTS, literal]).set("pack.validation", 0).run()
    tokenizer, rows, index = written_tokenizer(project), project.packed(), project.index()
    texts, ids = {row["id"]: row["text"] for row in project.rows("filtered_set")}, rows.ravel()
    whole = [row for row in index if row["position"] + row["tokens"] <= ids.size]
    assert (rows.shape[1], rows.dtype, len(index)) == (32, np.uint16, 61) and literal in texts.values()
    assert (ids == tokenizer.eos_id).sum() == len(whole) >= 60
    for row in whole:
        assert (
            tokenizer.decode(ids[row["position"] : row["position"] + row["tokens"]]) == texts[row["id"]] + EOS
        )
    assert (
        project.manifest["splits"]["train"]["leftover_tokens"]
        == project.manifest["total_tokens"] - ids.size
        < 32
    )

    raw = (project.out / "llamafactory" / "train.jsonl").read_bytes()
    lines = [json.loads(line) for line in raw.split(b"\n")[:-1]]
    assert raw.startswith(b"{") and "这个模型".encode() in raw and EOS.encode() not in raw
    assert project.manifest["counts"]["llamafactory.defused_special_tokens"] == 1
    assert max(len(tokenizer.encode(line["text"])) for line in lines) < 32
    joined = {key: "".join(line["text"] for line in lines if line["id"] == key) for key in texts}
    assert joined == {key: text.replace(EOS, "< |endoftext|>") for key, text in texts.items()}


def test_truncation_padding_and_a_bos_template_are_not_applied(project, bpe):
    project.add("a/1", TEXTS[:6])
    use(project, bpe).run()
    plain = project.packed()
    bos = {"SpecialToken": {"id": EOS, "type_id": 0}}
    sequence = [bos, {"Sequence": {"id": "A", "type_id": 0}}]
    template = {
        "type": "TemplateProcessing",
        "single": sequence,
        "pair": [*sequence, {"Sequence": {"id": "B", "type_id": 0}}],
    }
    spec = bpe | {
        "truncation": {"direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0},
        "padding": {
            "strategy": {"Fixed": 2000},
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "!",
        },
        "post_processor": template | {"special_tokens": {EOS: {"id": EOS, "ids": [599], "tokens": [EOS]}}},
    }
    use(project, spec, eos=EOS)
    stale = {own.asset for own in statuses(project.corpus) if own.state != "fresh"}
    assert stale == {"tokenizer", "token_counts", "mix_plan", "mixed_sample", "packed_tokens", "training_set"}
    project.run()
    assert np.array_equal(project.packed(), plain)


def test_an_eos_added_to_65536_entries_widens_the_files_and_nanogpt_refuses(project, bpe):
    vocab = {token: number for token, number in bpe["model"]["vocab"].items() if token != EOS}
    vocab |= {f"unused{number}": number for number in range(len(vocab), 2**16)}
    use(project, bpe | {"added_tokens": [], "model": bpe["model"] | {"vocab": vocab}}, eos=EOS)
    project.add("a/1", TEXTS[:6]).set("pack.formats", ["packed", "megatron"]).run()
    assert (project.manifest["dtype"], project.manifest["eos_id"], project.packed().max()) == (
        "uint32",
        2**16,
        2**16,
    )
    assert (np.fromfile(project.out / "megatron" / "train.bin", "<i4") == 2**16).sum() == len(project.index())
    with pytest.raises(PrepError, match="nanogpt stores ids up to 65,535"):
        project.set("pack.formats", ["nanogpt"]).run()


def test_text_that_a_tokenizer_cannot_represent_is_counted(project, bpe):
    use(project, bpe | {"normalizer": {"type": "Lowercase"}}).add("a/1", [prose(1)]).run("token_counts")
    [warning] = project.corpus.need("token_counts", project.corpus.partitions[0]).warnings
    assert f"cannot represent {sum(map(str.isupper, prose(1)))} of" in warning


def test_a_trained_tokenizer_stays_pinned_until_its_revision_is_raised(project):
    project.add("a/1", TEXTS[0::2]).run()
    first = (project.out / "tokenizer.json").read_bytes()
    assert "tokenizer" not in project.add("a/2", TEXTS[1::2]).run()
    assert (project.out / "tokenizer.json").read_bytes() == first
    project.set("tokenizer.train.revision", 2).run()
    assert (project.out / "tokenizer.json").read_bytes() != first


def test_too_few_tokens_for_a_row_is_a_failure(project):
    with pytest.raises(PrepError, match="do not fill one row of 4,096"):
        project.add("a/1", TEXTS[:1]).set("pack.seq_len", 4096).run()
    assert not (project.out / "manifest.json").exists()


def test_all_formats_agree_in_any_number_of_shards_and_none_goes_stale(project, monkeypatch):
    project.add("a/1", TEXTS).set(
        "pack", {"seq_len": 100, "formats": ["packed", "llamafactory", "megatron", "nanogpt", "parquet"]}
    )
    with monkeypatch.context() as patch:
        patch.setattr(shuffling, "BUCKET_BYTES", 20_000)
        project.run()
    rows, sharded = project.packed(), project.output_digests()
    assert {"packed/train-00002.npy", "llamafactory/train/train-00002.jsonl"} < set(sharded)
    flat = np.fromfile(project.out / "nanogpt" / "train.bin", "<u2")
    assert (
        np.array_equal(flat[: rows.size], rows.ravel())
        and sharded["nanogpt/train.bin"] == sharded["megatron/train.bin"]
    )
    (project.out / "manifest.json").unlink()
    project.run()
    assert (
        np.array_equal(project.packed(), rows)
        and project.output_digests()["megatron/train.idx"] == sharded["megatron/train.idx"]
    )
    listed = {name: entry["sha256"] for name, entry in project.manifest["files"].items()}
    assert listed == {
        name: digest for name, digest in project.output_digests().items() if name != "manifest.json"
    }
    assert "packed/train-00001.npy" not in listed and not (project.out / "llamafactory" / "train").exists()


def test_megatron_offsets_pass_two_gigabytes():
    file = io.BytesIO()
    write_index(
        file, lambda: [np.array([400_000_000] * 2, np.int32), np.array([400_000_000], np.int32)], "<i4"
    )
    fields = struct.unpack("<9sQBQQ3i3q4q", file.getvalue())
    assert fields == (
        b"MMIDIDX\0\0",
        1,
        4,
        3,
        4,
        *[400_000_000] * 3,
        0,
        1_600_000_000,
        3_200_000_000,
        0,
        1,
        2,
        3,
    )


def test_splitting_loses_nothing_fits_and_spares_fences_that_fit():
    rng = random.Random(1)

    def count(text):  # uneven, so that a row's size cannot be told from its length
        return len(text) + 2 * text.count("中")

    for _ in range(200):
        fences = [
            f"```\n{number}" + rng.choice(["\n\ncode", "\n中中中"]) * rng.randrange(25) + "\n```"
            for number in range(3)
        ]
        blocks = [
            rng.choice(["A sentence. ", "中文。", "word ", "x", "line\n"]) * rng.randrange(1, 60) + "."
            for _ in range(5)
        ]
        text = "\n\n".join(rng.sample(fences + blocks, 8))
        rows = list(split_to_fit(text, count(text), 100, count))
        assert "".join(rows) == text and max(map(count, rows)) <= 100
        assert all(any(own in row for row in rows) for own in fences + blocks if count(own) <= 98)


def test_another_eos_in_the_same_vocabulary_is_packed_anew(project, bpe):
    spec = bpe | {"added_tokens": [*bpe["added_tokens"], files.special_token("<|end|>", 600)]}
    use(project.add("a/1", TEXTS[:6]), spec, eos=EOS).run()
    project.set("tokenizer.eos", "<|end|>").run()
    assert 600 in project.packed() and 599 not in project.packed()


def test_an_eos_that_is_also_an_ordinary_piece_is_never_formed_from_text(tmp_path):
    vocab = [["<unk>", 0], ["</s>", 0], *([own, -5] for own in "</s>a ")]
    spec = {
        "version": "1.0",
        "model": {"type": "Unigram", "unk_id": 0, "vocab": vocab},
        "decoder": {"type": "Fuse"},
    }
    tokenizer = reference(json.dumps(spec).encode(), tmp_path, "</s>")
    ids = tokenizer.ids("a </s></s> a")
    assert tokenizer.eos_id not in ids and tokenizer.decode(ids) == "a </s></s> a"
