"""Other people's loaders find the same tokens and text in the written files."""

import json
import pickle
from itertools import groupby

import numpy as np
import pytest
import torch

from prep_assets.exports.formats import FORMATS
from prep_assets.pipeline.builds import shuffling
from prep_assets.pipeline.builds.tokenizer import FILE_NAME
from prep_assets.stages.tokenize.encoding import TokenizerRef
from prep_assets.stages.tokenize.training import EOS, train_bpe
from prep_assets_tests.projects import prose

SPLITS = ("train", "validation")
ODD_TEXTS = [
    *("", " ", "  leading and trailing  ", "a\r\nb\rc\n\n\n\td\u2028e\x85f", "n't 'S , . !", " " * 300),
    *("".join(map(chr, range(0x250))), "𠮷野家 ｆｕｌｌ　ｗｉｄｔｈ ﬁ ①", "e\u0301 é \ufeff\ufffd\U0010ffff"),
    *("👩\u200d👩\u200d👧 🇨🇳", "مرحبا שלום ไทย 한국어 かな", "▁a ▁▁ Ġ Ċ ##a", "<0x41> <unk> <s>"),
    *(f"这个模型用 {EOS} 分隔文章。", "def f(x):\n\tif x:\n        return 1234567.890e-12\n", "啊" * 5000),
]


def build(project, monkeypatch, formats=tuple(FORMATS)):
    monkeypatch.setattr(shuffling, "BUCKET_BYTES", 40_000)
    texts = [prose(seed, language) for seed in range(30) for language in ("en", "zh")]
    project.add("web/one", [*texts, f"{prose(99)} It ends in {EOS} and goes on.\n\n{prose(98)}"])
    project.set("pack", {"seq_len": 128, "validation": 0.2, "formats": list(formats)}).run()
    assert len(list(project.out.glob("packed/train-*.npy"))) > 1


def tokenizer_of(project):
    return TokenizerRef(project.out / FILE_NAME, EOS, project.manifest["eos_id"], 0)


def documents(project, split):
    """Each document's id, text and token ids, from the filtered text and not from any export."""
    texts, tokenizer = {row["id"]: row["text"] for row in project.rows("filtered_set")}, tokenizer_of(project)
    found = [
        (own["id"], texts[own["id"]], [*tokenizer.encode(texts[own["id"]]).ids, tokenizer.eos_id])
        for own in project.index(split)
    ]
    packed = project.packed(split).ravel().tolist()
    assert packed == [token for *_, ids in found for token in ids][: len(packed)]
    return found


@pytest.mark.parametrize(("eos_id", "dtype"), [(None, "uint16"), (65_520, "int32"), (70_000, "int32")])
def test_megatron(project, trainers, monkeypatch, eos_id, dtype):
    if eos_id:
        spec = json.loads(train_bpe([prose(0)], 400, EOS))
        vocab = spec["model"]["vocab"]
        vocab |= {f"unused{number}": number for number in range(vocab.pop(EOS), eos_id)} | {EOS: eos_id}
        spec["added_tokens"][0]["id"] = eos_id
        (project.folder / "wide.json").write_text(json.dumps(spec))
        project.set("tokenizer", {"path": "wide.json"})
    build(project, monkeypatch, ["packed", "megatron"])
    found = trainers.read("megatron", prefixes=[project.out / "megatron" / split for split in SPLITS])
    for split, own in zip(SPLITS, found, strict=True):
        sequences = [ids for *_, ids in documents(project, split)]
        assert own == {"dtype": dtype, "documents": list(range(len(sequences) + 1)), "sequences": sequences}


def test_datasets(project, trainers, monkeypatch):
    build(project, monkeypatch)
    folder = project.out / "llamafactory"
    jsonl = {
        split: sorted(path for path in folder.rglob(f"{split}*.jsonl") if path.is_file()) for split in SPLITS
    }
    found = trainers.read("datasets", parquet=project.out / "parquet", jsonl=jsonl)
    assert set(found["parquet"]) == set(SPLITS)
    for split in SPLITS:
        expected = documents(project, split)
        assert [(row["id"], row["text"], row["input_ids"]) for row in found["parquet"][split]] == expected
        joined = [
            (key, "".join(row["text"] for row in rows))
            for key, rows in groupby(found["jsonl"][split], lambda row: row["id"])
        ]
        assert joined == [(key, text.replace(EOS, f"< {EOS[1:]}")) for key, text, _ in expected]
    assert project.manifest["counts"]["llamafactory.defused_special_tokens"] == 1


def test_nanogpt(project, monkeypatch):
    build(project, monkeypatch)
    folder, block = project.out / "nanogpt", 64
    # Without this file nanoGPT takes GPT-2's vocabulary size.
    embedding = torch.nn.Embedding(pickle.loads((folder / "meta.pkl").read_bytes())["vocab_size"], 2)
    assert embedding.num_embeddings == project.manifest["vocab_size"]
    for split, name in zip(SPLITS, ("train.bin", "val.bin"), strict=True):
        data = np.memmap(folder / name, dtype=np.uint16, mode="r")
        assert data.tolist() == [token for *_, ids in documents(project, split) for token in ids]
        starts = torch.randint(len(data) - block, (8,))
        batch = torch.stack([torch.from_numpy(data[at : at + block].astype(np.int64)) for at in starts])
        assert embedding(batch).shape == (8, block, 2)


@pytest.mark.parametrize("model", ["bpe", "unigram"])
def test_transformers_gives_the_same_ids_and_the_text_back(sample, trainers, model):
    sample.set("tokenizer", {"train": {"model": model}}).run()
    tokenizer, texts = tokenizer_of(sample), [*ODD_TEXTS, *sample.texts("filtered_set")]
    ids = [tokenizer.encode(text).ids for text in texts]
    assert [tokenizer.decode(np.array(own, int)) for own in ids] == texts
    assert not any(tokenizer.eos_id in own for own in ids)
    folders = [sample.out, sample.out / "llamafactory" / "model"]
    for own in trainers.read("transformers", folders=folders, texts=texts):
        assert own["decoded"] == texts
        assert own["ids"] == ids
        assert (own["eos_id"], own["size"]) == (tokenizer.eos_id, sample.manifest["vocab_size"])
